"""Features: functions from one observation to a vector of fixed length."""

from collections.abc import Callable, Sequence
import math
from typing import Any

from dm_env import specs
import haiku as hk
import jax
import numpy as np
from numpy import typing as npt
import tree

from acme_synthdyna import errors
from acme_synthdyna import types

Features = Callable[[Any], npt.ArrayLike]

MAX_FEATURES = 1_000_000
# A bounded integer with more values than this is a quantity, not a category.
_MAX_CATEGORIES = 1_000


class OneHotArray(specs.BoundedArray):
  """The spec of a one-hot vector, which serves as features as it is."""


def from_spec(spec: types.Tree) -> Features:
  """The default features for observations that follow `spec`.

  Discrete values become one-hot vectors, other arrays are flattened, and the
  parts of a nested observation are joined. Where no part is one-hot, a constant
  1 is appended so that a value need not be zero at the origin.

  Args:
    spec: an observation spec, possibly nested in dicts and tuples.

  Returns:
    The feature function.
  """
  leaves = tree.flatten_with_path(spec)
  encoders = [_encoder(path, leaf) for path, leaf in leaves]
  has_one_hot = any(
    isinstance(leaf, OneHotArray) or _categories(leaf) for _, leaf in leaves
  )
  bias = [] if has_one_hot else [np.ones(1)]
  if not tree.is_nested(spec) and has_one_hot:
    return encoders[0]

  def features(observation: Any) -> np.ndarray:
    try:
      parts = tree.flatten_up_to(spec, observation, check_types=False)
    except (TypeError, ValueError, KeyError) as error:
      raise errors.InputError(
        f'The observation {observation!r} is not nested as its spec is.'
      ) from error
    encoded = [encode(x) for encode, x in zip(encoders, parts, strict=True)]
    return np.concatenate(encoded + bias)

  return features


def _categories(spec: specs.Array) -> range:
  """The values of a categorical spec; empty for any other."""
  if isinstance(spec, specs.DiscreteArray):
    return range(spec.num_values)
  if spec.shape == () and spec.dtype == bool:
    return range(2)
  values = types.whole_numbers(spec)
  return values if values.stop - values.start <= _MAX_CATEGORIES else range(0)


def _encoder(path: Sequence[Any], spec: Any) -> Callable[[Any], np.ndarray]:
  name = 'observation' + ''.join(f'[{key!r}]' for key in path)
  if not isinstance(spec, specs.Array) or not np.can_cast(
    spec.dtype, np.float64, 'same_kind'
  ):
    raise errors.InputError(
      f'The spec of {name} is not a real-valued array: {spec!r}. Pass '
      '`features` to turn it into a vector.'
    )
  categories = _categories(spec)
  _check_size(len(categories) or math.prod(spec.shape))
  shape = spec.shape

  def flatten(value: Any) -> np.ndarray:
    value = np.asarray(value)
    if value.shape != shape:
      raise errors.InputError(
        f'The {name} has shape {value.shape}, but its spec says {shape}.'
      )
    return value.ravel()

  def one_hot(value: Any) -> np.ndarray:
    category = flatten(value).item()
    if category not in categories:
      raise errors.InputError(
        f'The {name} is {category}, but its spec says {categories[0]} to '
        f'{categories[-1]}.'
      )
    vector = np.zeros(len(categories), np.float32)
    vector[int(category) - categories[0]] = 1
    return vector

  return one_hot if categories else flatten


def _check_size(size: int) -> None:
  if not 0 < size <= MAX_FEATURES:
    raise errors.InputError(
      f'There would be {size:,} features; the limits are 1 and '
      f'{MAX_FEATURES:,}. Pass other `features`.'
    )


def _example(spec: types.Tree) -> Any:
  """An observation within `spec`, as near to zero as its bounds allow."""

  def leaf(spec: specs.Array) -> np.ndarray:
    if not isinstance(spec, specs.BoundedArray):
      return spec.generate_value()
    value = np.clip(np.zeros(spec.shape), spec.minimum, spec.maximum)
    return np.asarray(value, spec.dtype)

  return tree.map_structure(leaf, spec)


class Checked:
  """Runs a feature function, and returns a checked float32 copy of its result.

  Attributes:
    size: the number of features, found from one observation made from the spec.
  """

  def __init__(self, spec: types.Tree, features: Features | None = None):
    self._features = from_spec(spec) if features is None else features
    with np.errstate(all='ignore'):  # Only the example's size is used.
      self.size = int(np.size(self._features(_example(spec))))
    _check_size(self.size)

  def __call__(self, observation: Any) -> np.ndarray:
    vector = np.array(self._features(observation), np.float32).ravel()
    if len(vector) != self.size:
      raise errors.InputError(
        f'The number of features changed from {self.size} to {len(vector)}.'
      )
    if not math.isfinite(vector.dot(vector)):
      raise errors.InputError(
        'The observation or its features hold NaN, infinity or a number too '
        f'large for float32: {observation!r}.'
      )
    return vector


def tile_coding(
  low: npt.ArrayLike, high: npt.ArrayLike, tilings: int = 4, tiles: int = 8
) -> Features:
  """Offset grids over a box, with one active feature in each grid.

  Args:
    low: the box's lower corner. Observations outside the box are clipped to it.
    high: its upper corner.
    tilings: the number of grids.
    tiles: the number of tiles along each dimension of a grid.

  Returns:
    A function to `tilings * tiles ** dimensions` binary features.
  """
  lower, upper = np.ravel(low).astype(float), np.ravel(high).astype(float)
  extent = upper - lower
  if not np.all((extent > 0) & (extent < 1e30)) or min(tilings, tiles) < 1:
    raise errors.InputError(
      'Tile coding needs finite bounds with low < high, and at least one '
      f'tiling and tile; got {lower}, {upper}, {tilings} and {tiles}.'
    )
  cells = tiles ** len(lower)
  _check_size(tilings * cells)
  # Shifting dimension i by 2i + 1 units keeps the grids off the diagonal.
  shifts = np.outer(range(tilings), range(1, 2 * len(lower), 2)) % tilings
  offsets = shifts / tilings
  density = (tiles - 1 + 1 / tilings) / extent
  strides = tiles ** np.arange(len(lower))
  starts = cells * np.arange(tilings)

  def features(observation: Any) -> np.ndarray:
    point = np.ravel(observation)
    if point.shape != lower.shape or not np.isfinite(point).all():
      raise errors.InputError(
        f'Tile coding needs {len(lower)} finite numbers, not {observation!r}.'
      )
    position = (point.clip(lower, upper) - lower) * density + offsets
    vector = np.zeros(tilings * cells, np.float32)
    vector[starts + np.minimum(position.astype(int), tiles - 1) @ strides] = 1
    return vector

  return features


def haiku_encoder(
  network: Callable[[Any], jax.Array],
  spec: types.Tree,
  *,
  params: hk.Params | None = None,
  seed: int = 0,
) -> Features:
  """A fixed Haiku network as features.

  Args:
    network: an untransformed Haiku function of one unbatched observation.
    spec: the observation spec.
    params: trained parameters; drawn from `seed` if absent.
    seed: seeds the parameters.

  Returns:
    The feature function.
  """
  encoder: Any = hk.without_apply_rng(hk.transform(network))
  if params is None:
    params = encoder.init(jax.random.PRNGKey(seed), _example(spec))
  apply = jax.jit(encoder.apply)
  return lambda observation: apply(params, observation)
