"""What an experiment is made of: agents, and a run for each seed."""

from collections.abc import Iterator, Mapping
import contextlib
import dataclasses
import functools
import hashlib
import json
import re
from typing import Any

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import registry as agent_registry
from acme_synthdyna.components import wiring
from acme_synthdyna.experiments import setups
from acme_synthdyna.experiments.store import provenance
from acme_synthdyna.experiments.store import sources
from acme_synthdyna.planning import settings as settings_lib
from acme_synthdyna.runtime import seeding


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

  setup: setups.Setup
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
  setup: setups.Setup,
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
  setup: setups.Setup, preset: presets.Preset, config: settings_lib.Config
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
