"""The real commands, each in a process of its own."""

import numpy as np
import pandas as pd
import pytest

from acme_synthdyna import experiments
from acme_synthdyna.agents import registry
from acme_synthdyna.benchmarks import baselines
from acme_synthdyna.benchmarks import cases
from acme_synthdyna.benchmarks import drivers
from acme_synthdyna.benchmarks import timing
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.launchers import main
from tests import support


@pytest.mark.parametrize('command', ['', *main.COMMANDS])
def test_help_needs_no_jax(command, monkeypatch):
  monkeypatch.setenv('PYTHONPROFILEIMPORTTIME', '1')
  status, output, imports = support.launch(*command.split(), '--help')
  assert status == 0 and f'synthdyna {command}' in output
  assert 'jax' not in imports


def test_list():
  status, output, _ = support.launch('list')
  assert status == 0
  assert all(
    name in output for name in [*registry.AGENTS, 'four_rooms', 'tracking']
  )


@pytest.mark.slow
def test_reproduce_then_report(tmp_path):
  status, output, _ = support.launch(
    'reproduce', '--seeds=2', '--episodes=50', cwd=tmp_path
  )
  folder = tmp_path / 'results' / 'hallway-50'
  assert status == 0 and 'two-sample' in output
  assert len(pd.read_csv(folder / 'summary.csv')) == 8
  assert (folder / 'hallway.pdf').read_bytes().startswith(b'%PDF')
  status, output, _ = support.launch(
    folder, '--format=latex', module='acme_synthdyna.launchers.report'
  )
  assert status == 0 and r'all\_experience\_dyna' in output
  assert (folder / 'report' / 'hallway_mse.png').exists()


def test_a_diverged_run_is_a_result(tmp_path):
  status, output, _ = support.launch(
    'run', '--agent=td', '--env=baird', '--seeds=1', f'--output_dir={tmp_path}'
  )
  assert status == 0 and output.count(' diverged') == 3


@pytest.mark.parametrize(
  'env', ['gymnasium:CartPole-v1', 'gymnasium:FrozenLake-v1']
)
@pytest.mark.slow
def test_gymnasium_repeats_in_another_process(env, tmp_path):
  pytest.importorskip('gymnasium')
  flags = (
    f'--env={env}',
    '--episodes=150',
    '--seeds=2',
    '--policy=' + ('0.4,0.6' if 'Cart' in env else '0,.5,.5,0'),
  )
  assert (
    support.launch('run', '--agent=td', *flags, f'--output_dir={tmp_path}/a')[0]
    == 0
  )
  setup = experiments.Setup(
    env, episodes=150, policy=flags[-1].partition('=')[2]
  )
  here = experiments.run('td', setup, tmp_path / 'b', seeds=[1])[
    'overall'
  ].item()
  first, second = pd.read_csv(tmp_path / 'a' / 'summary.csv')['overall']
  assert second == pytest.approx(here, rel=1e-5) and first != second


@pytest.mark.slow
def test_sweeps_a_meta_loss_from_outside_and_runs_its_winner(tmp_path):
  flags = '--agent=examples.own_meta_loss:PRESET', '--episodes=60', '--seeds=1'
  status, output, _ = support.launch(
    'sweep', *flags, f'--output_dir={tmp_path}/a'
  )
  assert status == 0 and 'planning_step_size=' in output
  support.launch(
    'run', *flags, f'--settings_from={tmp_path}/a', f'--output_dir={tmp_path}/b'
  )
  swept, rerun = (
    (tmp_path / x / 'summary.csv').read_text().splitlines() for x in 'ab'
  )
  assert rerun[1] == swept[1] and len(swept) == 5


@pytest.mark.slow
def test_benchmark_times_both_drivers(tmp_path):
  flags = (
    '--agent=td',
    '--runs=2',
    '--features=15',
    '--steps=50',
    f'--output_dir={tmp_path}',
  )
  assert support.launch('benchmark', *flags)[0] == 0
  table = pd.read_csv(tmp_path / 'benchmark.csv')
  assert table['baseline'].tolist() == ['jit(vmap(scan))', 'a call a step']
  assert table[['runs', 'steps']].to_numpy().tolist() == [[2, 50], [1, 50]]
  assert (table[['steady_s', 'plain_steady_s', 'compile_s', 'MiB']] > 0).all(
    axis=None
  )


@pytest.mark.slow
def test_benchmark_times_scaling(tmp_path):
  flags = '--part=scaling', '--agent=td', f'--output_dir={tmp_path}'
  assert support.launch('benchmark', *flags)[0] == 0
  table = pd.read_csv(tmp_path / 'scaling.csv')
  assert table['change'].tolist() == ['10x steps', '10x runs']
  assert (table[['before_s', 'after_s']] > 0).all(axis=None)


def test_a_ratio_is_the_baselines_time_over_ours():
  case = cases.Case('td', runs=3, features=15, steps=100, settings={})
  ours, plain = timing.Timing(9, 2, 1), timing.Timing(1, 10, 1)
  row = drivers._row(case, 'plain', ours, plain)
  assert (row['ratio'], row['steps_per_s']) == (5, 150)


def test_the_plain_baseline_learns_as_much_as_we_do():
  (run,) = cases.Case('td', 1, 15, 20_000, {}).make_runs()
  plain = baselines.vmapped_scan(run, 20_000)(np.arange(4, dtype=np.uint32))
  assert plain.mean() == pytest.approx(
    driving.drive([run])[0].score.mean(), rel=0.15
  )
