import jax
import jax.numpy as jnp
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import experiments
from acme_synthdyna import types
from acme_synthdyna.agents import td
from acme_synthdyna.agents.gradient_dyna import planners
from acme_synthdyna.planning import loop
from acme_synthdyna.planning import search_control
from acme_synthdyna.planning import value_updates
from tests import support

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(5, 3)) / 2
MOVES, REWARDS = RANDOM.dirichlet(np.ones(5), 5), RANDOM.normal(size=(5, 5))
EXPECTED = types.Transition(
  *map(
    jnp.float32,
    (FEATURES, (MOVES * REWARDS).sum(1), np.ones(5), MOVES @ FEATURES),
  )
)
WEIGHTS = jnp.float32(RANDOM.normal(size=3))
COVARIANCE = FEATURES.T @ FEATURES / 5


def mean_update(planner, weights, auxiliary, step_size, auxiliary_step_size):
  """The expected planning step, from states drawn uniformly."""
  updated = jax.vmap(
    lambda *t: planners.named(planner).update(
      weights,
      auxiliary,
      types.Transition(*t),
      0.8,
      step_size,
      auxiliary_step_size,
    )
  )(*EXPECTED[:4])
  return jax.tree_util.tree_map(lambda x: x.mean(0), updated)


def settle(planner, step_size, weights=WEIGHTS):
  start = weights, planners.named(planner).init(weights)
  return jax.lax.fori_loop(
    0, 20_000, lambda _, c: mean_update(planner, *c, step_size, 0.5), start
  )


def test_an_expectation_model_loses_nothing_to_a_distribution_model():
  by_distribution = sum(
    MOVES[s, to]
    / 5
    * value_updates.td(
      WEIGHTS,
      types.Transition(FEATURES[s], REWARDS[s, to], 1.0, FEATURES[to]),
      0.8,
      0.5,
    )
    for s, to in np.ndindex(5, 5)
  )
  np.testing.assert_allclose(
    mean_update('td', WEIGHTS, (), 0.5, 0)[0], by_distribution, atol=1e-5
  )


@pytest.mark.parametrize('planner', ['matrix', 'vector'])
def test_the_expected_update_is_the_gradient_of_mb_mspbe(planner):
  def half_objective(w):
    residual = (
      (EXPECTED.reward + 0.8 * EXPECTED.next_features @ w - FEATURES @ w)
      @ FEATURES
      / 5
    )
    return residual @ np.linalg.inv(COVARIANCE) @ residual / 2

  _, auxiliary = settle(planner, 0.0)
  stepped, _ = mean_update(planner, WEIGHTS, auxiliary, 1.0, 0.0)
  np.testing.assert_allclose(
    WEIGHTS - stepped, jax.grad(half_objective)(WEIGHTS), atol=1e-4
  )


@pytest.mark.parametrize('planner', ['matrix', 'vector'])
def test_both_gradient_planners_reach_the_lstd_solution(planner):
  a = FEATURES.T @ (FEATURES - 0.8 * MOVES @ FEATURES)
  solution = np.linalg.solve(a, FEATURES.T @ EXPECTED.reward)
  np.testing.assert_allclose(settle(planner, 0.2)[0], solution, atol=1e-3)


def test_a_users_search_control_decides_where_planning_happens():
  class OnlyTheEnd:
    def init(self):
      return ()

    def observe(self, state, start, draw):
      return state

    def sample(self, state, draw):
      return search_control.Start(jnp.eye(15)[12], jnp.full(2, 0.5))

  env = environments.WindyHallway()
  agent = support.make('linear_dyna', env, search_control=OnlyTheEnd())
  weights = support.weights(support.train(env, agent, num_episodes=200))
  assert np.flatnonzero(weights).tolist() == [12]


@pytest.mark.slow
def test_baird(tmp_path):
  agents = [
    'td',
    'linear_dyna',
    'linear_dyna_mlp',
    'gradient_dyna',
    'gradient_dyna_mlp',
  ]
  runs = experiments.run(agents, 'baird', tmp_path, seeds=range(3))
  sound = runs['agent'].str.startswith('gradient')
  assert (runs[~sound]['status'] == 'diverged').all()
  assert (runs[sound]['final'] <= 2.1).all()


def test_expected_tdc_plateaus_on_baird_where_the_textbook_says():
  task = environments.load_task('baird')
  features = jnp.array(task.tables.features[:-1])
  config = td.TDRCConfig(step_size=0.005, auxiliary_ratio=10, regularization=0)
  tdc = td.TDRC.algorithm_type(config, types.Problem(8, 2))

  def sweep(_, state):
    def update(x):  # The ratios average 1, and only the solid action counts.
      step = types.Transition(x, 0.0, 1.0, features[6])
      return tdc.update(state, step, None)[:2]

    weights, correction = (x.mean(0) for x in jax.vmap(update)(features))
    return state._replace(weights=weights, memory=correction)

  start = loop.init(tdc, 0, np.array(task.initial_weights))
  values = features @ jax.lax.fori_loop(0, 1_000, sweep, start).weights
  assert np.sqrt(np.mean(values**2)) == pytest.approx(1.9355, abs=1e-3)
