"""Value functions: from weights and features to one value for each output.

There is one output in prediction, and one for each action in control.
"""

from typing import Protocol

import chex
import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.runtime import products


class ValueFunction(Protocol):
  """Pure functions over weights, which may be any nest of float32 arrays."""

  def init(self, key: jax.Array, num_features: int, outputs: int) -> types.Tree:
    """Returns the first weights."""

  def apply(self, weights: types.Tree, features: types.Array) -> jax.Array:
    """[outputs] the values of [d] features."""

  def update(
    self, weights: types.Tree, features: types.Array, amounts: jax.Array
  ) -> types.Tree:
    """Adds each output's gradient at `features`, times [outputs] amounts."""


class Linear:
  """One flat vector of weights, with a block of d for each output."""

  def init(self, key: jax.Array, num_features: int, outputs: int) -> jax.Array:
    return jnp.zeros(outputs * num_features, jnp.float32)

  def apply(self, weights: jax.Array, features: types.Array) -> jax.Array:
    chex.assert_rank([weights, features], 1)
    return products.block_dots(weights, features)

  def update(
    self, weights: jax.Array, features: types.Array, amounts: jax.Array
  ) -> jax.Array:
    return weights + products.blocks(amounts, features)


LINEAR = Linear()
