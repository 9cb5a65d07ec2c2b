"""Default settings learn the right values, on tasks not used to tune them."""

import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import experiments
from acme_synthdyna.environments import exact
from acme_synthdyna.environments.catalogue import random_tasks
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.drivers import compiled
from tests import support

pytestmark = pytest.mark.slow


@pytest.mark.parametrize('name', support.PREDICTORS)
def test_time_limits_terminations_and_scales(name):
  for settings, value in [
    ({}, 10),
    ({'length': 1, 'terminates': True}, 1),
    ({'reward': 5_000.0}, 50_000),
    ({'observation': 300.0}, 10),
    ({'reward': 1e-3, 'observation': 0.0}, 0.01),
  ]:
    env = support.Loop(**settings)
    agent = support.train(env, support.make(name, env), num_steps=5_120)
    assert agent.value(env.observation) == pytest.approx(value, rel=0.05), (
      settings
    )


@pytest.mark.parametrize('name', support.PREDICTORS)
def test_random_tasks_on_and_off_policy(name, tmp_path):
  shares = []
  for seed in range(10, 14):
    task = random_tasks.stationary(seed, off_policy=seed % 2)
    runs = experiments.run(
      name, experiments.Setup(str(seed), task=task), tmp_path, seeds=[seed]
    )
    values = exact.values(task.mdp, 0.9, task.tables.target)
    error = runs['final'].item()
    assert error**0.5 < 0.1 * np.sqrt(np.mean(values**2))
    shares.append(error / support.spread(task, values))
  assert max(shares) < 0.5


@pytest.mark.parametrize('name', support.CONTROLLERS)
def test_control_nears_the_best_policy(name):
  shares = []
  for seed in range(5):
    task = random_tasks.stationary(seed, num_actions=3)
    setup, mdp = experiments.Setup('random', task=task), task.mdp
    (run,) = comparisons.make_runs(setup, experiments.Entry(name), {}, [seed])
    driver = compiled.CompiledDriver([run])
    while driver.curves[0].progress < 1:
      driver.advance()
    state, algorithm = driver._carry.state, run.wiring().algorithm
    greedy = [algorithm.action_values(state, x).argmax() for x in np.eye(8)]
    learned, random, best = (
      values[0] @ mdp.start
      for values in (
        exact.values(mdp, 0.9, np.eye(3)[greedy]),
        exact.values(mdp, 0.9),
        exact.optimal_values(mdp, 0.9),
      )
    )
    shares.append((learned - random) / (best - random))
  assert min(shares) >= 0.7


def test_more_planning_solves_the_maze_in_fewer_episodes(tmp_path):
  agents = [
    experiments.Entry(
      'replay_dyna_q', {'step_size': 0.1, 'planning_steps': k}, f'{k:02}'
    )
    for k in (0, 5, 50)
  ]
  experiments.run(agents, 'dyna_maze', tmp_path, seeds=range(10))
  steps = experiments.load_curves(tmp_path).pivot_table(
    'steps', 'episode', 'agent'
  )
  none, some, much = (steps.diff() < 40).idxmax()
  assert none > some > much


def test_contextual_synthdyna_tracks_a_layered_task(tmp_path):
  setup = experiments.Setup('layered', task=random_tasks.layered(0))
  ours = experiments.run('contextual_synthdyna', setup, tmp_path, seeds=[0])
  rival = experiments.sweep(
    'td_lambda', setup, tmp_path, seeds=[0], tuning_seeds=[1]
  )
  assert ours['final'].item() < 0.7 * rival.summary['final'].item()


@pytest.mark.parametrize(
  ('name', 'most'),
  [('td', 0.032), ('synthdyna', 0.02), ('contextual_synthdyna', 0.0055)],
)
def test_the_defaults_follow_the_hallway_from_the_start(name, most, tmp_path):
  """Four seeds are noisier than the thirty behind the docs' figures."""
  setup = experiments.Setup('hallway', task=environments.load_task('hallway'))
  experiments.run({'td': 0, name: 0}, setup, tmp_path, seeds=range(4))
  curves = experiments.load_curves(tmp_path).pivot_table(
    'score', 'episode', 'agent'
  )
  assert curves[name][-3_000:].mean() < most
  assert curves[name][:600].mean() < 1.1 * curves['td'][:600].mean()


def test_the_bayes_filter_is_exact_once_a_reward_shows_the_regime(tmp_path):
  experiments.run(
    'bayes_filter', experiments.Setup(episodes=600), tmp_path, seeds=[0]
  )
  scores = experiments.load_curves(tmp_path)['score']
  assert scores[300] > 0.2 and scores[330:].median() < 1e-4
