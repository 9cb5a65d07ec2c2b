"""The two drivers, and the ways of grouping runs, give the same numbers."""

import dataclasses

import hypothesis
from hypothesis import strategies
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import experiments
from acme_synthdyna.environments import exact
from acme_synthdyna.environments.catalogue import random_tasks
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments.drivers import driving
from tests import support


def runs(name, setup, settings=None, seeds=(2,)):
  return comparisons.make_runs(
    setup, experiments.Entry(name), settings or {}, seeds
  )


def scores(*args):
  return driving.drive(runs(*args))[0].score


@pytest.mark.parametrize(
  'name',
  [
    'td',
    'stable_experience_dyna',
    'gradient_dyna',
    'synthdyna',
    pytest.param('contextual_synthdyna', marks=pytest.mark.slow),
  ],
)
def test_the_compiled_runner_matches_a_users_acme_loop(name):
  env, log = environments.WindyHallway(seed=2), support.Rows()
  agent = support.make(name, env, seed=2, logger=log, true_value=env.true_value)
  support.train(env, agent, num_episodes=320).close()
  compiled = scores(name, experiments.Setup(episodes=320))
  np.testing.assert_allclose(compiled, log.column('value_error'), atol=2e-4)


@pytest.mark.parametrize(
  ('name', 'setup'),
  [
    ('q_learning', experiments.Setup('steerable_hallway', episodes=80)),
    ('replay_dyna_q', experiments.Setup('steerable_hallway', episodes=30)),
    ('tdrc', experiments.Setup('baird', steps=950)),
    (
      'td',
      experiments.Setup('three_regime_hallway', episodes=1_200, metric='mspbe'),
    ),
  ],
)
def test_the_runners_agree(name, setup):
  in_acme = scores(name, dataclasses.replace(setup, runner='acme'))
  np.testing.assert_allclose(scores(name, setup), in_acme, atol=1e-4)


@pytest.mark.slow
def test_the_runners_agree_on_what_gradient_dyna_plans_in_control():
  setup = experiments.Setup('steerable_hallway', episodes=60)
  compiled_, in_acme, unplanned = (
    scores(
      'gradient_dyna_control',
      dataclasses.replace(setup, runner=runner),
      settings,
    )
    for runner, settings in (
      ('compiled', {'warm_up': 20}),
      ('acme', {'warm_up': 20}),
      ('compiled', {'warm_up': 10_000}),
    )
  )
  assert compiled_.tolist() == in_acme.tolist() != unplanned.tolist()


TASKS = strategies.builds(
  random_tasks.stationary,
  strategies.integers(0, 999),
  off_policy=strategies.booleans(),
)
AGENTS = strategies.sampled_from(['td_lambda', 'replay_dyna'])


@hypothesis.given(
  TASKS,
  AGENTS,
  strategies.floats(0, 0.2),
  strategies.floats(0, 0.99),
  strategies.integers(1, 30),
)
def test_the_runners_agree_on_any_task(task, name, step_size, discount, limit):
  settings = {'step_size': step_size, 'discount': discount}
  first, second = (
    scores(
      name,
      experiments.Setup(
        'any', steps=300, runner=runner, episode_limit=limit, task=task
      ),
      settings,
    )
    for runner in ('compiled', 'acme')
  )
  np.testing.assert_allclose(first, second, rtol=1e-3, atol=1e-5)


@hypothesis.given(TASKS, AGENTS, strategies.integers(1, 700))
def test_save_and_restore_changes_nothing(task, name, moment):
  def build(seed):
    env = task.make_environment(seed)
    return env, support.make(
      name, env, seed=seed, target_policy=task.target_policy
    )

  (env, agent), (other_env, other) = build(0), build(1)
  timestep = support.step(env, agent, None, moment)
  other.restore(agent.save())
  other_env.restore(env.save())
  support.step(env, agent, timestep, 50)
  support.step(other_env, other, timestep, 50)
  assert (support.weights(agent) == support.weights(other)).all()


