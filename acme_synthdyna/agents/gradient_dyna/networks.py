"""Expectation models as Haiku modules.

Each maps [d] features to an [A, d + 1] table: for every action, the expected
next features times `dm_env`'s discount, and then the expected reward.
"""

import functools

import haiku as hk
import jax

from acme_synthdyna.runtime import products

# These models learn from, and predict for, one state at a time.
_Dense = functools.partial(products.Dense, in_batch=False)


class LinearNetwork(hk.Module):
  """A matrix for each action, which starts at zero."""

  def __init__(self, num_actions: int):
    super().__init__(name='linear_model')
    self._num_actions = num_actions

  def __call__(self, features: jax.Array) -> jax.Array:
    size = self._num_actions * (len(features) + 1)
    table = _Dense(size, scale=0, with_bias=False)(features)
    return table.reshape(self._num_actions, -1)


class MlpNetwork(hk.Module):
  """A shared hidden layer, and a head for each action that starts at zero."""

  def __init__(self, num_actions: int, hidden_units: int):
    super().__init__(name='mlp_model')
    self._num_actions = num_actions
    self._hidden_units = hidden_units

  def __call__(self, features: jax.Array) -> jax.Array:
    # Features have unit norm at most, so weights of unit size suit any length.
    layer = _Dense(self._hidden_units, scale=len(features) ** 0.5)
    hidden = jax.nn.relu(layer(features))
    size = self._num_actions * (len(features) + 1)
    return _Dense(size, scale=0)(hidden).reshape(self._num_actions, -1)
