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
  leaves = tree.flatten_with_path(spec)
  encoders = [(path, _encoder(path, leaf)) for path, leaf in leaves]
  has_one_hot = any(
    isinstance(leaf, observations.OneHotArray) or _categories(leaf)
    for _, leaf in leaves
  )
  bias = [] if has_one_hot else [np.ones(1)]
  if not tree.is_nested(spec) and has_one_hot:
    return encoders[0][1]

  def features(observation: Any) -> np.ndarray:
    encoded = [
      encode(observations.part(observation, path)) for path, encode in encoders
    ]
    return np.concatenate(encoded + bias)

  return features


def _categories(spec: specs.Array) -> list[range]:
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


def _encoder(path: Sequence[Any], spec: Any) -> Callable[[Any], np.ndarray]:
  name = 'observation' + ''.join(f'[{key!r}]' for key in path)
  if not isinstance(spec, specs.Array) or not np.can_cast(
    spec.dtype, np.float64, 'same_kind'
  ):
    raise errors.InputError(
      f'The spec of {name} is not a real-valued array: {spec!r}. Pass '
      '`features` to turn it into a vector.'
    )
  categories, shape = _categories(spec), spec.shape
  size = sum(c.stop - c.start for c in categories) or math.prod(shape)
  observations.check_size(size)

  def flatten(value: Any) -> np.ndarray:
    value = np.asarray(value)
    if value.shape != shape:
      raise errors.InputError(
        f'The {name} has shape {value.shape}, but its spec says {shape}.'
      )
    return value.ravel()

  def one_hot(value: Any) -> np.ndarray:
    vector, start = np.zeros(size, np.float32), 0
    for entry, values in zip(flatten(value).tolist(), categories, strict=True):
      if entry not in values:
        raise errors.InputError(
          f'The {name} is {entry}, but its spec says {values[0]} to '
          f'{values[-1]}.'
        )
      vector[start + int(entry) - values[0]] = 1
      start += len(values)
    return vector

  return one_hot if categories else flatten