@hypothesis.given(TASKS, AGENTS, strategies.floats(0.3, 0.9))
def test_values_approach_the_exact_ones(task, name, discount):
  error = scores(
    name, experiments.Setup('any', task=task), {'discount': discount}
  )
  values = exact.values(task.mdp, discount, task.tables.target)
  # The best constant would be left with the whole spread.
  assert error[-100:].mean() < 0.5 * support.spread(task, values)


@pytest.mark.parametrize('runner', ['compiled', 'acme'])
def test_a_run_does_not_depend_on_those_beside_it(runner, short_hallway):
  """Compiled, this is a GPU's batch; in Acme, a shared recording."""
  setup = dataclasses.replace(short_hallway, runner=runner)
  piece = [
    *runs(
      'replay_dyna',
      setup,
      {'step_size': 0.1},
      [3] if runner == 'acme' else [0, 3],
    ),
    *runs('replay_dyna', setup, {'step_size': 0.3, 'discount': 0.5}, [3]),
  ]
  for run, together in zip(piece, driving.drive(piece), strict=True):
    np.testing.assert_allclose(
      together.score, driving.drive([run])[0].score, atol=1e-6
    )


@pytest.mark.parametrize('runner', ['compiled', 'acme'])
def test_a_step_budget_finishes_its_episode(runner):
  (result,) = driving.drive(
    runs('td', experiments.Setup(steps=7, runner=runner))
  )
  assert result.episode_length.tolist() == [5, 5]


@pytest.mark.parametrize('runner', ['compiled', 'acme'])
@pytest.mark.parametrize('name', ['td', 'q_learning'])
def test_a_diverged_run_ends_in_nan(runner, name):
  curve = scores(name, experiments.Setup(runner=runner), {'step_size': 50})
  assert (
    np.isnan(curve[-1]) and np.isfinite(curve[:-1]).all() and len(curve) < 300
  )


@pytest.mark.parametrize('runner', ['compiled', 'acme'])
def test_a_stopped_run_resumes_exactly(runner, tmp_path):
  piece = runs(
    'tdrc',
    experiments.Setup('baird', runner=runner, episode_limit=77),
    {'step_size': 0.005},
  )
  path, shares = tmp_path / 'progress.npz', []
  assert driving.drive(piece, path, lambda news: not news[0].share) is None
  (resumed,) = driving.drive(
    piece, path, lambda news: shares.append(news[0].share) or True
  )
  assert shares[0] > 0
  assert (resumed.score == driving.drive(piece)[0].score).all()


@pytest.mark.parametrize(
  ('metric', 'expected'),
  [
    ('start_value', 0.5),
    ('lstd_distance', 0.7),
    ('lstd_loss', 0.875**2),
    ('mspbe', 0.875**2 / 2.5),
    ('rmse', 1.625**0.5),
    ('mb_mspbe', 1.25**2 / 2.5),  # The model is still all zeros.
  ],
)
def test_metrics_by_hand(metric, expected):
  """In `two_states` a = 1.25, b = 1.5, c = 2.5, and both true values are 2."""
  task = dataclasses.replace(
    environments.load_task('two_states'), initial_weights=[0.5]
  )
  setup = experiments.Setup('two', episodes=1, metric=metric, task=task)
  curve = scores('gradient_dyna', setup, {'step_size': 0, 'model_step_size': 0})
  assert curve.item() == pytest.approx(expected, rel=1e-5)


def test_a_sampled_lstd_system_nears_the_exact_one():
  task = environments.load_task('two_states')
  hidden = dataclasses.replace(task, environment=task.make_environment)
  for sampled, known in zip(
    metrics.linear_system(hidden, 0.5),
    metrics.linear_system(task, 0.5),
    strict=True,
  ):
    np.testing.assert_allclose(sampled, known, rtol=0.02)
