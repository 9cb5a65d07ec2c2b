"""Products that fuse with the operations around them, in full float32."""

import haiku as hk
import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.runtime import xla

# Up to this size, a product is faster fused than as a call of its own.
_SMALL_MATRIX, _SMALL_MATRIX_IN_BATCH = 512, 2_048


def dot(left: types.Array, right: types.Array) -> jax.Array:
  """[...] inner products over the last axis of [..., n] arrays."""
  return jnp.multiply(*jnp.broadcast_arrays(left, right)).sum(-1)


def mix(
  amounts: types.Array, rows: types.Array, in_batch: bool = False
) -> jax.Array:
  """[..., n] amounts times [n, m] rows."""
  small = _SMALL_MATRIX_IN_BATCH if in_batch else _SMALL_MATRIX
  if xla.TRICKS and rows.size <= small:
    return jnp.multiply(*jnp.broadcast_arrays(amounts[..., None], rows)).sum(-2)
  return jnp.matmul(amounts, rows, precision='highest')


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
    outputs = mix(inputs, weights, self._in_batch)
    if self._with_bias:
      bias = hk.get_parameter('b', [self._size], init=jnp.zeros)
      outputs += jnp.broadcast_to(bias, outputs.shape)
    return outputs
