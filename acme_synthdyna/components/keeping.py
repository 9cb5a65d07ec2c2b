"""What a finished run keeps of its agent: all but its older experience."""

from typing import Any, NamedTuple

import jax
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna import types
from acme_synthdyna.planning import algorithm

_MOST_STEPS, _FEWEST_STEPS, _MEMORY_BYTES = 1_000, 50, 2**17
_LARGE, _AT, _SHAPE = 2**16, ':at', ':shape'


class Trained(NamedTuple):
  """A learner's state, and that of its features."""

  learner: algorithm.State
  encoder: types.Tree


def kept(trained: Trained) -> dict[str, np.ndarray]:
  """Named arrays, with each memory cut down to its `newest` steps."""

  def is_memory(node: Any) -> bool:
    return callable(getattr(node, 'newest', None))

  def cut(node: Any) -> Any:
    if not is_memory(node):
      return np.asarray(node)
    node = jax.tree_util.tree_map(np.asarray, node)
    size = sum(x.nbytes for x in jax.tree_util.tree_leaves(node.newest(1)))
    fitting = _MEMORY_BYTES // max(size, 1)
    return node.newest(min(max(fitting, _FEWEST_STEPS), _MOST_STEPS))

  learner = jax.tree_util.tree_map(cut, trained.learner, is_leaf=is_memory)
  arrays = storage.named(trained._replace(learner=learner))
  for name, array in list(arrays.items()):
    # Most of a large table is never reached, and zeros are slow to compress.
    if np.size(array) > _LARGE and 4 * len(at := _nonzero(array)) < array.size:
      arrays[name] = array.ravel()[at]
      arrays[f'{name}{_AT}'], arrays[f'{name}{_SHAPE}'] = (
        at,
        np.array(array.shape),
      )
  return arrays


def _nonzero(array: np.ndarray) -> np.ndarray:
  return np.flatnonzero(array != 0)  # Far faster on booleans.


def whole(like: Trained, arrays: dict[str, np.ndarray]) -> Trained:
  """Undoes `kept`, given the shapes. Memories have room to grow again."""

  def padded(array: np.ndarray, shaped: Any) -> np.ndarray:
    if array.shape == shaped.shape:
      return array
    if array.shape[1:] != shaped.shape[1:] or array.size > shaped.size:
      raise errors.StorageError(
        'The stored agent has other features, actions or sizes.'
      )
    rows = np.zeros(shaped.shape, array.dtype)
    rows[: len(array)] = array
    return rows

  for name in [x.removesuffix(_AT) for x in arrays if x.endswith(_AT)]:
    table = np.zeros(arrays[name + _SHAPE], arrays[name].dtype)
    table.flat[arrays[name + _AT]] = arrays[name]
    arrays = arrays | {name: table}
  found = storage.nest(like, arrays)
  return found._replace(
    learner=jax.tree_util.tree_map(padded, found.learner, like.learner)
  )
