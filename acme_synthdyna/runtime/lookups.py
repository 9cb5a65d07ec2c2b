"""Reads and changes a few rows of a large table, in place and in one kernel."""

from collections.abc import Callable
import math

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.runtime import xla

_WIDEST_GATHER = 256  # XLA gathers number by number, and slices by vectors.


def total(table: jax.Array, places: jax.Array) -> jax.Array:
  """`table[places].sum(0)`, for [k] places that are known to be within it."""
  if math.prod(table.shape[1:]) > _WIDEST_GATHER and xla.fuses():
    return jax.lax.fori_loop(
      0,
      len(places),
      lambda index, sums: sums + table[jnp.uint32(places[index])],
      jnp.zeros(table.shape[1:], table.dtype),
    )
  if len(places) == 1 and xla.fuses():
    # XLA reads a lone row anew for each use, but finds a reduction just once.
    return _rows(table, jnp.append(places, places)).max(0)
  return _rows(table, places).sum(0)


def _rows(table: jax.Array, places: jax.Array) -> jax.Array:
  numbers = jax.lax.GatherDimensionNumbers(
    tuple(range(1, table.ndim)), (0,), (0,)
  )
  return jax.lax.gather(
    table,
    places[:, None],
    numbers,
    (1, *table.shape[1:]),
    mode='promise_in_bounds',
  )


def change(
  table: jax.Array, places: jax.Array, new: Callable[[jax.Array], jax.Array]
) -> jax.Array:
  """The table with `new(row)` at each of [k] distinct places."""
  if not xla.fuses():
    changed = jax.vmap(new)(_rows(table, places))
    return table.at[places].set(changed, mode='promise_in_bounds')

  # A scatter cannot be part of a kernel. Unsigned places need no wrapping.
  def one(index: jax.Array, table: jax.Array) -> jax.Array:
    place = jax.lax.dynamic_index_in_dim(
      jnp.uint32(places), jnp.uint32(index), keepdims=False
    )
    row = jax.lax.dynamic_index_in_dim(table, place, keepdims=False)
    return jax.lax.dynamic_update_index_in_dim(table, new(row), place, 0)

  # XLA would undo a loop that it knew to have one turn, and copy the table.
  turns = len(places) if len(places) > 1 else jnp.int32(places[0] < len(table))
  return jax.lax.fori_loop(0, turns, one, table)


def add(table: jax.Array, places: jax.Array, amount: types.Scalar) -> jax.Array:
  """The table with `amount` added at each of [k] distinct places."""
  return change(table, places, lambda row: row + amount)


def after(value: types.Scalar, *reads: types.Scalar) -> types.Scalar:
  """`value`, once `reads` are done. XLA would copy a table to put them off."""
  if not xla.fuses():
    return value
  return value + 0 * jnp.nan_to_num(sum(map(jnp.sum, reads)))


def hot_place(vector: types.Array) -> jax.Array:
  """[1] the place of a vector's only entry that is not 0; 0 if it has none."""
  places = jnp.arange(len(vector), dtype=jnp.int32)
  return jnp.where(vector != 0, places, 0).sum(keepdims=True)


def hot_row(
  vector: types.Array, table: jax.Array, first: types.Scalar = 0
) -> jax.Array:
  """`vector @ table[first:]`, where at most one entry is not 0."""
  return vector.sum() * table[jnp.uint32(first + hot_place(vector)[0])]


def add_hot_outer(
  table: jax.Array, vector: types.Array, amounts: jax.Array
) -> jax.Array:
  """`table + outer(vector, amounts)`, for such a vector."""
  return add(table, hot_place(vector), vector.sum() * amounts.ravel())
