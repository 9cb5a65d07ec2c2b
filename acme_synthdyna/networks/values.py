"""A torso under a linear head, and the algorithms that train the two."""

import dataclasses
import functools
from typing import Any, ClassVar, NamedTuple, TypeVar

import haiku as hk
import jax
import jax.numpy as jnp
import optax

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.networks import config as config_lib
from acme_synthdyna.networks import torsos
from acme_synthdyna.networks import units
from acme_synthdyna.planning import algorithm
from acme_synthdyna.runtime import streams

ConfigT = TypeVar('ConfigT', bound=config_lib.Config)

# A value is y + _CURVE * y * |y| / 2 for an output y, in units of reward. So
# one step size suits values near 1 and near 100, as in Pohlen et al. (2018).
_CURVE = 5.0
# Actions' values differ by little, so the head is slower to tell them apart.
_ADVANTAGE_GAIN = 0.3
_LARGEST_ERROR = 100.0  # In outputs. Only an odd reward should reach it.
_FIRST_AVERAGES = 8


class Weights(NamedTuple):
  """All that it takes to value an observation.

  Attributes:
    params: the 'torso', which are Haiku's, and the 'head'.
    observations: the moments of each part of an observation.
    rewards: those of the rewards.
    fast: the weights on learned features that follow each step, if any.
  """

  params: dict[str, Any]
  observations: list[units.Moments]
  rewards: units.Moments
  fast: Any = ()


def duelling(layer: dict, features: jax.Array, gain: float) -> jax.Array:
  """[outputs, ...] a shared part plus each output's own (Wang et al., 2016)."""
  every = jnp.tensordot(features, layer['w'], 1) + layer['b']
  shared, own = jnp.split(every, [1])
  return shared + gain * (own - own.mean(0, keepdims=True))


@dataclasses.dataclass(frozen=True)
class Network:
  """A value function with a duelling head."""

  torso: torsos.Torso

  @property
  def _torso(self) -> hk.Transformed:
    return hk.without_apply_rng(hk.transform(self.torso))

  @functools.cached_property
  def width(self) -> int:
    """How many features the torso gives."""

    def features() -> jax.Array:
      blank = self._blank()
      return self._torso.apply(self._torso.init(streams.key(0), *blank), *blank)

    try:
      with streams.fixed_key_settings():
        return jax.eval_shape(features).size
    except Exception as error:
      raise errors.InputError(
        '`network` must be an untransformed Haiku function from one '
        'observation to a vector, with no state or random draws. It failed '
        f'with {error!r}.'
      ) from error

  def _blank(self) -> tuple:
    size = sum(part.size for part in self.torso.inputs.parts)
    return self.torso.first_moments(), jnp.zeros(size, jnp.float32)

  def init(self, key: jax.Array, num_features: int, outputs: int) -> Weights:
    shapes = {'w': (self.width, 1 + outputs), 'b': (1 + outputs,)}
    head = {name: jnp.zeros(x, jnp.float32) for name, x in shapes.items()}
    params = {'torso': self._torso.init(key, *self._blank()), 'head': head}
    return Weights(params, self.torso.first_moments(), units.Moments.first())

  def features(self, weights: Weights, vector: types.Array) -> jax.Array:
    """[width] the torso's features of an observation."""
    return self._torso.apply(
      weights.params['torso'], weights.observations, vector
    )

  def head(self, weights: Weights, features: jax.Array) -> jax.Array:
    """[outputs] the values in their compressed form."""
    return duelling(weights.params['head'], features, _ADVANTAGE_GAIN)

  def outputs(self, weights: Weights, vector: types.Array) -> jax.Array:
    """[outputs] an observation's values in that form."""
    return self.head(weights, self.features(weights, vector))

  def expand(self, weights: Weights, outputs: jax.Array) -> jax.Array:
    """The values that outputs stand for."""
    return weights.rewards.unit * outputs * (1 + _CURVE / 2 * jnp.abs(outputs))

  def slope(self, weights: Weights, outputs: jax.Array) -> jax.Array:
    """How fast those values grow with the outputs."""
    return weights.rewards.unit * (1 + _CURVE * jnp.abs(outputs))

  def apply(self, weights: Weights, features: types.Array) -> jax.Array:
    return self.expand(weights, self.outputs(weights, features))

  def error(
    self, weights: Weights, output: jax.Array, target: types.Scalar
  ) -> jax.Array:
    """How far an output is short of a target value.

    It is linear in the target, so the values learned are means. Compressing the
    target instead would bias them wherever returns vary.

    Args:
      weights: the weights.
      output: [] from `outputs`.
      target: [] a value.

    Returns:
      The gap, in units of the output.
    """
    error = (target - self.expand(weights, output)) / self.slope(
      weights, output
    )
    return jnp.clip(error, -_LARGEST_ERROR, _LARGEST_ERROR)

  def follow(self, weights: Weights, real: types.Transition) -> Weights:
    """The weights, with their units after a real transition."""
    return weights._replace(
      observations=self.torso.follow(
        weights.observations, jnp.asarray(real.features)
      ),
      rewards=weights.rewards.follow_size(real.reward),
    )


