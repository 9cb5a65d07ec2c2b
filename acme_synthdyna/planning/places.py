"""Finds what is stored for a place, which is a state's exact features."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.runtime import xla


def key(features: types.Array, action: types.Scalar = 0) -> jax.Array:
  """[] a hash of the features and the action, which is never 0."""
  vector = jnp.where(features == 0, 0, jnp.float32(features))  # Never -0.
  bits = jax.lax.bitcast_convert_type(vector, jnp.uint32)
  salts = jnp.arange(len(bits), dtype=jnp.uint32) * jnp.uint32(0x9E3779B9)
  total = _scrambled(bits ^ salts).sum(dtype=jnp.uint32)
  return jnp.maximum(_scrambled(total + jnp.uint32(action)), 1)


def _scrambled(bits: jax.Array) -> jax.Array:
  """MurmurHash3's last step."""
  for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35):
    bits = (bits ^ (bits >> shift)) * jnp.uint32(factor)
  return bits ^ (bits >> 16)


class Index(NamedTuple):
  """A slot for each key. Once it is full, a new key takes the oldest's.

  Attributes:
    keys: [capacity] the key in each slot, or 0.
    added: how many keys were ever given a slot.
  """

  keys: jax.Array
  added: jax.Array

  @classmethod
  def empty(cls, capacity: int) -> 'Index':
    return cls(jnp.zeros(capacity, jnp.uint32), jnp.int32(0))

  @property
  def size(self) -> jax.Array:
    return jnp.minimum(self.added, len(self.keys))

  def find(self, key: jax.Array) -> jax.Array:
    """A key's slot, or -1."""
    slots = jnp.arange(1, 1 + len(self.keys), dtype=jnp.int32)
    return jnp.where(self.keys == key, slots, 0).max() - 1

  def add(self, key: jax.Array) -> tuple['Index', jax.Array, jax.Array]:
    """The index with a key in it, the key's slot, and whether that is new."""
    found = self.find(key)
    is_new = found < 0
    slot = jnp.where(is_new, self.added % len(self.keys), found)
    return Index(put(self.keys, slot, key), self.added + is_new), slot, is_new


def take(tables: Any, slot: jax.Array) -> Any:
  """A row of each table. Read so, rows can be `put` back without a copy."""
  return xla.read_now(lambda at: [x[at] for x in tables], slot)


def put(rows: jax.Array, slot: jax.Array, row: types.Scalar) -> jax.Array:
  """`rows.at[slot].set(row)`, in a form that XLA can fuse."""
  return jax.lax.dynamic_update_index_in_dim(
    rows, jnp.asarray(row, rows.dtype), slot, 0
  )
