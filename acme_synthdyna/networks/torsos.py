"""Torsos: Haiku functions from one observation to a vector of features."""

from collections.abc import Callable
import dataclasses
import itertools
import math
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import tree

from acme_synthdyna import errors
from acme_synthdyna.features import inputs as inputs_lib
from acme_synthdyna.networks import units

Part = inputs_lib.Part

_MLP_WIDTHS, _CONV_WIDTHS = (64, 64), (128,)
_CHANNELS, _KERNEL = 16, 3
# A larger image is first cut into about this many patches a side.
_MOST_CELLS = 12
_SMALLEST_GREY_IMAGE = 16
# Inputs this much smaller than the first biases give smoother values.
_INPUT_GAIN = 0.6


def is_image(part: Part) -> bool:
  """Whether an array has rows, columns and perhaps channels."""
  if part.categories or len(part.shape) not in (2, 3):
    return False
  if len(part.shape) == 2:
    return min(part.shape) >= _SMALLEST_GREY_IMAGE
  return min(_image_shape(part)[:2]) >= _KERNEL


def suited_to(inputs: inputs_lib.Inputs) -> str:
  """The name of the built-in torso for these observations."""
  return 'conv' if any(map(is_image, inputs.parts)) else 'mlp'


def _has_channels_first(part: Part) -> bool:
  return len(part.shape) == 3 and part.shape[0] < min(part.shape[1:])


def _image_shape(part: Part) -> tuple[int, ...]:
  shape = (*part.shape, 1)[:3]
  return (*shape[1:], shape[0]) if _has_channels_first(part) else shape


def _as_image(part: Part, array: jax.Array) -> jax.Array:
  """[rows, columns, channels]."""
  array = jnp.atleast_3d(array)
  return jnp.moveaxis(array, 0, -1) if _has_channels_first(part) else array


@dataclasses.dataclass(frozen=True)
class Torso:
  """A built-in torso or the user's network, with what prepares its input.

  Attributes:
    inputs: the layout of an observation.
    network: 'mlp', 'conv' or the user's untransformed Haiku function.
    standardize: whether the user's network gets real numbers standardised.
  """

  inputs: inputs_lib.Inputs
  network: str | Callable[[Any], jax.Array]
  standardize: bool = True

  def __post_init__(self) -> None:
    if self.network == 'conv' and suited_to(self.inputs) != 'conv':
      shapes = [part.shape for part in self.inputs.parts]
      raise errors.InputError(
        f"torso='conv' needs an image, and the observation has shapes {shapes}."
      )

  def first_moments(self) -> list[units.Moments]:
    """For each part: by channel in an image, and otherwise by entry."""
    return [
      units.Moments.first(_image_shape(x)[2:] if is_image(x) else x.shape)
      for x in self.inputs.parts
    ]

  def follow(
    self, moments: list[units.Moments], vector: jax.Array
  ) -> list[units.Moments]:
    """The moments after one more observation."""
    both = zip(self.inputs.parts, self.inputs.split(vector), strict=True)
    arrays = (_as_image(part, x) if is_image(part) else x for part, x in both)
    return list(map(units.Moments.follow, moments, arrays))

  def __call__(
    self, moments: list[units.Moments], vector: jax.Array
  ) -> jax.Array:
    """Features with a mean square below 1. Call it within `hk.transform`."""
    parts = self.inputs.parts
    arrays = list(map(self._prepare, parts, moments, self.inputs.split(vector)))
    if callable(self.network):
      observation = tree.unflatten_as(self.inputs.spec, arrays)
      features = jnp.float32(self.network(observation)).ravel()
      return features * jax.lax.rsqrt(1 + jnp.square(features).mean())
    features = jnp.concatenate(list(map(self._embed, parts, arrays)))
    for width in _CONV_WIDTHS if self.network == 'conv' else _MLP_WIDTHS:
      features = _activate(hk.Linear(width, **_INITS)(features))
    return features

  def _prepare(
    self, part: Part, moments: units.Moments, array: jax.Array
  ) -> jax.Array:
    if part.categories:
      return jnp.int32(array)
    if callable(self.network):
      # It may well scale an image itself, or count on whole numbers.
      is_real = part.dtype.kind == 'f' and not is_image(part)
      return (
        moments.standardize(array) if is_real and self.standardize else array
      )
    return moments.standardize(
      _as_image(part, array) if is_image(part) else array
    )

  def _embed(self, part: Part, array: jax.Array) -> jax.Array:
    if part.categories:
      return part.encode(array)
    if self.network == 'conv' and is_image(part):
      return _convolve(_INPUT_GAIN * array)
    return _INPUT_GAIN * array.ravel()


def _weights(shape: Any, dtype: Any) -> jax.Array:
  limit = math.sqrt(3 / math.prod(shape[:-1]))
  return hk.initializers.RandomUniform(-limit, limit)(shape, dtype)


# Without biases, normalising a layer would hide how large its input is.
_INITS: Any = {
  'w_init': _weights,
  'b_init': hk.initializers.RandomUniform(-0.8, 0.8),
}


def _activate(inputs: jax.Array) -> jax.Array:
  """Layer normalisation (Ba et al., 2016) with no weights, and then ReLU."""
  centred = inputs.ravel() - inputs.mean()
  scaled = centred * jax.lax.rsqrt(jnp.square(centred).mean() + 1e-5)
  return jax.nn.relu(scaled).reshape(inputs.shape)


def _convolve(image: jax.Array) -> jax.Array:
  """Convolutions as products with patches, whose gradient is far faster."""
  for axis in 0, 1:
    if (side := math.ceil(image.shape[axis] / _MOST_CELLS)) > 1:
      image = _fold(image, axis, side)
  if image.shape[2] > _CHANNELS:
    image = _activate(hk.Linear(_CHANNELS, **_INITS)(image))
  rows, columns = (side - _KERNEL + 1 for side in image.shape[:2])
  shifts = itertools.product(range(_KERNEL), repeat=2)
  patches = [image[i : i + rows, j : j + columns] for i, j in shifts]
  layer = hk.Linear(_CHANNELS, **_INITS)
  return _activate(layer(jnp.concatenate(patches, -1))).ravel()


def _fold(image: jax.Array, axis: int, side: int) -> jax.Array:
  """Moves each run of `side` pixels along an axis into the channels."""
  image = jnp.swapaxes(image, axis, 1)
  image = jnp.pad(image, ((0, 0), (0, -image.shape[1] % side), (0, 0)))
  folded = image.reshape(len(image), -1, side * image.shape[2])
  return jnp.swapaxes(folded, axis, 1)
