"""Default agents on tasks that change, and on Gymnasium's toy text."""

import pytest

from acme_synthdyna import experiments
from acme_synthdyna.environments.catalogue import random_tasks

pytestmark = pytest.mark.slow


def test_synthdyna_q_learns_features_that_tell_catch_from_dodge(tmp_path):
  entry = experiments.Entry('synthdyna_q', {'epsilon': 0.03})
  experiments.run(
    [entry], experiments.Setup('dodge', 2_000), tmp_path, seeds=[0]
  )
  # Learning each regime afresh earns about 0.65.
  assert experiments.load_curves(tmp_path)['score'][1_000:].mean() > 0.85


def test_contextual_synthdyna_keeps_up_where_regimes_never_recur(tmp_path):
  task = random_tasks.layered(0, num_regimes=20, dense_rewards=True)
  setup = experiments.Setup('new regimes', 6_000, task=task)
  ours = experiments.run('contextual_synthdyna', setup, tmp_path, seeds=[0])
  rival = experiments.sweep(
    'td_lambda', setup, tmp_path, seeds=[0], tuning_seeds=[1]
  )
  assert ours['overall'].item() < rival.summary['overall'].item()


def test_replay_finds_the_cliffs_shortest_path(tmp_path):
  setup = experiments.Setup(
    'gymnasium:CliffWalking-v1', steps=5_000, eval_every=5_000
  )
  (run,) = experiments.run(
    'replay_dyna_q', setup, tmp_path, seeds=[0]
  ).itertuples()
  assert run.final < run.evaluation == -13


def test_stable_baselines_dqn_learns(tmp_path):
  pytest.importorskip('stable_baselines3')
  entry = experiments.Entry(
    'sb3_dqn', {'hidden_units': 32, 'exploration_steps': 500}
  )
  setup = experiments.Setup('steerable_hallway', steps=1_700, eval_every=1_700)
  assert (
    experiments.run([entry], setup, tmp_path, seeds=[0])['evaluation'].item()
    > 0.6
  )
