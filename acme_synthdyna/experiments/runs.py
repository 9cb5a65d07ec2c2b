"""What an experiment is made of: a setup, agents, and a run for each seed."""

from collections.abc import Iterator, Mapping
import contextlib
import dataclasses
import functools
import hashlib
import json
import numbers
import re
from typing import Any

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import plugins
from acme_synthdyna import types
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import registry as agent_registry
from acme_synthdyna.components import wiring
from acme_synthdyna.environments import registry
from acme_synthdyna.environments import replaying
from acme_synthdyna.experiments import choices
from acme_synthdyna.experiments.store import provenance
from acme_synthdyna.experiments.store import sources
from acme_synthdyna.planning import settings as settings_lib
from acme_synthdyna.runtime import seeding

RUNNERS = 'compiled', 'acme'
MAX_LENGTH = {'episodes': 10**7, 'steps': 10**9, 'eval_every': 10**9}


@dataclasses.dataclass(frozen=True)
class Setup(errors.ChecksKeywords):
  """A task and how to run it. Whatever is None is the task's own.

  Attributes:
    env: a name for `environments.load_task`, or any name if `task` is given.
    episodes: the length of a run.
    steps: the length in steps; a run finishes its last episode, as in Acme.
    runner: 'compiled', or 'acme' for Acme's own loop.
    metric: how prediction is scored; see `metrics.NAMES`.
    features: a name such as 'tiles:4x8' or 'frames:4', or 'module:function'.
    bounds: those of built-in features, as 'LOW:HIGH,LOW:HIGH'. By default the
      spec's or, where that has none, those that random actions reach.
    policy: 'uniform', probabilities such as '0.2,0.8', or 'module:function'.
    target_policy: likewise.
    episode_limit: the steps after which an episode is cut.
    task: a Task made in Python.
    eval_every: the steps between a control agent's greedy evaluations.
    code: the fingerprint of the user's code in it, which `identified` adds.
    registered: a Gymnasium id's `EnvSpec`, which `identified` adds for workers.
  """

  env: str = 'hallway'
  episodes: int | None = None
  steps: int | None = None
  runner: str = 'compiled'
  metric: str | None = None
  features: str | None = None
  policy: str | None = None
  target_policy: str | None = None
  episode_limit: int | None = None
  task: environments.Task | None = None
  eval_every: int | None = None
  bounds: str | None = None
  code: provenance.Code | None = None
  registered: Any = dataclasses.field(default=None, compare=False)

  def __post_init__(self) -> None:
    if self.runner not in RUNNERS:
      raise errors.unknown('runner', self.runner, RUNNERS)
    if self.episodes is not None and self.steps is not None:
      raise errors.InputError('Give episodes or steps, not both.')
    if self.bounds and not choices.takes_bounds(self.features or ''):
      raise errors.InputError(
        'bounds are for the features tiles, fourier and random.'
      )
    for name, limit in MAX_LENGTH.items():
      value = getattr(self, name)
      is_whole = isinstance(value, numbers.Integral)
      if value is not None and not (is_whole and 1 <= value <= limit):
        raise errors.InputError(
          f'{name} must be a whole number from 1 to {limit:,}, not {value!r}.'
        )
    if self.steps and (self.eval_every or 0) > self.steps:
      raise errors.InputError(
        f'eval_every must be at most the {self.steps:,} steps of a run.'
      )

  @property
  def is_standard(self) -> bool:
    """Whether agents face a named task as it is, so tuned settings apply."""
    return not (self.task or self.features or self.policy or self.target_policy)

  @property
  def is_built_in(self) -> bool:
    """Whether the environment is ours, and so safe to thread and to save."""
    return self.load().is_pure or (not self.task and self.env in registry.TASKS)

  def roots(self) -> Iterator[provenance.Root]:
    """The functions and tables that this setup is made of."""
    library, _, name = self.env.partition(':')
    if self.task:
      # A run's length is a setting, and is recorded as one.
      task = dataclasses.replace(self.task, episodes=0, steps=None)
      yield provenance.Root(task)
    elif library == 'gymnasium':
      registered = self.registered or registry.find(self.env)
      module = getattr(registered.entry_point, '__module__', '')
      yield provenance.Root(registered)
      yield provenance.Root(None, module)
    elif name:
      yield provenance.Root(registry.find(self.env), library)
    for kind in 'features', 'policy', 'target_policy':
      text = getattr(self, kind) or ''
      if choices.is_users(text):
        found = plugins.resolve(kind, text, {})
        yield provenance.Root(found, text.partition(':')[0])

  def identified(self) -> 'Setup':
    """This setup, tied to its code as that is now."""
    if self.code is not None:
      return self
    is_gymnasium = self.env.startswith('gymnasium:') and not self.task
    return dataclasses.replace(
      self,
      code=provenance.fingerprint(self.roots()),
      registered=registry.find(self.env) if is_gymnasium else None,
    )

  def load(self) -> environments.Task:
    """The task, with this setup's changes."""
    return _load(self)

  def make_environment(self, seed: int) -> Any:
    """A new environment of its task's, with `save` and `restore`."""
    environment = self.load().make_environment(seed)
    return environment if self.is_built_in else replaying.Replayed(environment)

  def record(self) -> dict[str, Any]:
    """All that must match for results to be stored side by side."""
    task = self.load()
    return {
      'episodes': None if task.steps else task.episodes,
      'steps': task.steps,
      'runner': self.runner,
      'metric': task.metric,
      'features': self.features,
      'policy': self.policy,
      'target_policy': self.target_policy,
      'episode_limit': task.episode_limit,
      'eval_every': self.eval_every,
      'bounds': self.bounds,
    }


