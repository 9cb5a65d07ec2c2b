"""Learns with your own value function: here, one hidden layer.

synthdyna run --agent=examples.own_value_function:PRESET --env=random_walk
"""

import jax
import jax.numpy as jnp

from acme_synthdyna.agents import presets
from acme_synthdyna.agents import td


class HiddenLayer:
  """A value function needs these three methods."""

  def init(self, key, num_features, outputs):
    inner = jax.random.normal(key, (num_features, 16))
    return {'inner': inner, 'outer': jnp.zeros((16, outputs))}

  def apply(self, weights, features):
    return jnp.tanh(features @ weights['inner']) @ weights['outer'] / 4

  def update(self, weights, features, amounts):
    change = jax.grad(lambda w: self.apply(w, features) @ amounts)(weights)
    return jax.tree_util.tree_map(jnp.add, weights, change)


PRESET = presets.Preset(
  td.TD, settings={'step_size': 0.05}, parts={'value_function': HiddenLayer()}
)