class Training(NamedTuple):
  """The parameters in training, their optimiser's state and any target's."""

  params: dict[str, Any]
  optimizer: optax.OptState
  target: Any = ()


@dataclasses.dataclass(frozen=True)
class WithNetwork(algorithm.Algorithm[ConfigT]):
  """An algorithm whose features are the observation's own numbers."""

  _: dataclasses.KW_ONLY
  value_function: Any = None

  needs_linear_values = False
  sized_by = 'memory_capacity or network_batch_size'

  @property
  def network(self) -> Network:
    return self.value_function

  @property
  def settles(self) -> bool:
    return False

  @property
  def reads_scale(self) -> bool:
    return False

  def excess(self, state: algorithm.State, value: jax.Array) -> jax.Array:
    return jnp.abs(value)

  def shown_values(
    self, state: algorithm.State, values: jax.Array
  ) -> jax.Array:
    """Shifts them together, so that the best is one that rewards could give.

    A network overshoots at its peak, and bootstrapping compounds that. Bounding
    its targets instead would flatten the gaps that it acts on.
    """
    most = state.scale.largest_reward / (1 - self.config.discount)
    most, best = jnp.where(most > 0, most, jnp.inf), values.max()
    return values + (jnp.clip(best, -most, most) - best)


@dataclasses.dataclass(frozen=True)
class Trainer(WithNetwork[ConfigT]):
  """Trains a network by AdamW. `state.model` is a Training.

  `state.weights` holds a running average of the parameters, which is steadier.
  It gives the values and the greedy policy, while the latest ones explore.

  Attributes:
    weight_decay: AdamW's.
  """

  weight_decay: ClassVar[float]

  @property
  def averaging(self) -> float:
    """The share of the latest parameters in the average."""
    return 7e-3

  @property
  def _optimizer(self) -> optax.GradientTransformation:
    return optax.adamw(
      self.config.network_step_size, weight_decay=self.weight_decay
    )

  def step_size(
    self, state: algorithm.State, transition: types.Transition
  ) -> types.Scalar:
    return self.config.network_step_size

  def first_training(self, weights: Weights) -> Training:
    """`state.model` before any experience."""
    return Training(weights.params, self._optimizer.init(weights.params))

  def acting_values(
    self, state: algorithm.State, features: types.Array
  ) -> jax.Array:
    latest = state.weights._replace(params=state.model.params)
    return self.network.apply(latest, features)

  def descend(
    self, training: Training, gradient: dict, head_step: types.Scalar | None
  ) -> Training:
    """One update. A `head_step` is SGD's, on features about 1 long."""
    updates: Any
    updates, optimizer = self._optimizer.update(
      gradient, training.optimizer, training.params
    )
    if head_step is not None:
      updates['head'] = jax.tree_util.tree_map(
        lambda x: head_step / (1 + self.network.width) * -x, gradient['head']
      )
    params: Any = optax.apply_updates(training.params, updates)
    return training._replace(params=params, optimizer=optimizer)

  def trained(
    self, state: algorithm.State, weights: Weights, training: Any
  ) -> algorithm.State:
    """The state after a step's training, with the average moved on."""
    early = _FIRST_AVERAGES / (_FIRST_AVERAGES + jnp.float32(state.step))
    params: Any = optax.incremental_update(
      training.params, weights.params, jnp.maximum(early, self.averaging)
    )
    return state._replace(
      weights=weights._replace(params=params), model=training
    )
