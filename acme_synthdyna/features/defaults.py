"""The features that follow from an observation's spec."""

from collections.abc import Callable, Sequence
import math
from typing import Any

from dm_env import specs
import numpy as np
import tree

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.features import observations

# A bounded integer with more values than this is a quantity, not a category.
_MAX_CATEGORIES = 1_000


def from_spec(spec: types.Tree) -> observations.Features:
  """The default features for observations that follow `spec`.

  Categories become one-hot vectors, other arrays are flattened, and the parts
  of a nested observation are joined. Where no part is one-hot, a constant 1 is
  appended so that a value need not be zero at the origin.

  Args:
    spec: an observation spec, possibly nested in dicts and tuples.

  Returns:
    The feature function.
  """
  encoders = _encoders(spec, one_hot=True)
  has_one_hot = any(map(is_one_hot, tree.flatten(spec)))
  return _joined(spec, encoders, [] if has_one_hot else [np.ones(1)])


def unencoded(spec: types.Tree) -> observations.Features:
  """An observation's own numbers in one vector, checked against `spec`."""
  return _joined(spec, _encoders(spec, one_hot=False), [])


def is_one_hot(spec: specs.Array) -> bool:
  """Whether an array's default features are one-hot."""
  return isinstance(spec, observations.OneHotArray) or bool(categories(spec))


def is_one_state(spec: types.Tree) -> bool:
  """Whether an observation's default features have a single 1, as a table's."""
  leaf, *others = tree.flatten(spec)
  return not others and is_one_hot(leaf) and len(categories(leaf)) <= 1


def _encoders(spec: types.Tree, one_hot: bool) -> list[tuple]:
  leaves = tree.flatten_with_path(spec)
  return [(path, _encoder(path, leaf, one_hot)) for path, leaf in leaves]


def _joined(
  spec: types.Tree, encoders: list[tuple], extra: list[np.ndarray]
) -> observations.Features:
  if not (tree.is_nested(spec) or extra):
    return encoders[0][1]

  def features(observation: Any) -> np.ndarray:
    encoded = [
      encode(observations.part(observation, path)) for path, encode in encoders
    ]
    return np.concatenate(encoded + extra)

  return features


def categories(spec: specs.Array) -> list[range]:
  """The values of each entry of a categorical spec; empty for any other."""
  if isinstance(spec, observations.Categories | specs.DiscreteArray):
    lows, highs = (
      np.broadcast_to(bound, spec.shape).ravel().tolist()
      for bound in (spec.minimum, spec.maximum)
    )
    return [range(a, b + 1) for a, b in zip(lows, highs, strict=True)]
  if spec.shape == () and spec.dtype == bool:
    return [range(2)]
  values = types.whole_numbers(spec)
  return [values] if 0 < values.stop - values.start <= _MAX_CATEGORIES else []


def _encoder(
  path: Sequence[Any], spec: Any, one_hot: bool
) -> Callable[[Any], np.ndarray]:
  name = 'observation' + ''.join(f'[{key!r}]' for key in path)
  if not isinstance(spec, specs.Array) or not np.can_cast(
    spec.dtype, np.float64, 'same_kind'
  ):
    raise errors.InputError(
      f'The spec of {name} is not a real-valued array: {spec!r}. Pass '
      '`features` to turn it into a vector.'
    )
  ranges, shape = categories(spec), spec.shape
  size = sum(c.stop - c.start for c in ranges) or math.prod(shape)
  observations.check_size(size)

  def flatten(value: Any) -> np.ndarray:
    value = np.asarray(value)
    if value.shape != shape:
      raise errors.InputError(
        f'The {name} has shape {value.shape}, but its spec says {shape}.'
      )
    return value.ravel()

  def checked(value: Any) -> np.ndarray:
    entries = flatten(value)
    for entry, values in zip(entries.tolist(), ranges, strict=True):
      if entry not in values:
        raise errors.InputError(
          f'The {name} is {entry}, but its spec says {values[0]} to '
          f'{values[-1]}.'
        )
    return entries

  def encode_categories(value: Any) -> np.ndarray:
    vector, start = np.zeros(size, np.float32), 0
    for entry, values in zip(checked(value).tolist(), ranges, strict=True):
      vector[start + int(entry) - values[0]] = 1
      start += len(values)
    return vector

  if not ranges:
    return flatten
  return encode_categories if one_hot else checked
