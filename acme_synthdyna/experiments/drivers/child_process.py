"""Drives an actor in a child process, where Reverb is safe and hangs end."""

import contextlib
import functools
import math
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from typing import Any

import cloudpickle
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import actors
from acme_synthdyna.experiments.drivers import base
from acme_synthdyna.experiments.workers import status
from acme_synthdyna.runtime import loopback

_START_SECONDS = 600


@functools.cache  # Once is enough.
def _announce() -> None:
  status.say(
    'Starting a child process for each run, which may load TensorFlow.'
  )


class ChildDriver(base.Driver):
  """Reads a line for each episode from the child, and ends it if it stalls."""

  @classmethod
  def needs(cls, run: runs_lib.Run) -> base.Needs:
    loopback.check_child()
    return base.Needs(2**31, is_foreign=False)

  def __init__(self, runs: base.Runs):
    super().__init__(runs)
    (run,) = runs
    self._stall_seconds: float = _START_SECONDS
    self._log = tempfile.TemporaryFile('w+')  # noqa: SIM115  See `close`.
    _announce()
    self._child: Any = loopback.start_child(
      f'import {__name__} as m; m.main()',
      stdin=subprocess.PIPE,
      stdout=subprocess.PIPE,
      stderr=self._log,
    )
    self._lines: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=self._listen, daemon=True).start()
    self._heard_at = time.monotonic()
    try:
      self._send(run)
      while not self._next_line():  # Start-up is no part of the run's time.
        pass
    except BaseException:
      self.close()
      raise
    self.curves[0].set_clock(0)
    self._stall_seconds = getattr(run.config, 'stall_seconds', math.inf)

  def _send(self, run: runs_lib.Run) -> None:
    # If the child has failed already, its log says why.
    with contextlib.suppress(BrokenPipeError), self._child.stdin as pipe:
      cloudpickle.dump(run, pipe)

  def _listen(self) -> None:
    for line in self._child.stdout:
      self._lines.put(line)
    self._lines.put(b'')

  def _next_line(self) -> bytes | None:
    try:
      line = self._lines.get(timeout=1)
    except queue.Empty:
      if time.monotonic() - self._heard_at > self._stall_seconds:
        raise errors.StalledError(
          f'It finished no episode in {self._stall_seconds} s (its '
          'stall_seconds), and was stopped.'
        ) from None
      return None
    if not line:
      self._log.seek(0)
      cause = self._log.read().strip().rpartition('\n')[2]
      raise errors.RunError(f'Its process failed: {cause}')
    self._heard_at = time.monotonic()
    return line

  def advance(self) -> None:
    kind, *numbers = (self._next_line() or b'none').split()
    if kind == b'evaluation':
      self.curves[0].add_evaluation(*map(float, numbers))
    elif kind == b'episode':
      length, score, cut = np.array(numbers, float)[:, None]
      self.curves[0].extend(length, score, cut > 0)

  def close(self) -> None:
    self._child.kill()
    self._child.wait()
    self._log.close()


def main() -> None:
  """The child: trains until the parent ends it, or goes away."""
  report = os.fdopen(os.dup(sys.stdout.fileno()), 'w', buffering=1)
  os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
  say = functools.partial(print, file=report)
  run = cloudpickle.load(sys.stdin.buffer)
  run.check_code()
  with run.seeded():
    for length, score, cut in actors.episodes(
      run, lambda: say('ready'), functools.partial(say, 'evaluation')
    ):
      say('episode', length, score, int(cut))
