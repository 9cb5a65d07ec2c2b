"""Products that fuse with the operations around them, in full float32."""

import functools

import haiku as hk
import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.runtime import xla

# Up to this size, a product is faster fused than as a call of its own.
_SMALL_MATRIX, _SMALL_MATRIX_IN_BATCH = 512, 2_048
_FEW_ROWS, _LONG_ROW = 8, 32


def _times(*pair: types.Array) -> jax.Array:
  """Their product, with the ranks matched as strict rank promotion asks."""
  rank = max(map(jnp.ndim, pair))
  return jnp.multiply(*(jax.lax.broadcast_to_rank(x, rank) for x in pair))


def dot(left: types.Array, right: types.Array) -> jax.Array:
  """[...] inner products over the last axis of [..., n] arrays."""
  return _times(left, right).sum(-1)


def row_dots(rows: jax.Array, vector: jax.Array) -> jax.Array:
  """[m] the product of [m, n] rows with a vector, perhaps in a batch."""
  if xla.TRICKS and rows.size <= _SMALL_MATRIX_IN_BATCH:
    return dot(rows, vector)
  return jnp.einsum('n,mn->m', vector, rows, precision='highest')


def row_sum(rows: jax.Array) -> jax.Array:
  """`rows.sum(0)`, which XLA does not vectorise, for a few long rows."""
  is_long = len(rows) <= _FEW_ROWS and rows[0].size >= _LONG_ROW
  return (
    functools.reduce(jnp.add, rows) if xla.TRICKS and is_long else rows.sum(0)
  )


def argmax(array: jax.Array) -> jax.Array:
  """`array.argmax()`, which XLA does not vectorise."""
  flat, places = array.ravel(), jnp.arange(array.size, dtype=jnp.int32)
  return jnp.where(flat >= flat.max(), places, array.size - 1).min()


def block_dots(flat: types.Array, vector: types.Array) -> jax.Array:
  """[m] the product of an [n] vector with each block of an [m * n] one."""
  if xla.TRICKS and flat.shape == vector.shape:  # An axis of 1 slows a batch.
    return dot(flat, vector)[None]
  return dot(flat.reshape(-1, len(vector)), vector)


def blocks(amounts: types.Array, vector: types.Array) -> jax.Array:
  """[m * n] an [n] vector times each of [m] amounts."""
  if xla.TRICKS and len(amounts) == 1:
    return jnp.multiply(amounts[0], vector)
  return _times(amounts[:, None], vector).ravel()


def mix(
  amounts: types.Array, rows: types.Array, in_batch: bool = False
) -> jax.Array:
  """[..., n] amounts times [n, m] rows."""
  small = _SMALL_MATRIX_IN_BATCH if in_batch else _SMALL_MATRIX
  if xla.TRICKS and rows.size <= small:
    return _times(amounts[..., None], rows).sum(-2)
  return jnp.matmul(amounts, rows, precision='highest')


def add_outer(
  matrix: jax.Array, vector: types.Array, amounts: jax.Array
) -> jax.Array:
  """[n, m] a matrix, plus each of [n] numbers times the same m amounts."""
  return matrix + jnp.outer(vector, amounts)


class Dense(hk.Module):
  """`hk.Linear`, written so that small products fuse with their neighbours."""

  def __init__(
    self,
    size: int,
    scale: float = 1.0,
    with_bias: bool = True,
    in_batch: bool = True,
    name: str | None = None,
  ):
    """Builds the layer.

    Args:
      size: its outputs.
      scale: its weights start at this many times the usual size.
      with_bias: whether it has a bias.
      in_batch: whether it will run on batches, which affects only its speed.
      name: Haiku's.
    """
    super().__init__(name=name)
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
      outputs += jax.lax.broadcast_to_rank(bias, outputs.ndim)
    return outputs
