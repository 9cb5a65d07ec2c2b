"""Bad input through the launchers: the right result, or one line on why not."""

import pandas as pd
import pytest

from acme_synthdyna import experiments
from acme_synthdyna.agents import acme_dqn
from tests import support


def slow(*values):
  return pytest.param(*values, marks=pytest.mark.slow)


def run(flags, folder):
  return support.launch('run', *flags.split(), f'--output_dir={folder}')


@pytest.mark.parametrize(
  ('flags', 'words'),
  [
    ('--agent=dyna', ["'dyna'", 'stable_experience_dyna']),
    ('--agent=td --env=corridor', ["'corridor'", 'hallway']),
    ('--agent=td --set=alpha=1', ["'alpha'", 'step_size']),
    ('--agent=td --set=discount=2', ['discount', '0 to 1']),
    slow('--agent=td --episodes=0', ['episodes', 'from 1 to']),
    slow('--agent=replay_dyna --set=memory_capacity=0', ['memory_capacity']),
    slow('--agent=td --seeds=2000000', ['2,000,000 runs', 'seeds']),
    slow(
      '--agent=td --env=mountain_car --features=tiles:4x1000:4000000',
      ['4,000,000 features', '`features`'],
    ),
    slow(
      '--agent=synthdyna --set=batch_size=100000 --set=window=1000',
      ['GiB', 'batch_size'],
    ),
  ]
  + [('--agent=acme_dqn', ['bootstrap.py --full'])]
  * (not acme_dqn.is_installed()),
)
def test_a_bad_flag_gets_one_line(flags, words, tmp_path, monkeypatch):
  monkeypatch.delenv('TF_CPP_MIN_LOG_LEVEL', False)  # Importing JAX sets it.
  status, _, problems = run(flags, tmp_path / 'out')
  (line,) = problems.splitlines()
  assert status == 1 and all(word in line for word in words)
  assert not (tmp_path / 'out').exists()


@pytest.mark.slow
@pytest.mark.parametrize(
  ('env', 'cause'),
  [
    ('nan_reward', 'reward must be one number'),
    ('infinite_observation', 'NaN, infinity'),
    ('changing_shape', 'has shape (3,), but its spec says (1,)'),
    ('faulty', 'OSError: the robot fell over'),
  ],
)
def test_a_bad_step_is_named_and_finished_runs_are_kept(env, cause, tmp_path):
  env = f'tests.support:{env}'
  experiments.run('td', experiments.Setup(env, 3), tmp_path, seeds=[0])
  flags = f'--agent=td --env={env} --episodes=3 --seeds=2'
  status, _, problems = run(flags, tmp_path)
  line = problems.splitlines()[-1]
  assert status == 1 and 'seed 1' in line and cause in line
  assert pd.read_csv(tmp_path / 'summary.csv')['seed'].tolist() == [0]


@pytest.mark.slow
@pytest.mark.parametrize(
  ('flags', 'expected'),
  [
    ('--env=tests.support:endless --episodes=2', {'steps': 2_000}),
    ('--steps=7', {'episodes': 2, 'steps': 10}),
    # Nothing is learned, so every prediction of a return of 1 is 0.
    (
      '--env=tests.support:one_step --episodes=4 --set=step_size=0',
      {'steps': 4, 'overall': 1},
    ),
    # The memory stays empty. The errors are 1, 1/2, 1/4 and 1/8.
    (
      '--env=tests.support:one_step --episodes=4 --set=step_size=0.25',
      {'overall': 85 / 256},
    ),
  ],
)
def test_odd_episodes_give_the_right_result(flags, expected, tmp_path):
  flags = f'--agent=stable_experience_dyna --seeds=1 {flags}'
  assert run(flags, tmp_path)[0] == 0
  row = pd.read_csv(tmp_path / 'summary.csv').iloc[0]
  assert row[list(expected)].to_dict() == expected


@pytest.mark.slow
def test_another_agents_settings_are_refused(tmp_path):
  setup = experiments.Setup(episodes=5)
  experiments.sweep('td', setup, tmp_path, grid={'step_size': [1]}, seeds=[0])
  status, _, problems = run(f'--agent=tdrc --settings_from={tmp_path}', 'out')
  assert status == 1 and 'no winner for tdrc' in problems