@functools.lru_cache(maxsize=64)
def _load(setup: Setup) -> environments.Task:
  task = setup.task or environments.load_task(setup.env, setup.registered)
  changes: dict[str, Any] = {
    name: getattr(setup, name)
    for name in ('episodes', 'steps', 'metric', 'episode_limit')
    if getattr(setup, name) is not None
  }
  if setup.episodes:
    changes['steps'] = None
  if setup.features:
    changes['features'] = choices.parse_features(
      setup.features, task, setup.bounds
    )
    changes['initial_weights'] = None
  for name in 'policy', 'target_policy':
    if text := getattr(setup, name):
      changes[name] = choices.parse_policy(text, task.spec.actions)
  task = dataclasses.replace(task, **changes)
  # The behaviour's returns say too little of another policy's values.
  if task.target_policy and task.metric == 'return_error':
    return dataclasses.replace(task, metric='rollout_error')
  return task


@dataclasses.dataclass(frozen=True)
class Entry(errors.ChecksKeywords):
  """An agent in an experiment.

  Attributes:
    agent: a name for `presets.load`, or any name if `preset` is given.
    settings: override the preset's, and those tuned for the task.
    label: its name in results, where one agent appears more than once.
    grid: the values that a sweep tries; by default the agent's built-in grid.
    preset: a Preset made in Python.
    code: the fingerprint of the user's code in it, which `identified` adds.
  """

  agent: str
  settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
  label: str = ''
  grid: Mapping[str, Any] = dataclasses.field(default_factory=dict)
  preset: presets.Preset | None = None
  code: provenance.Code | None = None

  @property
  def name(self) -> str:
    return self.label or self.agent

  def load(self) -> presets.Preset:
    return self.preset or presets.load(self.agent)

  def roots(self) -> Iterator[provenance.Root]:
    """The class and the parts that this agent is made of."""
    if self.preset or self.agent not in agent_registry.AGENTS:
      preset, module = self.load(), self.agent.partition(':')[0]
      parts = (
        preset.agent,
        preset.driver,
        preset.sees_features,
        sorted(preset.parts.items()),
      )
      yield provenance.Root(parts, '' if self.preset else module)

  def identified(self) -> 'Entry':
    """This entry, tied to its code as that is now."""
    if self.code is not None:
      return self
    return dataclasses.replace(self, code=provenance.fingerprint(self.roots()))


