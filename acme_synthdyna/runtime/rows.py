"""Packs many small arrays into one, and back.

One array costs one transfer, one write and one lookup, where a record costs one
for each of its fields.
"""

from collections.abc import Collection
import itertools
import math
from typing import Any

import jax
from jax import flatten_util
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.runtime import xla

_SMALL_SIZE, _SMALL_DTYPES = 2_048, (np.float32, np.int32, np.uint32, np.bool_)

# A plain tuple, so that no Python, and so no Ctrl-C, runs as a call returns it.
Packed = tuple[jax.Array, list[jax.Array]]


class Layout:
  """Where each field of a record lies in its row.

  Attributes:
    width: the length of a row.
  """

  def __init__(self, example: types.Tree):
    self._structure: types.Tree
    leaves, self._structure = jax.tree_util.tree_flatten(example)
    ends = list(itertools.accumulate(math.prod(x.shape) for x in leaves))
    self.width = ends[-1]
    self._fields = [
      (slice(start, end), leaf.shape, leaf.dtype)
      for start, end, leaf in zip([0, *ends], ends, leaves, strict=False)
    ]
    self._keys = [x if shape else x.start for x, shape, _ in self._fields]

  def pack(self, record: types.Tree) -> jax.Array:
    """[width] one record, under `jit`."""
    leaves = jax.tree_util.tree_leaves(record)
    return jnp.concatenate([jnp.ravel(jnp.float32(leaf)) for leaf in leaves])

  def stack(self, records: Collection[tuple], rows: Any = None) -> np.ndarray:
    """[len(records), width] flat records, on the host; in `rows` if given."""
    if rows is None:
      rows = np.empty((len(records), self.width), np.float32)
    columns = zip(*records, strict=True)
    for where, column in zip(self._keys, columns, strict=False):
      rows[:, where] = column
    return rows

  def write(self, record: tuple, row: np.ndarray) -> None:
    """`stack` for one record, without making columns of it."""
    for where, value in zip(self._keys, record, strict=False):
      row[where] = value

  def unpack(self, rows: types.Array) -> types.Tree:
    """The record in [..., width] rows, with their leading axes."""
    return self._structure.unflatten(
      rows[..., where].reshape(rows.shape[:-1] + shape).astype(dtype)
      for where, shape, dtype in self._fields
    )

  def gather(self, rows: jax.Array, index: jax.Array) -> types.Tree:
    """`unpack(rows[index])`, in which an unused field costs nothing."""
    return self._structure.unflatten(
      rows.at[index, where]
      .get(mode='promise_in_bounds')
      .reshape(index.shape + shape)
      .astype(dtype)
      for where, shape, dtype in self._fields
    )


class Packer:
  """Joins a nest's small arrays into one, bit for bit, and leaves the rest.

  Each array that enters or leaves a jitted call costs about 5 microseconds,
  which is more than most algorithms take to learn from a step.
  """

  def __init__(self, shapes: types.Tree):
    self._structure: types.Tree
    leaves, self._structure = jax.tree_util.tree_flatten(shapes)
    self._is_small = [
      xla.TRICKS and leaf.size <= _SMALL_SIZE and leaf.dtype in _SMALL_DTYPES
      for leaf in leaves
    ]
    self._small = list(itertools.compress(leaves, self._is_small))

  def pack(self, nest: types.Tree) -> Packed:
    """Under `jit`."""
    pairs = list(
      zip(jax.tree_util.tree_leaves(nest), self._is_small, strict=True)
    )
    size = sum(x.size for x in self._small)
    words, start = jnp.zeros(size, np.uint32), 0
    # Fused with its inputs, one concatenation would branch for every number.
    for leaf in (x for x, is_it in pairs if is_it):
      bits = leaf.astype(_bits(leaf)).view(np.uint32).ravel()
      words = jax.lax.dynamic_update_slice(words, bits, (start,))
      start += leaf.size
    return words, [x for x, is_it in pairs if not is_it]

  def unpack(self, packed: Packed) -> types.Tree:
    """Undoes `pack`."""
    blanks = [jnp.zeros(x.shape, np.uint32) for x in self._small]
    words = flatten_util.ravel_pytree(blanks)[1](packed[0])
    small = (
      w.view(_bits(x)).astype(x.dtype)
      for w, x in zip(words, self._small, strict=True)
    )
    large = iter(packed[1])
    return self._structure.unflatten(
      next(small if x else large) for x in self._is_small
    )


def _bits(like: Any) -> Any:
  return np.uint32 if like.dtype == bool else like.dtype
