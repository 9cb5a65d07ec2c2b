"""Returns of episodes that are cut, and scores off policy."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

from acme_synthdyna import environments
from acme_synthdyna import experiments
from acme_synthdyna.environments import mdp
from tests import support


def line(length):
  """Each step pays 1 if it takes action 1, and the last pays 100 more."""

  def outcomes(_, state, action):
    ends = state == length - 1
    return [mdp.Outcome(1, None if ends else state + 1, action + 100 * ends)]

  return mdp.tabulate(outcomes, num_states=length, num_actions=2, start=0)


@pytest.mark.parametrize('runner', ['compiled', 'acme'])
@pytest.mark.parametrize(
  ('length', 'count'), [({'episodes': 3}, 3), ({'steps': 11}, 2)]
)
def test_an_episode_that_is_cut_has_one_return(runner, length, count, tmp_path):
  task = environments.Task(line(10), policy=lambda _: [0, 1], metric='return')
  setup = experiments.Setup(
    'line', runner=runner, episode_limit=4, task=task, **length
  )
  experiments.run('td', setup, tmp_path, seeds=[0])
  curves = experiments.load_curves(tmp_path)
  assert curves['score'].tolist() == [110] * count
  assert curves['steps'].tolist() == [10, 20, 30][:count]


def test_an_endless_task_is_scored_by_its_stretches(tmp_path):
  setup = experiments.Setup('tests.support:endless', episodes=3)
  row = experiments.run('q_learning', setup, tmp_path, seeds=[0]).iloc[0]
  assert row[['overall', 'episodes', 'steps']].tolist() == [1_000, 3, 3_000]


def test_a_run_that_ends_no_episode_does_not_beat_one_that_does(tmp_path):
  task = environments.Task(
    lambda seed: support.Loop(3_000 * seed, terminates=True, reward=-1.0),
    metric='return',
  )
  setup = experiments.Setup('maze', steps=6_000, episode_limit=1_000, task=task)
  for seed in 0, 1:
    experiments.run('td', setup, tmp_path, seeds=[seed])
  assert experiments.load_results(tmp_path)['overall'].tolist() == [
    -6_000,
    -3_000,
  ]
  assert experiments.load_curves(tmp_path)['score'].tolist() == [
    -6_000,
    -3_000,
    -3_000,
  ]


def test_a_rollout_error_by_hand(tmp_path):
  """Every state is worth 101 under the target, and the learner says 1."""
  tables = line(1)
  task = environments.Task(
    lambda seed: environments.FiniteEnvironment(tables, seed=seed),
    target_policy=lambda _: [0, 1],
    initial_weights=1,
    episodes=5,
  )
  still = experiments.Entry('td', {'step_size': 0})
  runs = experiments.run(
    [still], experiments.Setup('one', task=task), tmp_path, seeds=[0]
  )
  assert runs[['metric', 'overall']].to_numpy().tolist() == [
    ['rollout_error', 100**2]
  ]


def test_off_policy_the_default_score_ranks_as_the_true_error_does(tmp_path):
  known = environments.Task(
    line(25),
    target_policy=lambda _: [0.1, 0.9],
    episodes=300,
    final_episodes=100,
  )
  hidden = dataclasses.replace(
    known, environment=known.make_environment, metric=''
  )
  agents = [
    experiments.Entry('td', {'step_size': x}, str(x))
    for x in (0.001, 0.03, 0.08, 0.2, 0.7)
  ]
  true, found = (
    experiments.run(
      agents, experiments.Setup(name, task=task), tmp_path, seeds=[0]
    )['final']
    for name, task in {'known': known, 'hidden': hidden}.items()
  )
  assert true.argmin() == 3
  assert stats.rankdata(found).tolist() == stats.rankdata(true).tolist()
  np.testing.assert_allclose(found[:3], true[:3], rtol=0.3)
