"""Running means and variances, which free a network of its inputs' units."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from acme_synthdyna import types

# A reading counts as at most this many standard deviations out.
_FURTHEST = 10.0
# Over the first readings only the latest quarter count, in case one was odd.
# After that all do, so that a network's inputs come to rest.
_WINDOWS, _FIRST_READINGS = 4, 1_000


class Moments(NamedTuple):
  """The mean and variance of each entry, and how many readings they are of."""

  mean: jax.Array
  variance: jax.Array
  readings: jax.Array

  @classmethod
  def first(cls, shape: tuple[int, ...] = ()) -> 'Moments':
    zeros = jnp.zeros(shape, jnp.float32)
    return cls(zeros, zeros, jnp.float32(0))

  @property
  def unit(self) -> jax.Array:
    return jnp.where(self.variance > 0, jnp.sqrt(self.variance), 1)

  def follow(self, reading: jax.Array) -> 'Moments':
    """After a reading, whose further leading axes, if any, are pooled."""
    gaps = reading.reshape(-1, *self.mean.shape) - self.mean[None]
    gap, square = gaps.mean(0), jnp.square(gaps).mean(0)
    rate, kept = self._rate, self._kept(square)
    gap, square = gap * jnp.sqrt(kept), square * kept
    variance = (1 - rate) * self.variance + rate * (square - rate * gap**2)
    return Moments(
      self.mean + rate * gap, jnp.maximum(variance, 0), self.readings + 1
    )

  def follow_size(self, reading: types.Scalar) -> 'Moments':
    """After a reading, about a mean of 0. A reading of 0 says nothing."""
    square, counts = jnp.square(reading), reading != 0
    change = square * self._kept(square) - self.variance
    variance = self.variance + counts * self._rate * change
    return Moments(self.mean, variance, self.readings + counts)

  def standardize(self, reading: jax.Array) -> jax.Array:
    """A reading in standard deviations from the mean."""
    mean, variance = (
      jax.lax.broadcast_to_rank(x, reading.ndim) for x in self[:2]
    )
    scores = (reading - mean) * jax.lax.rsqrt(variance + 1e-36)
    return jnp.clip(scores, -_FURTHEST, _FURTHEST)

  @property
  def _rate(self) -> jax.Array:
    early = jnp.minimum(self.readings, _FIRST_READINGS)
    return 1 / (1 + early / _WINDOWS + self.readings - early)

  def _kept(self, square: jax.Array) -> jax.Array:
    """The share of a squared gap that counts."""
    most = _FURTHEST**2 * self.variance
    return jnp.where((most > 0) & (square > most), most / square, 1)
