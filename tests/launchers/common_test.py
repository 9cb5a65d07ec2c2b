"""What a launcher does around its `main`."""

import subprocess
import sys

import pytest

from tests import support

OLD, NEW = 'XLA_PYTHON_CLIENT_MEM_FRACTION', 'XLA_CLIENT_MEM_FRACTION'


def launch(body):
  code = (
    'import os, signal, weakref\n'
    'from acme_synthdyna.launchers import common\n'
    'signal.signal(signal.SIGINT, signal.default_int_handler)\n'
    f'common.launch(lambda: {body})'
  )
  return subprocess.run(
    [sys.executable, '-c', code],
    cwd=support.ROOT,
    capture_output=True,
    text=True,
  )


@pytest.mark.parametrize(
  ('given', 'expected'),
  [(None, '0.9 None'), (OLD, '0.3 None'), (NEW, 'None 0.3')],
)
def test_the_users_memory_fraction_stands_alone(given, expected, monkeypatch):
  monkeypatch.delenv(OLD, False)
  monkeypatch.delenv(NEW, False)
  if given:
    monkeypatch.setenv(given, '0.3')
  done = launch(f'print(os.getenv({OLD!r}), os.getenv({NEW!r}))')
  assert done.stdout.strip() == expected


def test_a_ctrl_c_inside_a_finalizer_is_not_lost():
  done = launch('weakref.finalize(set(), signal.raise_signal, signal.SIGINT)')
  assert (done.returncode, done.stderr) == (130, 'Stopped.\n')