@dataclasses.dataclass(frozen=True)
class Run:
  """One agent, with settled settings, on one seed.

  Attributes:
    phase: 'tune' for a run that helps pick settings, and otherwise 'report'.
    package: the digest of this package's code, where the run was asked for.
    watched: whether its losses are recorded as it goes.
  """

  setup: Setup
  entry: Entry
  preset: presets.Preset
  config: settings_lib.Config
  seed: int
  phase: str = 'report'
  package: str = sources.OURS
  watched: bool = False

  @property
  def label(self) -> str:
    return self.entry.name

  @property
  def is_control(self) -> bool:
    return self.preset.is_factory or self.config.acting.is_control

  @property
  def metric(self) -> str:
    return 'return' if self.is_control else self.setup.load().metric

  @property
  def initial_weights(self) -> Any:
    return None if self.is_control else self.setup.load().initial_weights

  def wiring(self) -> wiring.Wiring:
    """The agent's parts, fitted to the task."""
    return _wiring(self.setup, self.preset, self.config, self.entry.code)

  def make_agent(self) -> Any:
    """An agent like the one that this run trains, before any experience."""
    own, keywords = _arguments(self.setup, self.preset, self.config)
    spec = self.setup.load().spec
    return self.preset.agent(spec, own, seed=self.seed, **keywords)

  def seeded(self) -> contextlib.AbstractContextManager:
    """A context in which every generator that it can reach follows its seed."""
    roots = *self.setup.roots(), *self.entry.roots()
    return seeding.seeded(self.seed, provenance.generators(roots))

  def check_code(self) -> None:
    """Refuses to run in a process whose code is not the one asked for."""
    stale = ['acme_synthdyna'] * (self.package != sources.OURS)
    for part in self.setup, self.entry:
      stale += provenance.lacking(part.roots(), part.code or ())
    if stale:
      raise errors.StaleCodeError(
        f"A worker's copy of {', '.join(dict.fromkeys(stale))} is not the one "
        'that this command has loaded. Give the workers the same files, and '
        'restart them.'
      )

  def header(self) -> dict[str, Any]:
    """What identifies this run among stored results."""
    return {
      'agent': self.label,
      'preset': self.entry.agent,
      'env': self.setup.env,
      'seed': self.seed,
      'phase': self.phase,
      'settings': dataclasses.asdict(self.config),
      'code': digest([self.package, self.setup.code, self.entry.code]),
    }

  @functools.cached_property
  def key(self) -> str:
    """A file name that only this run has."""
    names = f'{slug(self.setup.env)}-{slug(self.label)}'
    return f'{names}-{self.seed}-{digest(self.header())}'


@functools.lru_cache(maxsize=256)
def _wiring(
  setup: Setup,
  preset: presets.Preset,
  config: settings_lib.Config,
  code: provenance.Code | None,
) -> wiring.Wiring:
  own, keywords = _arguments(setup, preset, config)
  return wiring.Wiring(
    preset.agent.algorithm_type,
    setup.load().spec,
    own,
    revision=digest(code) if code else '',
    **keywords,
  )


def _arguments(
  setup: Setup, preset: presets.Preset, config: settings_lib.Config
) -> tuple[settings_lib.Config, dict[str, Any]]:
  """An agent's config and keywords, for a task."""
  task = setup.load()
  keywords: dict[str, Any] = {
    'features': task.features,
    'example_observation': task.example_observation,
  }
  if not config.acting.is_control:
    if not types.whole_numbers(task.spec.actions):
      raise errors.InputError(
        f'Experiments need one discrete action, and {setup.env} has the '
        f'action spec {task.spec.actions}. From Python, another actor can '
        'supply the actions.'
      )
    keywords.update(
      policy=task.policy,
      target_policy=task.target_policy,
      initial_weights=task.initial_weights,
    )
  if preset.told_the_task:
    keywords['task'] = task
  own, parts = preset.configured(config)
  return own, keywords | parts


def digest(value: Any) -> str:
  """A short, stable hash of JSON data."""
  text = json.dumps(value, sort_keys=True)
  return hashlib.sha256(text.encode()).hexdigest()[:12]


def slug(name: str) -> str:
  """`name`, made safe to use in a file's name."""
  return re.sub(r'\W+', '_', name, flags=re.ASCII)[:60]
