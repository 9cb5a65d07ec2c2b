"""Feature functions to choose in place of the default."""

from collections.abc import Callable
from typing import Any

import haiku as hk
import jax
import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.features import observations
from acme_synthdyna.runtime import streams


def tile_coding(
  low: npt.ArrayLike, high: npt.ArrayLike, tilings: int = 4, tiles: int = 8
) -> observations.Features:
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
  observations.check_size(tilings * cells)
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
) -> observations.Features:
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
    with streams.fixed_key_settings():
      params = encoder.init(streams.key(seed), observations.example(spec))
  apply = jax.jit(encoder.apply)
  return lambda observation: apply(params, observation)
