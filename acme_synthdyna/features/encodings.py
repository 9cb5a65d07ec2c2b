"""Feature functions to choose in place of the default."""

from collections.abc import Callable, Iterable
import itertools
import math
from typing import Any

import haiku as hk
import jax
import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.features import observations
from acme_synthdyna.runtime import streams

_MARGIN = 0.1  # A later policy may go further than the one that was watched.
_MOST_WAVES = 4_096


def bounds_of(seen: Iterable[npt.ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
  """The corners of a box around some observations, with a tenth to spare."""
  points = np.array([np.ravel(x) for x in seen], float)
  if not (points.size and np.isfinite(points).all()):
    raise errors.InputError('Bounds need some observations, all finite.')
  low, high = points.min(0), points.max(0)
  margin = np.where(high > low, _MARGIN * (high - low), 1)
  return low - margin, high + margin


class Box:
  """Maps observations to the unit cube, clipping those that lie outside."""

  def __init__(self, name: str, low: npt.ArrayLike, high: npt.ArrayLike):
    self._name = name
    self.low, self.high = (np.ravel(x).astype(float) for x in (low, high))
    self.extent = self.high - self.low
    if not np.all((self.extent > 0) & (self.extent < 1e30)):
      raise errors.InputError(
        f'{name} needs finite bounds with low < high, not {self.low} and '
        f'{self.high}. features.bounds_of finds them from observations.'
      )

  def offset(self, observation: Any) -> np.ndarray:
    """How far an observation is from the lower corner."""
    point = np.ravel(observation)
    if point.shape != self.low.shape or not np.isfinite(point).all():
      raise errors.InputError(
        f'{self._name} needs {len(self.low)} finite numbers, not '
        f'{observation!r}.'
      )
    return point.clip(self.low, self.high) - self.low

  def __call__(self, observation: Any) -> np.ndarray:
    return self.offset(observation) / self.extent


def fourier(
  low: npt.ArrayLike, high: npt.ArrayLike, order: int = 3
) -> observations.Features:
  """The Fourier basis over a box (Konidaris, Osentoski and Thomas, 2011).

  Args:
    low: the box's lower corner. Observations outside the box are clipped to it.
    high: its upper corner.
    order: the most half waves along a dimension.

  Returns:
    A function to `(order + 1) ** dimensions` cosines. Where that is over 4,096,
    it keeps those that vary along two dimensions at most.
  """
  box = Box('The Fourier basis', low, high)
  if order < 1:
    raise errors.InputError(f'The order must be at least 1, not {order}.')
  count = len(box.low)
  most = count if (order + 1) ** count <= _MOST_WAVES else 2
  observations.check_size(
    sum(math.comb(count, k) * order**k for k in range(most + 1))
  )
  # Each wave lists its dimensions and frequencies, padded with zeros.
  axes, frequencies = np.array(
    [
      [(*along, *[0] * (most - k)), (*waves, *[0] * (most - k))]
      for k in range(most + 1)
      for along in itertools.combinations(range(count), k)
      for waves in itertools.product(range(1, order + 1), repeat=k)
    ]
  ).transpose(1, 0, 2)
  return lambda x: np.cos(np.pi * (frequencies * box(x)[axes]).sum(1))


def random_fourier(
  low: npt.ArrayLike,
  high: npt.ArrayLike,
  size: int = 256,
  width: float = 0.2,
  seed: int = 0,
) -> observations.Features:
  """Random features whose products are a Gaussian's (Rahimi and Recht, 2007).

  Args:
    low: the lower corner of a box. Observations outside it are clipped to it.
    high: its upper corner.
    size: how many features there are.
    width: the Gaussian's standard deviation, as a share of the box's diagonal.
    seed: seeds the draw.

  Returns:
    A function to `size` cosines.
  """
  box = Box('Random features', low, high)
  observations.check_size(size)
  if not width > 0:
    raise errors.InputError(f'The width must be above 0, not {width}.')
  random, count = np.random.RandomState(seed), len(box.low)
  waves = random.standard_normal((size, count)) / (width * count**0.5)
  phases = random.uniform(0, 2 * np.pi, size)
  return lambda x: (2 / size) ** 0.5 * np.cos(waves @ box(x) + phases)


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
