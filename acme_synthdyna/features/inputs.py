"""Observations under `jit`, where they travel as one vector of float32."""

import dataclasses
import itertools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import tree

from acme_synthdyna import types
from acme_synthdyna.features import defaults
from acme_synthdyna.features import observations


class Part(NamedTuple):
  """One array of an observation.

  Attributes:
    path: its place in a nested observation.
    shape: its shape.
    dtype: its own, or the 32-bit one of its kind.
    categories: the values of each entry, if they are categories.
    is_one_hot: whether its default features are.
  """

  path: tuple
  shape: tuple[int, ...]
  dtype: np.dtype
  categories: tuple[range, ...]
  is_one_hot: bool

  @property
  def size(self) -> int:
    return math.prod(self.shape)

  def encode(self, value: jax.Array) -> jax.Array:
    """Its default features."""
    if not self.categories:
      return jnp.float32(value).ravel()
    entries = zip(jnp.int32(value).ravel(), self.categories, strict=True)
    return jnp.concatenate(
      [jax.nn.one_hot(x - c.start, len(c), dtype='f4') for x, c in entries]
    )


@dataclasses.dataclass(frozen=True)
class Inputs:
  """The layout of that vector, which is `defaults.unencoded`'s."""

  parts: tuple[Part, ...]
  spec: types.Tree = dataclasses.field(compare=False)

  @classmethod
  def of(cls, spec: types.Tree) -> 'Inputs':
    """The layout of observations that follow `spec`."""
    parts = (
      Part(
        path,
        leaf.shape,
        np.dtype(f'{leaf.dtype.kind}{min(leaf.dtype.itemsize, 4)}'),
        tuple(defaults.categories(leaf)),
        defaults.is_one_hot(leaf),
      )
      for path, leaf in tree.flatten_with_path(spec)
    )
    return cls(tuple(parts), spec)

  @property
  def num_bytes(self) -> int:
    return sum(part.size * part.dtype.itemsize for part in self.parts)

  def pack(self, observation: types.Tree) -> jax.Array:
    """The vector."""
    arrays = (observations.part(observation, x.path) for x in self.parts)
    return jnp.concatenate([jnp.ravel(jnp.float32(x)) for x in arrays])

  def split(self, vector: types.Array) -> list[jax.Array]:
    """Its parts in their own shapes, still in float32."""
    ends = itertools.accumulate(part.size for part in self.parts)
    return [
      jnp.reshape(vector[end - part.size : end], part.shape)
      for part, end in zip(self.parts, ends, strict=True)
    ]

  def encode(self, observation: types.Tree) -> jax.Array:
    """What `from_spec` gives on the host."""
    encoded = [
      part.encode(observations.part(observation, part.path))
      for part in self.parts
    ]
    has_one_hot = any(part.is_one_hot for part in self.parts)
    return jnp.concatenate([*encoded, jnp.ones(1 - has_one_hot, jnp.float32)])
