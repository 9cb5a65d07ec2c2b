"""Tile coding (Sutton and Barto, 2018, section 9.5.4)."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors
from acme_synthdyna.features import encodings
from acme_synthdyna.features import observations
from acme_synthdyna.features import sparse

_HASHED_SIZE = 2**16


def tile_coding(
  low: npt.ArrayLike,
  high: npt.ArrayLike,
  tilings: int = 4,
  tiles: int = 8,
  size: int | None = None,
) -> 'TileCoding':
  """Offset grids over a box, with one active feature in each grid.

  Args:
    low: the box's lower corner. Observations outside the box are clipped to it.
    high: its upper corner.
    tilings: the number of grids.
    tiles: the number of tiles along each dimension of a grid.
    size: the most features. Tiles past that share them, by a hash. By default
      there is no sharing up to 1,000,000 tiles, and past that 65,536 features.

  Returns:
    A function to `tilings * tiles ** dimensions` binary features, or fewer.
  """
  return TileCoding(
    encodings.Box('Tile coding', low, high), tilings, tiles, size
  )


class TileCoding:
  """A feature function that also has a sparse form, and runs under `jit`."""

  def __init__(
    self, box: encodings.Box, tilings: int, tiles: int, size: int | None
  ):
    if min(tilings, tiles) < 1 or (size is not None and size < tilings):
      raise errors.InputError(
        'Tile coding needs at least one tiling and tile, and a feature for '
        f'each tiling; got {tilings}, {tiles} and {size}.'
      )
    dimensions = len(box.low)
    cells = tiles**dimensions
    if size is None and tilings * cells > observations.MAX_FEATURES:
      size = max(_HASHED_SIZE, tilings)
    self._is_hashed = size is not None and tilings * cells > size
    self._cells = (size or 0) // tilings if self._is_hashed else cells
    self._size = tilings * self._cells
    observations.check_size(self._size)
    self._box, self._last = box, tiles - 1
    # Shifting dimension i by 2i + 1 units keeps the grids off the diagonal.
    shifts = np.outer(range(1, 2 * dimensions, 2), range(tilings)) % tilings
    self._offsets = shifts / tilings
    self._density = (tiles - 1 + 1 / tilings) / box.extent
    self._firsts = 1 + self._cells * np.arange(tilings, dtype=np.uint32)
    if self._is_hashed:
      strides = np.random.RandomState(0).randint(2**31, size=dimensions) * 2 + 1
    else:
      strides = tiles ** np.arange(dimensions)
    self._strides = strides.astype(np.uint32)[:, None]

  @property
  def sparse(self) -> sparse.Sparse:
    return sparse.Sparse(
      self._size, len(self._firsts), self._on_host, self._traced_numbers
    )

  def __call__(self, observation: Any) -> np.ndarray:
    return sparse.dense(self._on_host(observation), self._size)

  def traced(self, observation: Any) -> jax.Array:
    """The same under `jit`."""
    cells = jnp.uint32(self._traced_numbers(observation)) - self._firsts
    return jax.nn.one_hot(cells, self._cells, dtype=jnp.float32).ravel()

  def _on_host(self, observation: Any) -> np.ndarray:
    scaled = self._box.offset(observation) * self._density
    return self._numbers(scaled[:, None] + self._offsets)

  def _traced_numbers(self, observation: Any) -> jax.Array:
    low, high, density, offsets = map(
      jnp.float32, (self._box.low, self._box.high, self._density, self._offsets)
    )
    scaled = (jnp.float32(observation).ravel().clip(low, high) - low) * density
    return jnp.float32(self._numbers(scaled[:, None] + offsets))

  def _numbers(self, positions: Any) -> Any:
    """[tilings] from [dimensions, tilings] positions, in NumPy or JAX."""
    tiles = positions.astype(np.int32).clip(None, self._last).astype(np.uint32)
    cells = (tiles * self._strides).sum(0, dtype=np.uint32)
    if self._is_hashed:
      cells = (cells ^ (cells >> 15)) * np.uint32(0x85EBCA6B)
      cells = (cells >> 8) % np.uint32(self._cells)
    return self._firsts + cells
