"""Named agents: a class, the settings and parts that define it, and a grid."""

from collections.abc import Callable, Mapping, Sequence
import dataclasses
import functools
from typing import Any

from acme_synthdyna import errors
from acme_synthdyna import plugins
from acme_synthdyna.agents import part_settings
from acme_synthdyna.agents import registry
from acme_synthdyna.planning import parts as parts_lib
from acme_synthdyna.planning import settings as settings_lib

# What a sweep tries by default where an agent has a network.
NETWORK_GRID = {'network_step_size': [1e-4, 2.5e-4, 6e-4, 2e-3, 5e-3]}


@dataclasses.dataclass(frozen=True, eq=False)
class Preset(errors.ChecksKeywords):
  """What `--agent` names.

  Attributes:
    agent: an agent's class, or any factory from a spec to an `acme.Actor`.
    description: one line, for `synthdyna list`.
    settings: those that differ from the config's defaults.
    parts: keywords of the agent, such as `meta_loss`. Their own keywords with
      plain defaults are settings.
    grid: the values that a sweep tries by default, unless there is a network.
    told_the_task: whether its algorithm takes the Task, as only a reference
      line may.
    driver: a Driver class, 'actor' or 'child_process'; by default one to suit.
    sees_features: whether a factory's actor always gets a vector of features.
    is_foreign: whether a built-in actor draws from global generators, and so
      needs a process to itself, as any user's factory gets.
    check: raises if the agent cannot run here.
  """

  agent: Any
  description: str = ''
  settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
  parts: Mapping[str, Any] = dataclasses.field(default_factory=dict)
  grid: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)
  told_the_task: bool = False
  driver: Any = None
  sees_features: bool = False
  is_foreign: bool = False
  check: Callable[[], Any] = lambda: None

  @property
  def is_factory(self) -> bool:
    return not hasattr(self.agent, 'algorithm_type')

  @functools.cached_property
  def _part_keywords(self) -> dict[str, part_settings.Keyword]:
    if self.is_factory:
      return {}
    self.agent.check_keywords(self.parts)
    taken = settings_lib.names(self.agent.config_type)
    return part_settings.keywords(self.parts, taken)

  @functools.cached_property
  def config_type(self) -> type[settings_lib.Config]:
    """The agent's own with its parts' settings, or a factory's keywords."""
    if self._part_keywords:
      return part_settings.extended(self.agent.config_type, self._part_keywords)
    if hasattr(self.agent, 'config_type'):
      return self.agent.config_type
    fields = [
      (name, Any, default)
      for name, default in parts_lib.defaults(self.agent).items()
    ]
    return dataclasses.make_dataclass(
      'FactoryConfig', fields, bases=(settings_lib.Config,), frozen=True
    )

  def configured(
    self, config: settings_lib.Config
  ) -> tuple[settings_lib.Config, dict[str, Any]]:
    """The agent's own config, and its parts with their settings applied."""
    values = dataclasses.asdict(config)
    changed: dict[str, dict[str, Any]] = {part: {} for part in self.parts}
    for setting, keyword in self._part_keywords.items():
      if (value := values.pop(setting)) != keyword.default:
        changed[keyword.part][keyword.name] = value
    return self.agent.config_type(**values), {
      name: part_settings.bound(part, changed[name])
      for name, part in self.parts.items()
    }


def load(name: str) -> Preset:
  """A registered preset, or a Preset, class or factory as `module:name`."""
  found = plugins.resolve('agent', name, registry.AGENTS)
  if isinstance(found, Preset):
    return found
  if not callable(found):
    raise errors.InputError(f'{name} is not a Preset, an agent or a factory.')
  return Preset(found)
