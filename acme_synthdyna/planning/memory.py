"""A fixed-size memory of records, updated in place under `jit`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.runtime import rows as rows_lib
from acme_synthdyna.runtime import streams

_WIDE = 512  # From here, a batch reads only the fields that it goes on to use.


class MemoryState(NamedTuple):
  """[capacity + 1, width] rows, and how many records were ever added."""

  rows: jax.Array
  added: jax.Array

  def newest(self, count: int) -> 'MemoryState':
    """On the host: the first rows of one that saw only the latest records."""
    slots = newest_slots(self.added, count, len(self.rows) - 1)
    added: Any = np.int32(len(slots))
    return MemoryState(self.rows[slots], added)


def newest_slots(added: Any, count: int, capacity: int) -> np.ndarray:
  """Where a ring holds its latest `count` records, the oldest first."""
  return np.arange(added - min(count, added, capacity), added) % capacity


class Memory:
  """Keeps the latest `capacity` records shaped like `example`."""

  def __init__(self, example: types.Tree, capacity: int):
    self._layout = rows_lib.Layout(example)
    self._capacity = capacity

  def init(self) -> MemoryState:
    """An empty memory, which reads as zeros."""
    shape = self._capacity + 1, self._layout.width
    return MemoryState(jnp.zeros(shape, jnp.float32), jnp.int32(0))

  def size(self, state: MemoryState) -> jax.Array:
    """How many records are held."""
    return jnp.minimum(state.added, self._capacity)

  def add(
    self, state: MemoryState, record: types.Tree, keep: types.Scalar = True
  ) -> MemoryState:
    """Adds a record, if `keep`, in place of the oldest once full."""
    slot = jnp.where(keep, state.added % self._capacity, self._capacity)
    return MemoryState(self._write(state, slot, record), state.added + keep)

  def add_to_reservoir(
    self, state: MemoryState, record: types.Tree, draw: jax.Array
  ) -> MemoryState:
    """Adds a record so that those held stay a uniform sample of them all."""
    slot = jnp.where(
      state.added < self._capacity,
      state.added,
      jnp.minimum(streams.to_index(draw, state.added + 1), self._capacity),
    )
    return MemoryState(self._write(state, slot, record), state.added + 1)

  def _write(
    self, state: MemoryState, slot: jax.Array, record: types.Tree
  ) -> jax.Array:
    # Unwanted records go to a spare last row, since a branch would copy.
    row = self._layout.pack(record)
    return jax.lax.dynamic_update_index_in_dim(state.rows, row, slot, 0)

  def read(self, state: MemoryState, index: jax.Array) -> types.Tree:
    """The records at `index`, of any shape, where 0 is the oldest held."""
    slot = (state.added - self.size(state) + index) % self._capacity
    if self._layout.width > _WIDE and jnp.ndim(index):
      return self._layout.gather(state.rows, slot)
    return self._layout.unpack(
      state.rows.at[slot].get(mode='promise_in_bounds')
    )

  def sample(self, state: MemoryState, draw: jax.Array) -> types.Tree:
    """The records that uniform draws pick, each held one equally likely."""
    return self.read(state, streams.to_index(draw, self.size(state)))
