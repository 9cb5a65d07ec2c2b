"""A Dask cluster on loopback, with the certificates of the documented job."""

import contextlib
import json
import os
import signal
import socket
import ssl
import subprocess

import pytest

from acme_synthdyna import errors
from acme_synthdyna import experiments
from tests import support
from tests.launchers import interruption_test

pytest.importorskip('distributed')
pytestmark = pytest.mark.slow

TLS = 'DASK_DISTRIBUTED__COMM__TLS__'
RUN = 'run', '--agent=td', '--episodes=50', '--seeds=2'


def recipe_variables():
  """Runs the documented job as far as its first blank line."""
  page = (support.ROOT / 'docs' / 'running.md').read_text('utf-8')
  script = page[page.index('#!/bin/bash') :].partition('\n\n')[0]
  lines = subprocess.check_output(
    ['bash', '-c', f'{script}\nexec env'], text=True, stderr=subprocess.DEVNULL
  ).splitlines()
  return dict(line.split('=', 1) for line in lines if line.startswith('DASK_'))


class Cluster:
  def __init__(self, folder):
    self.folder, self.card, self.started = folder, folder / 'card.json', []

  def start(self, *arguments, **options):
    self.started.append(support.start(*arguments, cwd=self.folder, **options))
    return self.started[-1]

  def dask(self, role, *flags):
    return self.start(
      *flags,
      '--host=127.0.0.1',
      '--protocol=tls',
      '--no-dashboard',
      '--dashboard-address=127.0.0.1:0',
      f'--scheduler-file={self.card}',
      module=f'distributed.cli.dask_{role}',
      stdout=subprocess.DEVNULL,
      stderr=subprocess.DEVNULL,
    )

  def worker(self):
    return self.dask('worker', '--nthreads=1', '--no-nanny')

  @property
  def address(self):
    return json.loads(self.card.read_text())['address']

  def command(self, *arguments):
    flags = f'--scheduler={self.address}', '--output_dir=out'
    return self.start(*arguments, *flags)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
  for name, value in recipe_variables().items():
    monkeypatch.setenv(name, value)
  cluster = Cluster(tmp_path)
  try:
    card, scheduler = cluster.card, cluster.dask('scheduler', '--port=0')
    support.wait_until(
      lambda: card.exists() and card.read_text().endswith('}'), scheduler
    )
    yield cluster
  finally:
    for process in cluster.started:
      process.kill()
      process.wait()


def wait_for(words, process):
  for _, line in zip(range(20), process.stderr, strict=False):
    if words in line:
      return
  pytest.fail(f'It never said {words!r}.')


def test_a_cluster_that_loses_its_workers_says_so_and_ends_the_same(
  cluster, tmp_path
):
  sweep, whole = interruption_test.SWEEP, tmp_path / 'whole'
  assert support.launch(*sweep, f'--output_dir={whole}')[0] == 0
  process, folder = cluster.command(*sweep), tmp_path / 'out'
  wait_for('has no workers', process)
  worker = cluster.worker()
  support.wait_until(lambda: interruption_test.stamps(folder), process)
  worker.kill()
  wait_for('has no workers', process)
  cluster.worker()
  _, problems = process.communicate(timeout=120)
  assert process.returncode == 0, problems
  summaries = {(x / 'summary.csv').read_text() for x in (whole, folder)}
  assert len(summaries) == 1


def test_ctrl_c_is_heard_while_the_scheduler_is_frozen(cluster):
  process = cluster.command(*RUN)
  wait_for('has no workers', process)
  cluster.started[0].send_signal(signal.SIGSTOP)
  wait_for('is not answering', process)
  process.send_signal(signal.SIGINT)
  _, problems = process.communicate(timeout=20)
  assert process.returncode == 130 and problems.endswith('Nothing was kept.\n')


def test_the_scheduler_refuses_a_client_with_no_certificate(cluster):
  context = ssl.create_default_context(cafile=os.environ[f'{TLS}CA_FILE'])
  context.check_hostname = False
  address = '127.0.0.1', int(cluster.address.rpartition(':')[2])

  def greeting():
    with (
      contextlib.suppress(ssl.SSLError, ConnectionError),
      context.wrap_socket(socket.create_connection(address, 20)) as connection,
    ):
      return connection.recv(1)

  assert not greeting()
  context.load_cert_chain(
    *(os.environ[f'{TLS}CLIENT__{name}'] for name in ('CERT', 'KEY'))
  )
  assert greeting()


@pytest.mark.parametrize(
  ('fault', 'words'),
  [
    ('unset', f'{TLS}CLIENT__CERT is unset'),
    ('missing', 'No such file'),
    ('foreign', 'accepts these certificates'),
  ],
)
def test_bad_certificates_are_named(fault, words, cluster, monkeypatch):
  if fault == 'unset':
    monkeypatch.delenv(f'{TLS}CLIENT__CERT')
  elif fault == 'missing':
    monkeypatch.setenv(f'{TLS}CLIENT__KEY', 'nowhere.pem')
  else:
    other = recipe_variables()
    for name in f'{TLS}CLIENT__CERT', f'{TLS}CLIENT__KEY':
      monkeypatch.setenv(name, other[name])
  process = cluster.command(*RUN)
  _, problems = process.communicate(timeout=60)
  assert process.returncode == 1 and words in problems.splitlines()[-1]


def test_an_unreachable_scheduler_is_named(tmp_path):
  with socket.socket() as silent:  # Ours, and never listening.
    silent.bind(('127.0.0.1', 0))
    address = f'tcp://127.0.0.1:{silent.getsockname()[1]}'
    with pytest.raises(errors.RunError, match=f'Cannot reach.*{address}'):
      experiments.run('td', 'hallway', tmp_path, scheduler=address)
