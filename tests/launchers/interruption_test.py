"""Commands that are killed, and clusters that lose workers."""

import json
import signal
import socket
import subprocess

import pytest

from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna.experiments import store
from tests import support

pytestmark = pytest.mark.slow

SWEEP = (
  'sweep',
  '--agent=td',
  '--grid=step_size=0.1,0.3,0.9',
  '--seeds=10',
  '--episodes=40000',
)


def stamps(folder):
  return {path: path.stat().st_mtime_ns for path in store.run_files(folder)}


@pytest.fixture(scope='module')
def uninterrupted(tmp_path_factory):
  folder = tmp_path_factory.mktemp('whole')
  assert support.launch(*SWEEP, f'--output_dir={folder}')[0] == 0
  return (folder / 'summary.csv').read_text()


def test_a_killed_sweep_ends_the_same(uninterrupted, tmp_path):
  finished = {}
  for count in 1, 15, 31:
    process = support.start(*SWEEP, f'--output_dir={tmp_path}')
    support.wait_until(
      lambda count=count: len(stamps(tmp_path)) >= count, process
    )
    process.kill()
    process.communicate()
    finished = stamps(tmp_path) | finished
  assert support.launch(*SWEEP, f'--output_dir={tmp_path}')[0] == 0
  assert (tmp_path / 'summary.csv').read_text() == uninterrupted
  assert finished.items() <= stamps(tmp_path).items()


@pytest.mark.parametrize('number', [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_a_checkpoint_and_the_finished_runs(number, tmp_path):
  # TD diverges at once, and TDRC would run for minutes.
  flags = '--agent=td,tdrc', '--env=baird', '--steps=900000000', '--seeds=1'
  process = support.start('run', *flags, f'--output_dir={tmp_path}')
  support.wait_until(lambda: stamps(tmp_path), process)
  with pytest.raises(subprocess.TimeoutExpired):
    process.wait(3)
  process.send_signal(number)
  _, problems = process.communicate()
  assert process.returncode == 128 + number
  assert problems.endswith('Run the same command again to continue.\n')
  assert len(list((tmp_path / 'checkpoints').glob('*.npz'))) == 1
  assert 'diverged' in (tmp_path / 'summary.csv').read_text()


def test_a_cluster_that_loses_a_worker_ends_the_same(uninterrupted, tmp_path):
  pytest.importorskip('distributed')
  card, folder = tmp_path / 'scheduler.json', tmp_path / 'out'
  shared = (
    '--host=127.0.0.1',
    '--no-dashboard',
    '--dashboard-address=127.0.0.1:0',
    f'--scheduler-file={card}',
  )
  quiet = {
    'stdout': subprocess.DEVNULL,
    'stderr': subprocess.DEVNULL,
    'cwd': tmp_path,
  }
  started = [
    support.start(
      *shared, '--port=0', module='distributed.cli.dask_scheduler', **quiet
    )
  ]
  try:
    support.wait_until(
      lambda: card.exists() and card.read_text().endswith('}'), started[0]
    )
    started += [
      support.start(
        *shared,
        '--nthreads=1',
        '--no-nanny',
        module='distributed.cli.dask_worker',
        **quiet,
      )
      for _ in range(2)
    ]
    address = json.loads(card.read_text())['address']
    started.append(
      support.start(*SWEEP, f'--scheduler={address}', f'--output_dir={folder}')
    )
    support.wait_until(lambda: len(stamps(folder)) >= 5, started[-1])
    started[1].kill()
    _, problems = started[-1].communicate(timeout=120)
    assert started[-1].returncode == 0, problems
  finally:
    for process in started:
      process.kill()
      process.wait()
  assert (folder / 'summary.csv').read_text() == uninterrupted


def test_an_unreachable_scheduler_is_named(tmp_path):
  pytest.importorskip('distributed')
  with socket.socket() as silent:  # Ours, and never listening.
    silent.bind(('127.0.0.1', 0))
    address = f'tcp://127.0.0.1:{silent.getsockname()[1]}'
    with pytest.raises(errors.RunError, match=f'Cannot reach.*{address}'):
      experiments.run('td', 'hallway', tmp_path, scheduler=address)
