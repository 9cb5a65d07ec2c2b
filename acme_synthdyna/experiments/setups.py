"""A task as an experiment runs it, tied to the code and data behind it."""

from collections.abc import Iterator
import dataclasses
import functools
import numbers
from typing import Any

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import plugins
from acme_synthdyna.environments import registry
from acme_synthdyna.environments import replaying
from acme_synthdyna.experiments import choices
from acme_synthdyna.experiments.store import data_files
from acme_synthdyna.experiments.store import provenance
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
    code: the fingerprint of the user's code and data, which `identified` adds.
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
    """This setup, tied to its code and data as they are now."""
    if self.code is not None:
      return self
    is_gymnasium = self.env.startswith('gymnasium:') and not self.task
    code = provenance.fingerprint(self.roots())
    if self._may_read_files:
      files = data_files.fingerprint((self.env, code), self._start)
      provenance.excuse_changes(self.roots(), code)
      code += files
    return dataclasses.replace(
      self,
      code=code,
      registered=registry.find(self.env) if is_gymnasium else None,
    )

  @property
  def _may_read_files(self) -> bool:
    if self.task:
      return not self.task.is_pure
    library, _, name = self.env.partition(':')
    return bool(name) and library not in ('gymnax', 'bsuite')

  def _start(self) -> None:
    with seeding.seeded(0, provenance.generators(self.roots())):
      task = self.task or environments.load_task(self.env)
      if not task.is_pure:
        with task.make_environment(0) as environment:
          environment.reset()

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
