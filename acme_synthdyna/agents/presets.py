"""Named agents: a class, the settings and parts that define it, and a grid."""

from collections.abc import Mapping, Sequence
import dataclasses
from typing import Any

from acme_synthdyna import errors
from acme_synthdyna import plugins
from acme_synthdyna.agents import registry


@dataclasses.dataclass(frozen=True, eq=False)
class Preset:
  """What `--agent` names.

  Attributes:
    agent: the agent's class.
    description: one line, for `synthdyna list`.
    settings: those that differ from the config's defaults.
    parts: keywords of the agent, such as `meta_loss`.
    grid: the values that a sweep tries by default.
    told_the_task: whether its algorithm takes the Task, as only a reference
      line may.
  """

  agent: Any
  description: str = ''
  settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
  parts: Mapping[str, Any] = dataclasses.field(default_factory=dict)
  grid: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)
  told_the_task: bool = False


def load(name: str) -> Preset:
  """A registered preset, or a Preset or agent class given as `module:name`."""
  found = plugins.resolve('agent', name, registry.AGENTS)
  if isinstance(found, Preset):
    return found
  if not hasattr(found, 'config_type'):
    raise errors.InputError(f'{name} is neither a Preset nor an agent class.')
  return Preset(found)
