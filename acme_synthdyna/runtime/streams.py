"""Random streams whose n-th draw depends only on the seed, the stream and n.

Both drivers read these, so results do not depend on how steps were batched,
on the device, or on the other runs of an experiment.
"""

from collections.abc import Iterator
import contextlib
import enum
import functools
import math
import numbers
from typing import Any

import jax
from jax.extend import random as jax_random
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import types

# A uniform draw takes one of this many values.
RESOLUTION = 2**23
_BLOCK = 2048


class Stream(enum.IntEnum):
  """The independent streams of one seed."""

  DYNAMICS = 0
  EPISODES = 1
  POLICY = 2
  EVALUATION = 3
  PLANNING = 4
  TRAINING = 5
  FURTHER_PLANNING = 6


def check_seed(seed: int) -> np.uint32:
  """Returns `seed` as the streams take it."""
  if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**32:
    raise errors.InputError(
      f'seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.'
    )
  return np.uint32(seed)


@functools.partial(jax.jit, static_argnames=('count', 'width'))
def uniform(
  seed: types.Array,
  stream: types.Array,
  first: types.Array,
  count: int,
  width: int,
) -> jax.Array:
  """Draws `first` to `first + count`, as [count, width] numbers in (0, 1)."""
  pairs = (width + 1) // 2
  # One flat Threefry call is several times faster than a key for each draw.
  position = jnp.arange(count * pairs, dtype=jnp.uint32)
  counters = jnp.stack(
    [jnp.uint32(first) + position // pairs, position % pairs]
  )
  secret = jnp.stack([jnp.uint32(seed), jnp.uint32(stream)])
  bits = jax_random.threefry_2x32(secret, counters).reshape(2, count, pairs)
  bits = jnp.concatenate(list(bits), axis=1)[:, :width]
  return ((bits >> 9).astype(jnp.float32) + 0.5) / RESOLUTION


def key(seed: types.Scalar) -> jax.Array:
  """A seed's key for starting a network. Use it under `fixed_key_settings`."""
  return jnp.stack([jnp.uint32(0), jnp.uint32(seed)])


@contextlib.contextmanager
def fixed_key_settings() -> Iterator[None]:
  """Sets aside the global settings that decide what JAX draws from a key."""
  with jax.default_prng_impl('threefry2x32'), jax.threefry_partitionable(True):
    yield


def to_normal(draws: jax.Array) -> jax.Array:
  """Turns uniform draws into standard normal ones."""
  return math.sqrt(2) * jax.lax.erf_inv(2 * draws - 1)


def to_index(draws: jax.Array, size: types.Array) -> jax.Array:
  """Turns uniform draws into indices below `size`, or 0 if that is 0."""
  return jnp.maximum(jnp.minimum((draws * size).astype(jnp.int32), size - 1), 0)


class Reader:
  """Reads one stream on the host, a pair of uniform numbers at a time."""

  def __init__(self, seed: int, stream: Stream):
    self._stream = int(stream)
    self._block: list[float] = []
    self._block_index = -1
    self.restore((check_seed(seed), 0))

  def draw(self) -> list[float]:
    """Returns the next pair."""
    index, offset = divmod(self.count, _BLOCK)
    if index != self._block_index:
      draws = uniform(self._seed, self._stream, index * _BLOCK, _BLOCK, 2)
      # A list for each pair would set off the garbage collector.
      self._block = np.ravel(draws).tolist()
      self._block_index = index
    self.count += 1
    return self._block[2 * offset : 2 * offset + 2]

  def save(self) -> tuple[int, int]:
    """The seed, and the number of draws so far."""
    return int(self._seed), self.count

  def restore(self, state: tuple[Any, Any]) -> None:
    """Continues from what `save` returned."""
    self._seed, self.count = np.uint32(state[0]), int(state[1])
    self._block_index = -1
