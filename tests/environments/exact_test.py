import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna.environments import exact
from acme_synthdyna.environments import finite

HALLWAY = np.array(
  [
    [0.22553, 0.27338, 0.30375, 0.45, 0.5],
    [0.22553, 0.22781, 0.30375, 0.225, 0.5],
    [0.20503, 0.22781, 0.2025, 0.225, 0],
  ]
)


def test_hallway_values_in_both_regimes():
  first, second = exact.values(environments.WindyHallway().mdp, 0.9)
  np.testing.assert_allclose(first.reshape(5, 3).T, HALLWAY, atol=1e-5)
  np.testing.assert_allclose(second.reshape(5, 3).T, -HALLWAY[::-1], atol=1e-5)


def test_values_match_monte_carlo_returns():
  env = environments.WindyHallway(seed=1, rows=4, columns=4, wind=0.2)
  random, residuals = np.random.default_rng(0), {}
  for _ in range(12_000):
    timestep, visits = env.reset(), []
    while not timestep.last():
      visits.append(
        ((env.regime, env.state), env.true_value(timestep.observation))
      )
      timestep = env.step(random.integers(2))
    for age, (place, value) in enumerate(reversed(visits)):
      residuals.setdefault(place, []).append(0.9**age * timestep.reward - value)
  assert len(residuals) == 12
  for samples in residuals.values():
    assert (
      abs(np.mean(samples)) <= 4 * np.std(samples) / len(samples) ** 0.5 + 1e-6
    )


def test_periodic_switches():
  regimes = finite.regimes(environments.WindyHallway().mdp, 0, 900)
  assert regimes.tolist() == [0] * 300 + [1] * 300 + [0] * 300


def test_random_switches_reach_every_other_regime_at_their_rate():
  env = environments.WindyHallway(
    regimes=[{0: 1}, {1: 1}, {2: 1}], switch_period=10, random_switches=True
  )
  jumps = np.diff(finite.regimes(env.mdp, 0, 20_000)) % 3
  np.testing.assert_allclose(
    np.bincount(jumps) / 20_000, [0.9, 0.05, 0.05], atol=0.006
  )


def test_random_walk():
  values = exact.values(environments.load_task('random_walk').mdp, 1.0)
  np.testing.assert_allclose(values[0], np.arange(1, 6) / 6)


def test_boyan():
  task = environments.load_task('boyan')
  np.testing.assert_allclose(
    exact.values(task.mdp, 1.0)[0], -2 * np.arange(1, 13)
  )
  system = exact.linear_system(task.mdp, 1.0, task.tables.features[:-1])
  np.testing.assert_allclose(system.solution()[0], [-24, -16, -8, 0], atol=1e-5)


def test_baird_starts_at_its_known_error():
  task = environments.load_task('baird')
  values = task.tables.features[:-1] @ task.initial_weights
  assert np.sqrt(np.mean(values**2)) == pytest.approx(5.3184, abs=1e-4)


def test_two_states_by_hand():
  task = environments.load_task('two_states')
  arguments = task.mdp, 0.5, task.tables.features[:-1], *task.tables[1:]
  # TD: 1.5 / 1.25. The linear model has slopes 0.6 and 1.2: 0.3 / 1.15.
  assert exact.linear_system(*arguments).solution().item() == pytest.approx(1.2)
  assert exact.linear_model_solution(*arguments).item() == pytest.approx(
    0.3 / 1.15
  )


def test_on_policy_the_linear_model_gives_the_lstd_solution():
  """Sutton, Szepesvari, Geramifard and Bowling (2008), theorem 3.3."""
  task = environments.load_task('four_rooms')
  features, uniform = (
    task.tables.features[:-1].astype(float),
    task.tables.behaviour,
  )
  np.testing.assert_allclose(
    features
    @ exact.linear_model_solution(task.mdp, 0.9, features, uniform, uniform)[0],
    features @ exact.linear_system(task.mdp, 0.9, features).solution()[0],
    atol=1e-7,
  )


def test_best_return_in_the_steerable_hallway():
  mdp = environments.SteerableHallway().mdp
  np.testing.assert_allclose(
    exact.optimal_values(mdp, 1.0, 0.1) @ mdp.start, 0.830, atol=5e-4
  )


def test_a_continuing_task_needs_a_discount():
  with pytest.raises(errors.InputError, match='discount below 1'):
    exact.values(environments.load_task('baird').mdp, 1.0)


@pytest.mark.parametrize(
  'settings',
  [
    {'wind': 2},
    {'rows': 0},
    {'regimes': [{5: 1}]},
    {'switch_period': 0},
    {'seed': -1},
  ],
)
def test_hallway_refuses_bad_settings(settings):
  with pytest.raises(errors.InputError, match=next(iter(settings))):
    environments.WindyHallway(**settings)
