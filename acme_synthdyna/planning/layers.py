"""The Haiku layer that the models are made of."""

import haiku as hk
import jax
import jax.numpy as jnp

from acme_synthdyna.planning import value_updates


class Dense(hk.Module):
  """`hk.Linear`, written so that small products fuse with their neighbours."""

  def __init__(
    self,
    size: int,
    scale: float = 1.0,
    with_bias: bool = True,
    in_batch: bool = True,
  ):
    """Builds the layer.

    Args:
      size: its outputs.
      scale: its weights start at this many times the usual size.
      with_bias: whether it has a bias.
      in_batch: whether it will run on batches, which affects only its speed.
    """
    super().__init__()
    self._size = size
    self._scale = scale
    self._with_bias = with_bias
    self._in_batch = in_batch

  def __call__(self, inputs: jax.Array) -> jax.Array:
    fan_in = inputs.shape[-1]
    init = hk.initializers.TruncatedNormal(self._scale / max(fan_in, 1) ** 0.5)
    weights = hk.get_parameter(
      'w', [fan_in, self._size], init=init if self._scale else jnp.zeros
    )
    outputs = value_updates.mix(inputs, weights, self._in_batch)
    if self._with_bias:
      bias = hk.get_parameter('b', [self._size], init=jnp.zeros)
      outputs += jnp.broadcast_to(bias, outputs.shape)
    return outputs
