"""JAX's global settings change no result, and its checks pass."""

import jax
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import experiments
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.drivers import driving
from tests import support

SMALL = {
  'hidden_units': 4,
  'memory_capacity': 50,
  'window': 3,
  'train_period': 5,
}


@pytest.mark.parametrize('name', ['synthdyna', 'gradient_dyna_mlp'])
def test_a_seeds_network_does_not_depend_on_random_settings(name):
  def first_model():
    agent = support.make(name, environments.WindyHallway(), {'hidden_units': 3})
    leaves = jax.tree_util.tree_leaves(agent.get_variables(['model']))
    return np.concatenate([x.ravel() for x in leaves]).tolist()

  with jax.default_prng_impl('rbg'), jax.threefry_partitionable(False):
    unusual = first_model()
  jax.clear_caches()
  assert first_model() == unusual


@pytest.mark.slow
@pytest.mark.parametrize('name', support.PREDICTORS + support.CONTROLLERS)
@pytest.mark.parametrize('runner', ['compiled', 'acme'])
def test_a_healthy_run_passes_jaxs_strict_checks(name, runner):
  setup = experiments.Setup(episodes=30, runner=runner)
  settings = SMALL if 'synthdyna' in name else {}
  piece = comparisons.make_runs(setup, experiments.Entry(name), settings, [0])
  with jax.debug_nans(True), jax.numpy_rank_promotion('raise'):
    (result,) = driving.drive(piece)
  assert np.isfinite(result.score).all() and len(result.score) == 30
