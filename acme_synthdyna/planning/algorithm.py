"""What an agent's algorithm provides: pure functions over an explicit state."""

import abc
import dataclasses
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import jax
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.planning import settings
from acme_synthdyna.planning import value_updates

AlgorithmT = TypeVar('AlgorithmT', bound='Algorithm')


class State(NamedTuple):
  """All that an algorithm has learned.

  Attributes:
    weights: the linear value weights.
    memory: what else `update` carries, such as traces or stored transitions.
    model: the model, which is the only field that `train` may change.
    scale: the magnitudes seen, up to and including the current transition.
    step: how many transitions came before the current one.
    seed: seeds the planning and training streams.
    diverged: whether the weights have ever passed their bound.
  """

  weights: jax.Array
  memory: Any
  model: Any
  scale: scale_lib.Scale
  step: jax.Array
  seed: jax.Array
  diverged: jax.Array


class Noise(NamedTuple):
  """Flat vectors of uniform and of standard normal draws, or their lengths."""

  uniform: types.Array = 0
  normal: types.Array = 0


@dataclasses.dataclass(frozen=True)
class Algorithm(abc.ABC, Generic[settings.ConfigT]):
  """One learning rule. Subclasses add their swappable parts as fields.

  Attributes:
    config: the settings.
    problem: the sizes.
    revision: keeps edited parts from meeting what was compiled for them before.
    needs_discrete_actions: whether it must know each action's index.
    sized_by: the settings that decide how much memory it takes.
  """

  config: settings.ConfigT
  problem: types.Problem
  revision: str = dataclasses.field(default='', kw_only=True)

  needs_discrete_actions: ClassVar[bool] = False
  sized_by: ClassVar[str] = 'the number of features'

  @property
  def is_control(self) -> bool:
    return isinstance(self.config, settings.ControlConfig)

  @property
  def num_weights(self) -> int:
    blocks = self.problem.num_actions if self.is_control else 1
    return blocks * self.problem.num_features

  @property
  def update_noise(self) -> Noise:
    """How many draws each `update` takes."""
    return Noise()

  @property
  def train_noise(self) -> Noise:
    """How many draws each `train` takes."""
    return Noise()

  @property
  def train_period(self) -> int:
    """`train` follows every this many updates; never, if 0."""
    return 0

  @property
  def train_floats(self) -> int:
    """An estimate of the numbers that one `train` holds at once."""
    return 0

  def init(self, weights: jax.Array, key: jax.Array) -> tuple[Any, Any]:
    """Returns the first memory and model."""
    del weights, key
    return (), ()

  @abc.abstractmethod
  def update(
    self, state: State, transition: types.Transition, noise: Noise
  ) -> State:
    """Learns from one real transition, and plans."""

  def train(self, state: State, noise: Noise) -> Any:
    """Returns the model after one periodic training step."""
    del noise
    return state.model

  def imagine(self, state: State, noise: Noise) -> types.Transition | None:
    """A batch of what the model would plan with now; None without a model."""
    del state, noise
    return None

  def value(self, state: State, features: jax.Array) -> jax.Array:
    """The value of a state."""
    return value_updates.state_value(state.weights, features)

  def action_values(self, state: State, features: jax.Array) -> jax.Array:
    """[A] the values that a control agent acts on."""
    return value_updates.action_values(state.weights, features)

  def split(self: AlgorithmT) -> tuple[AlgorithmT, np.ndarray]:
    """A hashable key to compile for, and the settings left out of that key."""
    values = settings.traced(self.config)
    key = self.with_traced([0.0] * len(values))
    return key, np.array(list(values.values()), np.float32)

  def with_traced(self: AlgorithmT, values: types.Array) -> AlgorithmT:
    """Undoes `split`."""
    named = dict(zip(settings.traced(self.config), values, strict=True))
    return dataclasses.replace(
      self, config=settings.unchecked(self.config, named)
    )
