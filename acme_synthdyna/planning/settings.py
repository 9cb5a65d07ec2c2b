"""Frozen, validated settings, split into those that fix shapes and the rest.

A setting made by `rate` or `fraction` is traced: changing it needs no new
compilation, and an algorithm must not branch on it in Python.
"""

from collections.abc import Callable, Mapping
import copy
import dataclasses
import math
import numbers
from typing import Any, ClassVar, NamedTuple, TypeVar

from acme_synthdyna import errors
from acme_synthdyna.planning import acting as acting_lib
from acme_synthdyna.runtime import streams

ConfigT = TypeVar('ConfigT', bound='Config')


class _Rule(NamedTuple):
  """What a setting may be, and the plain Python type that holds it."""

  description: str
  accepts: Callable[[Any], bool]
  convert: Callable[[Any], Any]


def _field(default: Any, rule: _Rule) -> Any:
  return dataclasses.field(default=default, metadata={'rule': rule})


def _within(value: Any, low: float, high: float) -> bool:
  is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
  return is_number and low <= value <= high and math.isfinite(value)


def rate(default: float | None) -> Any:
  """A number of 0 or more; None too, if that is the default."""
  description = 'a number of 0 or more' + ', or None' * (default is None)
  return _field(
    default, _Rule(description, lambda x: _within(x, 0, 1e30), float)
  )


def fraction(default: float) -> Any:
  """A number from 0 to 1."""
  return _field(
    default, _Rule('a number from 0 to 1', lambda x: _within(x, 0, 1), float)
  )


def count(default: int, low: int = 1, high: int = streams.RESOLUTION) -> Any:
  """A whole number from `low` to `high`."""
  return _field(
    default,
    _Rule(
      f'a whole number from {low} to {high:,}',
      lambda x: _within(x, low, high) and x == int(x),
      int,
    ),
  )


def choice(default: Any, *others: Any) -> Any:
  """One of a few values, the first by default."""
  options = default, *others
  description = f'one of {", ".join(map(str, options))}'
  return _field(
    default, _Rule(description, options.__contains__, type(default))
  )


def flag(default: bool) -> Any:
  """True or False."""
  return choice(default, not default)


def like(default: Any) -> Any:
  """A flag, a number or text, as `default` is; anything, if that is None."""
  if isinstance(default, bool):
    return flag(default)
  if isinstance(default, numbers.Real):
    rule = _Rule('a number', lambda x: _within(x, -1e300, 1e300), lambda x: x)
    return _field(default, rule) if math.isfinite(default) else default
  if isinstance(default, str):
    return _field(default, _Rule('text', lambda x: isinstance(x, str), str))
  return default


class Fit(NamedTuple):
  """What an automatic setting may depend on.

  Attributes:
    torso: 'none', 'mlp' or 'conv'. A user's network counts as the one that
      would suit its input.
    observation_bytes: what a memory takes for one observation.
    table_size: the number of states times that of actions, where each has a
      weight of its own and no part of the user's changes that. Otherwise 0.
  """

  torso: str
  observation_bytes: int
  table_size: int = 0


def _automatic(field: Any, choose: Callable[[Fit], Any]) -> Any:
  rule = field.metadata['rule']
  rule = rule._replace(description=f'{rule.description}, or None')
  return dataclasses.field(
    default=None, metadata={'rule': rule, 'automatic': choose}
  )


def by_torso(field: Any, *, mlp: Any, conv: Any) -> Any:
  """`field`, left at None until the torso decides between three defaults."""
  defaults = {'none': field.default, 'mlp': mlp, 'conv': conv}
  return _automatic(field, lambda fit: defaults[fit.torso])


def capacity(default: int) -> Any:
  """A memory's steps; by default fewer where a network's would pass 1 GiB."""

  def choose(fit: Fit) -> int:
    fitting = 2**30 // fit.observation_bytes
    return default if fit.torso == 'none' else min(default, fitting)

  return _automatic(count(default), choose)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(errors.ChecksKeywords):
  """The settings that every agent has.

  Attributes:
    discount: the discount, which multiplies `dm_env`'s.
  """

  acting: ClassVar[type[acting_lib.Acting]] = acting_lib.Following
  discount: float = fraction(0.99)

  def __post_init__(self) -> None:
    for field in dataclasses.fields(self):
      rule, value = field.metadata.get('rule'), getattr(self, field.name)
      if rule is None or (value is None and field.default is None):
        continue
      if not rule.accepts(value):
        raise errors.InputError(
          f'{field.name} must be {rule.description}, not {value!r}.'
        )
      object.__setattr__(self, field.name, rule.convert(value))

  def fitted(self: ConfigT, fit: Fit) -> ConfigT:
    """A copy with a value for each setting that waited for the torso."""
    chosen = {
      field.name: field.metadata['automatic'](fit)
      for field in dataclasses.fields(self)
      if 'automatic' in field.metadata and getattr(self, field.name) is None
    }
    return dataclasses.replace(self, **chosen) if chosen else self


@dataclasses.dataclass(frozen=True, kw_only=True)
class StepConfig(Config):
  """The settings of an agent that takes steps on its value weights.

  Attributes:
    step_size: used exactly as given. None tunes itself.
  """

  step_size: float | None = rate(None)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ControlConfig(Config):
  """The settings of an agent that chooses its own actions.

  Attributes:
    epsilon: the chance of a random action while training.
  """

  acting = acting_lib.EpsilonGreedy
  epsilon: float = fraction(0.1)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExploringConfig(ControlConfig):
  """The settings of a control agent that may explore more at first.

  Attributes:
    epsilon: the chance of a random action, once that is over.
    exploration_steps: how long it takes at least. It is 0 by default if
      `epsilon` is given, which is then used from the first step.
  """

  epsilon: float = by_torso(fraction(0.1), mlp=0.02, conv=0.02)
  exploration_steps: int = by_torso(count(0, low=0), mlp=2_500, conv=10_000)

  def fitted(self: Any, fit: Fit) -> Any:
    if self.epsilon is not None and self.exploration_steps is None:
      self = dataclasses.replace(self, exploration_steps=0)
    return super().fitted(fit)


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchingConfig(ExploringConfig):
  """The settings of one that may keep each distinct state.

  Attributes:
    first_tries: how often it then takes each action in a one-hot state, before
      it goes by the values. It is 0 by default if `epsilon` is given.
  """

  first_tries: int = by_torso(count(4, low=0), mlp=0, conv=0)

  def fitted(self: Any, fit: Fit) -> Any:
    if self.epsilon is not None and self.first_tries is None:
      self = dataclasses.replace(self, first_tries=0)
    return super().fitted(fit)


def names(config: Config | type[Config]) -> list[str]:
  """The names of a config's settings."""
  return [field.name for field in dataclasses.fields(config)]


def build(config_type: type[ConfigT], values: Mapping[str, Any]) -> ConfigT:
  """Makes a config, and names the valid settings if one is unknown."""
  for name in values:
    if name not in names(config_type):
      raise errors.unknown('setting', name, names(config_type))
  return config_type(**values)


def traced(config: Config) -> dict[str, float]:
  """The settings that a compiled program takes as inputs."""
  return {
    field.name: getattr(config, field.name)
    for field in dataclasses.fields(config)
    if 'rule' in field.metadata
    and isinstance(getattr(config, field.name), float)
  }


def unchecked(config: ConfigT, values: Mapping[str, Any]) -> ConfigT:
  """A copy of `config` with `values`, which may be JAX tracers."""
  config = copy.copy(config)
  for name, value in values.items():
    object.__setattr__(config, name, value)
  return config
