"""The magnitudes that an agent has seen, which free its defaults of units."""

from typing import NamedTuple

import jax
from jax import flatten_util
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.runtime import products


class Scale(NamedTuple):
  """What has been seen so far.

  Attributes:
    feature: the largest norm of a feature vector.
    reward: the largest absolute reward.
    ratio: the largest importance ratio, and at least 1.
    initial_weight: the largest absolute starting weight.
  """

  feature: jax.Array
  reward: jax.Array
  ratio: jax.Array
  initial_weight: jax.Array

  @property
  def feature_unit(self) -> jax.Array:
    return jnp.where(self.feature > 0, self.feature, 1)

  @property
  def reward_unit(self) -> jax.Array:
    return jnp.where(self.reward > 0, self.reward, 1)


def first(weights: types.Tree) -> Scale:
  """The scale before any experience."""
  zero, (flat, _) = jnp.float32(0), flatten_util.ravel_pytree(weights)
  return Scale(zero, zero, zero + 1, jnp.abs(flat).max())


def widen(scale: Scale, transition: types.Transition) -> Scale:
  """The scale after one more transition."""
  squared_norm = jnp.maximum(
    products.dot(transition.features, transition.features),
    products.dot(transition.next_features, transition.next_features)
    * transition.discount,
  )
  return scale._replace(
    feature=jnp.maximum(scale.feature, jnp.sqrt(squared_norm)),
    reward=jnp.maximum(scale.reward, jnp.abs(transition.reward)),
    ratio=jnp.maximum(scale.ratio, transition.ratio),
  )
