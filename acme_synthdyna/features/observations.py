"""What a spec says about observations, beyond what `dm_env` can say."""

from collections.abc import Callable, Iterable, Mapping
import functools
from typing import Any
import weakref

from dm_env import specs
import numpy as np
from numpy import typing as npt
import tree

from acme_synthdyna import errors
from acme_synthdyna import types

Features = Callable[[Any], npt.ArrayLike]

MAX_FEATURES = 1_000_000

# A spec may be a plain tuple or dict, which has no room for an example.
_SOURCES: weakref.WeakValueDictionary = weakref.WeakValueDictionary()


class _Marked(specs.BoundedArray):
  """A spec whose class has a meaning, which `dm_env`'s pickling would drop."""

  def __reduce__(self) -> tuple:
    return type(self), super().__reduce__()[1]


class OneHotArray(_Marked):
  """The spec of a one-hot vector, which serves as features as it is."""


class Categories(_Marked):
  """The spec of an array in which each whole number names a category."""


def check_size(size: int) -> None:
  """Refuses a number of features that is past the limits."""
  if not 0 < size <= MAX_FEATURES:
    raise errors.InputError(
      f'There would be {size:,} features; the limits are 1 and '
      f'{MAX_FEATURES:,}. Pass other `features`.'
    )


def part(observation: Any, path: tuple) -> Any:
  """The part of a nested observation at a path from `tree`."""

  def child(value: Any, key: Any) -> Any:
    is_field = isinstance(key, str) and not isinstance(value, Mapping)
    return getattr(value, key) if is_field else value[key]

  try:
    return functools.reduce(child, path, observation)
  except (TypeError, LookupError, AttributeError) as error:
    raise errors.InputError(
      f'The observation {observation!r} is not nested as its spec is.'
    ) from error


def unstacked(batch: Any, spec: types.Tree) -> Iterable[Any]:
  """The observations in a list, or along the first axis of each array."""
  if isinstance(batch, list) or not tree.is_nested(spec):
    return batch
  arrays = [part(batch, path) for path, _ in tree.flatten_with_path(spec)]
  return [tree.unflatten_as(spec, x) for x in zip(*arrays, strict=True)]


def offer_example(spec: types.Tree, environment: Any) -> None:
  """Lets `example` ask `environment.first_observation()` for a real one."""
  _SOURCES[id(spec)] = environment


def example(spec: types.Tree, real: bool = True) -> Any:
  """A `real` observation if one is on offer, or else the nearest to zero."""
  if real and (environment := _SOURCES.get(id(spec))) is not None:
    return environment.first_observation()

  def leaf(spec: specs.Array) -> Any:
    value = spec.generate_value()
    if isinstance(spec, specs.BoundedArray):
      value = np.clip(np.zeros(spec.shape), spec.minimum, spec.maximum)
    return np.asarray(value, spec.dtype)[()]  # Scalars can be looked up.

  return tree.map_structure(leaf, spec)
