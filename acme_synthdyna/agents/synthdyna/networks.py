"""Generators of synthetic transitions, as Haiku modules.

A generator works in units where the largest features and reward seen are 1.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import haiku as hk
import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.agents.synthdyna import config as config_lib
from acme_synthdyna.planning import parts
from acme_synthdyna.planning import value_updates
from acme_synthdyna.runtime import lookups
from acme_synthdyna.runtime import products

# At the usual scale, an untrained generator's updates often diverge.
_OUTPUT_SCALE = 0.1


class Moment(NamedTuple):
  """What the agent knows when it starts to plan.

  Attributes:
    weights: the value weights, just after the real update.
    transition: the real transition that they learned from.
    td_error: its TD error before that update, times its importance ratio.
  """

  weights: jax.Array
  transition: types.Transition
  td_error: types.Array


class Generator(Protocol):
  """Makes up steps to plan with: a Haiku module, built from the config."""

  def __call__(self, noise: jax.Array, moment: Moment) -> types.Transition:
    """Maps [k, noise_size] noise to a batch of k transitions.

    In control, their features are either as long as the weights, or a state's
    with an `action`.
    """


def generate(
  generator: Callable[[Any], Generator],
  config: Any,
  noise: jax.Array,
  moment: Moment,
) -> types.Transition:
  """Builds and calls a generator, and refuses steps of the wrong shape."""
  made, whose = generator(config)(noise, moment), "The generator's"
  parts.check_type('A generator', made, types.Transition)
  count = len(noise)
  state, whole = (
    (count, len(x)) for x in (moment.transition.features, moment.weights)
  )
  parts.check_shape(f'{whose} `features`', made.features, state, whole)
  parts.check_shape(f'{whose} `reward`', made.reward, (count,))
  parts.check_shape(f'{whose} `discount`', made.discount, (count,))
  parts.check_shape(f'{whose} `next_features`', made.next_features, state)
  if made.features.shape != whole:  # Or it would plan for action 0 alone.
    parts.check_action(
      "In control, the generator's `action`", made.action, (count,)
    )
  return made


class NoiseGenerator(hk.Module):
  """The paper's: two layers from Gaussian noise to a transition."""

  def __init__(self, config: config_lib.Config):
    super().__init__(name='generator')
    self._hidden_units = config.hidden_units

  def __call__(self, noise: jax.Array, moment: Moment) -> types.Transition:
    """Maps [k, noise_size] noise to k transitions; `moment` gives sizes."""
    size = len(moment.weights)
    hidden = jax.nn.relu(products.Dense(self._hidden_units)(noise))
    outputs = products.Dense(
      size + 1 + len(moment.transition.features), _OUTPUT_SCALE
    )(hidden)
    return types.Transition(
      features=outputs[:, :size],
      reward=outputs[:, size],
      discount=jnp.ones(len(noise), jnp.float32),
      next_features=outputs[:, size + 1 :],
    )


class Directed(NamedTuple):
  """Terminal transitions: [k] gates times [k, n] directions, and rewards."""

  directions: jax.Array
  gates: jax.Array
  reward: jax.Array


class _ContextLayer(hk.Module):
  """A linear layer over some numbers, and then an update of `size` weights."""

  def __init__(self, units: int, size: int, one_hot: bool):
    super().__init__(name='dense')
    self._units, self._size, self._one_hot = units, size, one_hot

  def __call__(
    self, numbers: jax.Array, amount: types.Array, real: types.Transition
  ) -> jax.Array:
    """The update is `amount` times the step's features, in their block."""
    # Weights start at one size for any number of features, as the gains do.
    count, init = len(numbers), hk.initializers.TruncatedNormal(1 / 8)
    weights = hk.get_parameter(
      'w', [count + self._size, self._units], init=init
    )
    bias = hk.get_parameter('b', [self._units], init=jnp.zeros)
    if self._one_hot:
      first = count + real.action * len(real.features) * (
        self._size > len(real.features)
      )
      moved = lookups.hot_row(real.features, weights, first)
    else:
      active = value_updates.active_features(jnp.zeros(self._size), real)
      moved = products.mix(active, weights[count:], True)
    return products.mix(numbers, weights[:count], True) + amount * moved + bias


class ContextualGenerator(hk.Module):
  """Ours: learns k directions in feature space, and when to move along each.

  A transition is terminal, and lies along one direction. Its length gates how
  far planning moves the value there, and its reward sets the value moved to.
  The network sees the latest real step, and the values along the directions.
  """

  def __init__(self, config: config_lib.ContextualConfig):
    super().__init__(name='generator')
    self._config = config

  def __call__(self, noise: jax.Array, moment: Moment) -> types.Transition:
    """Maps a Moment to k transitions; [k, 0] `noise` only gives k."""
    directions, gates, reward = self.directed(noise, moment)
    sizes = len(noise), len(moment.transition.features)
    return types.Transition(
      features=gates[:, None] * directions,
      reward=reward,
      discount=jnp.zeros_like(reward),
      next_features=jnp.zeros(sizes, jnp.float32),
    )

  @hk.name_like('__call__')
  def directed(
    self, noise: jax.Array, moment: Moment, one_hot: bool = False
  ) -> Directed:
    """The same, in a form that is far cheaper to plan with."""
    config, (weights, real, error) = self._config, moment
    count, size = len(noise), len(weights)
    directions = hk.get_parameter(
      'directions',
      [count, size],
      init=hk.initializers.RandomNormal(0.25 / size**0.5),
    )
    lengths = jnp.sqrt(products.dot(directions, directions) + 1e-6)
    values = products.row_dots(directions, weights) / lengths
    latest = jnp.stack([config.reward_gain * real.reward, error, real.discount])
    context = jnp.append(latest, config.value_gain * values)
    layer = _ContextLayer(config.hidden_units, size, one_hot)
    thresholds = jnp.linspace(-0.5, 0.5, config.hidden_units, dtype=jnp.float32)
    update = config.context * config.update_gain * error
    hidden = jnp.tanh(
      layer(config.context * context, update, real) + thresholds
    )
    outputs = products.Dense(2 * count, _OUTPUT_SCALE, name='dense_1')(hidden)
    targets, gates = outputs[:count], 4 * jax.nn.sigmoid(outputs[count:] - 1)
    return Directed(directions, gates, gates * lengths * targets)
