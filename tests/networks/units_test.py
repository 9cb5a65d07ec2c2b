import jax
import numpy as np
import pytest

from acme_synthdyna.networks import units


def moments_of(readings, shape=(), follow=units.Moments.follow):
  def step(moments, reading):
    return follow(moments, reading), None

  return jax.lax.scan(step, units.Moments.first(shape), np.float32(readings))[0]


def test_channels_are_pooled_over_an_image():
  mean, spread = np.array([-5, 1e4, 0]), np.array([2, 300, 1e-6])
  readings = np.random.default_rng(0).normal(mean, spread, (2_000, 4, 4, 3))
  moments = moments_of(readings, (3,))
  np.testing.assert_allclose(moments.unit, spread, rtol=0.03)
  np.testing.assert_allclose((moments.mean - mean) / spread, 0, atol=0.05)


@pytest.mark.parametrize('when', [0, 1, 30, 4_000])
def test_an_odd_reading_is_outlived(when):
  readings = np.random.default_rng(0).normal(3, 2, 5_000)
  readings[when] = 1e5
  assert moments_of(readings).unit == pytest.approx(2, rel=0.15)


def test_the_size_of_sparse_rewards_ignores_their_zeros():
  readings = np.resize([0, 0, -7, 0, 7], 100)
  assert moments_of(
    readings, follow=units.Moments.follow_size
  ).unit == pytest.approx(7)
