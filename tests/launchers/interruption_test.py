"""Commands that are stopped or killed, and the workers that they leave."""

import ctypes
import os
import pathlib
import signal
import subprocess
import time

import psutil
import pytest

from acme_synthdyna.experiments.store import folders
from tests import support

pytestmark = pytest.mark.slow

HERE = 'tests.launchers.interruption_test'
SWEEP = (
  'sweep',
  '--agent=td',
  '--grid=step_size=0.1,0.3,0.9',
  '--seeds=10',
  '--episodes=40000',
)


class Stuck(support.Loop):
  """Leaves a file named for its process, and then calls `wait` at each step."""

  def __init__(self, wait):
    super().__init__(length=0)
    self.wait, self.stepped = wait, False

  def step(self, action):
    pathlib.Path(f'{os.getpid()}.stuck').touch()
    self.stepped = True
    self.wait()
    return super().step(action)

  def close(self):
    if (
      self.stepped
    ):  # Others are made for their specs, and the files they read.
      pathlib.Path('closed').touch()


def asleep():
  return Stuck(lambda: time.sleep(3600))


def asleep_on_seed_1(seed):
  return asleep() if seed == 1 else support.Loop()


def holding_the_lock():
  return Stuck(lambda: ctypes.PyDLL(None).sleep(3600))


def slow():
  return Stuck(lambda: time.sleep(0.3))


@pytest.fixture
def stuck(tmp_path, monkeypatch):
  """Starts a run, and returns it and its descendants once `count` are stuck."""
  monkeypatch.setenv('LOKY_MAX_CPU_COUNT', '2')
  started = []

  def start(env, *flags, count=1):
    flags = '--agent=td', f'--env={HERE}:{env}', '--output_dir=out', *flags
    process = support.start('run', *flags, cwd=tmp_path, start_new_session=True)
    started.append(psutil.Process(process.pid))
    support.wait_until(
      lambda: len(list(tmp_path.glob('*.stuck'))) == count, process
    )
    started.extend(started[0].children(recursive=True))
    return process, started[1:]

  yield start
  for process in filter(is_alive, started):
    process.kill()


def is_alive(process):
  try:
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
  except psutil.NoSuchProcess:
    return False


def assert_all_end(processes):
  deadline = time.monotonic() + 10
  while alive := list(filter(is_alive, processes)):
    assert time.monotonic() < deadline, alive
    time.sleep(0.05)


def stamps(folder):
  return {path: path.stat().st_mtime_ns for path in folders.run_files(folder)}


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


@pytest.mark.skipif(os.cpu_count() < 2, reason='needs two workers')
@pytest.mark.parametrize('number', [signal.SIGKILL, signal.SIGINT])
def test_stuck_workers_and_their_helpers_end_with_the_command(number, stuck):
  process, descendants = stuck('holding_the_lock', '--seeds=2', count=2)
  process.send_signal(number)
  assert len(descendants) > 2
  assert_all_end(descendants)
  process.communicate(timeout=20)


@pytest.mark.parametrize('env', ['asleep', 'slow'])
def test_one_ctrl_c_ends_an_episode_that_would_not(env, stuck, tmp_path):
  process, _ = stuck(env, '--seeds=1')
  next(line for line in process.stderr if line.startswith('1 runs: 0%'))
  os.killpg(process.pid, signal.SIGINT)  # As a terminal sends it.
  assert process.wait(20) == 130
  problems = process.stderr.read()
  assert 'Stopping...\n' in problems and 'again' not in problems
  assert problems.endswith('Nothing was kept.\n')
  assert (tmp_path / 'closed').exists() == (env == 'slow')


def test_a_finished_run_is_reason_to_run_again(stuck, tmp_path):
  process, _ = stuck('asleep_on_seed_1', '--seeds=2', '--episodes=3')
  support.wait_until(lambda: stamps(tmp_path / 'out'), process)
  os.killpg(process.pid, signal.SIGINT)
  _, problems = process.communicate(timeout=20)
  assert problems.endswith('Run the same command again to continue.\n')
  assert 'Traceback' not in problems and 'Warning' not in problems


def test_a_checkpoint_alone_is_reason_to_run_again(tmp_path):
  flags = '--agent=tdrc', '--env=baird', '--steps=900000000', '--seeds=1'
  process = support.start('run', *flags, f'--output_dir={tmp_path}')
  # An estimate of the time left shows that the run has begun.
  next(line for line in process.stderr if '%' in line and '<?' not in line)
  process.send_signal(signal.SIGINT)
  _, problems = process.communicate(timeout=60)
  assert problems.endswith('Run the same command again to continue.\n')
  assert list(tmp_path.glob('checkpoints/*.npz')) and not stamps(tmp_path)
