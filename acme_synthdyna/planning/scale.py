"""The magnitudes that an agent has seen lately, which free it of units."""

from typing import NamedTuple

import jax
from jax import flatten_util
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.runtime import products

# Each reading that is not 0 may raise a size by this factor at most. Otherwise
# it fades: fast over the first readings, in case one was odd, and then slowly.
_GROWTH, _FIRST_READINGS, _FADING = 1.5, 4, 1e-3
# A column is steady if its readings average this share of its size.
_STEADY, _STEADINESS_RATE = 0.15, 0.002
_LARGEST_GRADIENT = 10.0


class Size(NamedTuple):
  """Recent large readings, of any shape, which one odd reading barely moves."""

  value: jax.Array
  readings: jax.Array

  def follow(self, reading: types.Scalar) -> 'Size':
    """The size after one more reading."""
    size = jnp.abs(reading)
    readings = self.readings + (size > 0)
    fading = jnp.clip(_FIRST_READINGS / (1 + readings), _FADING, 0.5)
    value = jnp.clip(size, (1 - fading) * self.value, _GROWTH * self.value)
    value = jnp.where(self.value > 0, value, size)
    return Size(jnp.where(size > 0, value, self.value), readings)

  @property
  def unit(self) -> jax.Array:
    return jnp.where(self.value > 0, self.value, 1)


class Scale(NamedTuple):
  """What has been seen lately.

  Attributes:
    features: [d] each feature's size.
    steadiness: [d] its mean reading, as a share of that.
    columns: [d] the unit in which each feature is taken.
    squared_norm: that of a feature vector, in those units.
    reward: the rewards' size.
    ratio: the importance ratios'.
    largest_reward: the largest ever, which bounds the values.
    initial_weight: the largest starting weight, likewise.
  """

  features: Size
  steadiness: jax.Array
  columns: jax.Array
  squared_norm: Size
  reward: Size
  ratio: Size
  largest_reward: jax.Array
  initial_weight: jax.Array

  @property
  def feature_unit(self) -> jax.Array:
    """[d] the units in which a large feature vector has length 1."""
    return self.columns * jnp.sqrt(self.squared_norm.unit)

  @property
  def reward_unit(self) -> jax.Array:
    return self.reward.unit

  def follow(self, transition: types.Transition, in_full: bool) -> 'Scale':
    return follow(self, transition, in_full)

  def steps(
    self, share: types.Scalar, transition: types.Transition
  ) -> jax.Array:
    """[d] step sizes that close about `share` of an error, and never over all.

    A transition from or to an odd reading is bounded by its own length.
    """
    now, then = _squared_norms(self.columns, transition)
    bound = jnp.maximum(now * jnp.maximum(1, share * transition.ratio), then)
    return jnp.float32(share) / (
      jnp.maximum(self.squared_norm.unit, bound) * self.columns**2
    )


def first(weights: types.Tree, num_features: int) -> Scale:
  """The scale before any experience."""
  zero, zeros = jnp.float32(0), jnp.zeros(num_features, jnp.float32)
  largest = jnp.abs(flatten_util.ravel_pytree(weights)[0]).max()
  nothing = Size(zero, zero)
  return Scale(
    Size(zeros, zeros),
    zeros,
    zeros + 1,
    nothing,
    nothing,
    nothing,
    zero,
    largest,
  )


def follow(
  scale: Scale, transition: types.Transition, in_full: bool = True
) -> Scale:
  """The scale after one more transition; or just what the watch needs."""
  reading = jnp.maximum(
    jnp.abs(transition.features),
    jnp.abs(transition.next_features) * (transition.discount > 0),
  )
  largest_reward = jnp.maximum(scale.largest_reward, jnp.abs(transition.reward))
  scale = scale._replace(largest_reward=largest_reward)
  if not in_full:
    largest = jnp.maximum(scale.features.value, reading)
    return scale._replace(features=scale.features._replace(value=largest))
  features = scale.features.follow(reading)
  change = jnp.minimum(reading / features.unit, 1) - scale.steadiness
  steadiness = scale.steadiness + _STEADINESS_RATE * (reading > 0) * change
  # A small column is magnified only once it is steady. The tail of a radial
  # basis function is small too, until the agent comes near.
  largest = features.value.max()
  usual = jnp.where(largest > 0, jnp.minimum(largest, 1), 1)
  least = jnp.where(steadiness > _STEADY, 1e-15, jnp.maximum(usual, 1e-15))
  columns = jnp.maximum(features.value, least)
  return scale._replace(
    features=features,
    steadiness=steadiness,
    columns=columns,
    squared_norm=scale.squared_norm.follow(
      jnp.maximum(*_squared_norms(columns, transition))
    ),
    reward=scale.reward.follow(transition.reward),
    ratio=scale.ratio.follow(transition.ratio),
  )


def tamed(gradient: types.Tree) -> types.Tree:
  """A network's gradient, in units, less any spike from an odd reading.

  Adam would otherwise remember that entry, and take tiny steps for long after.
  """
  return jax.tree_util.tree_map(
    lambda x: jnp.clip(
      jnp.nan_to_num(x), -_LARGEST_GRADIENT, _LARGEST_GRADIENT
    ),
    gradient,
  )


def _squared_norms(
  columns: jax.Array, transition: types.Transition
) -> tuple[jax.Array, jax.Array]:
  now, then = transition.features / columns, transition.next_features / columns
  return products.dot(now, now), products.dot(then, then) * (
    transition.discount > 0
  )
