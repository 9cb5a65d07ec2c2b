"""Binary features of which few are 1, given as the numbers of those few.

Features are numbered from 1, and 0 stands for none. The numbers travel as
float32, as any feature vector does, which is exact up to 16 million.
"""

from collections.abc import Callable
import functools
import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import tree

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.features import defaults
from acme_synthdyna.features import inputs as inputs_lib
from acme_synthdyna.features import observations

# Up to here a whole vector costs about as little as a lookup.
_MOST_DENSE, _FEWEST_PER_ACTIVE = 64, 8


class Sparse(NamedTuple):
  """A feature function in that form.

  Attributes:
    size: how many features there are.
    active: how many of them are 1.
    on_host: maps an observation to their numbers.
    traced: does so under `jit`.
  """

  size: int
  active: int
  on_host: observations.Features
  traced: Callable[[Any], jax.Array]


def of(spec: types.Tree, features: Any) -> Sparse | None:
  """The sparse form of some features, or the default ones, if it pays."""
  found = (
    _from_spec(spec) if features is None else getattr(features, 'sparse', None)
  )
  if not isinstance(found, Sparse):
    return None
  most = max(_MOST_DENSE, _FEWEST_PER_ACTIVE * found.active)
  return found if found.size > most else None


def one_hot(spec: types.Tree) -> observations.Features:
  """The default features of one discrete state, refused unless they are so."""
  encode = defaults.from_spec(spec)

  def checked(observation: Any) -> Any:
    vector = encode(observation)
    if np.count_nonzero(vector) > 1:
      raise _not_one_hot(np.size(vector), observation)
    return vector

  return checked


def dense(numbers: np.ndarray, size: int) -> np.ndarray:
  """[..., size] the vectors that [..., active] numbers stand for."""
  vectors = np.zeros((*numbers.shape[:-1], 1 + size), np.float32)
  np.put_along_axis(vectors, numbers.astype(int), 1, -1)
  return vectors[..., 1:]


def _from_spec(spec: types.Tree) -> Sparse | None:
  if not all(map(defaults.is_one_hot, tree.flatten(spec))):
    return None
  inputs = inputs_lib.Inputs.of(spec)
  values = [x for part in inputs.parts for x in part.categories]
  if not values and len(inputs.parts) == 1:
    size = inputs.parts[0].size
    return Sparse(
      size, 1, functools.partial(_hot_entry, size), _traced_hot_entry
    )
  if not all(part.categories for part in inputs.parts):
    return None
  sizes = [x.stop - x.start for x in values]
  starts = [1, *(1 + x for x in itertools.accumulate(sizes))]
  shifts = np.array([a - b.start for a, b in zip(starts, values, strict=False)])
  unencoded = defaults.unencoded(spec)
  return Sparse(
    sum(sizes),
    len(sizes),
    lambda x: unencoded(x) + shifts,
    lambda x: inputs.pack(x) + jnp.float32(shifts),
  )


def _hot_entry(size: int, observation: Any) -> list[int]:
  (hot,) = np.nonzero(np.ravel(observation))
  if (
    np.size(observation) != size
    or len(hot) > 1
    or (len(hot) and np.ravel(observation)[hot[0]] != 1)
  ):
    raise _not_one_hot(size, observation)
  return [int(hot[0]) + 1 if len(hot) else 0]


def _not_one_hot(size: int, observation: Any) -> errors.InputError:
  return errors.InputError(
    f'The observation must be {size} zeros with at most one 1 among them, as '
    f'its spec says, not {observation!r}. If that is meant, pass sparse=False.'
  )


def _traced_hot_entry(observation: jax.Array) -> jax.Array:
  numbers = 1 + jnp.arange(observation.size, dtype=jnp.float32)
  return (numbers * observation.ravel()).sum(keepdims=True)
