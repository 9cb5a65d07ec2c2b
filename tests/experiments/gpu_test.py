"""A GPU's batch of runs gives the CPU's numbers."""

import jax
import loky
import numpy as np
import pytest

from acme_synthdyna import experiments
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.drivers import driving
from tests import support

pytestmark = pytest.mark.skipif(
  jax.default_backend() != 'gpu', reason='JAX has no GPU.'
)

HALLWAY = experiments.Setup('hallway', episodes=320)
# Rounding can flip a greedy choice, so these runs are short.
STEERABLE = experiments.Setup('steerable_hallway', episodes=30)
CAR = experiments.Setup('gymnax:MountainCar-v0', 3, features='tiles:4x8')
BREAKOUT = experiments.Setup('gymnax:Breakout-MinAtar', episodes=15)


@pytest.mark.parametrize(
  ('name', 'setup', 'settings'),
  [
    *((name, HALLWAY, {}) for name in support.PREDICTORS),
    *((name, STEERABLE, {}) for name in support.CONTROLLERS),
    ('replay_dyna', CAR, {}),
    ('replay_dyna', BREAKOUT, {'torso': 'conv'}),
  ],
)
def test_the_scores_agree(name, setup, settings):
  runs = comparisons.make_runs(setup, experiments.Entry(name), settings, [2, 3])
  with loky.ProcessPoolExecutor(1, env={'JAX_PLATFORMS': 'cpu'}) as cpu:
    alone = cpu.submit(driving.drive, runs[1:])
    together = driving.drive(runs)[1].score
    expected = alone.result()[0].score
  assert expected.std() > 0
  np.testing.assert_allclose(together, expected, rtol=0.01, atol=2e-4)
