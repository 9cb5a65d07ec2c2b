"""Drives Acme's DQN in a child process, since it can hang deaf to signals."""

from collections.abc import Sequence
import contextlib
import functools
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from typing import Any, TextIO

import acme
from acme.utils import loggers
import cloudpickle
import dm_env
from dm_env import specs
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import features
from acme_synthdyna import types
from acme_synthdyna.agents import acme_dqn
from acme_synthdyna.environments import adapters
from acme_synthdyna.environments import tasks
from acme_synthdyna.experiments import curves
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import seeding
from acme_synthdyna.experiments import status

_START_SECONDS = 600


@functools.cache  # Once is enough.
def _announce() -> None:
  status.say("Starting Acme's DQN. Each run first loads TensorFlow and Reverb.")


class DqnDriver:
  """Reads a line for each episode from the child, and ends it if it stalls."""

  def __init__(self, runs: Sequence[runs_lib.Run]):
    (run,) = runs
    task = run.setup.load()
    self.curves = [curves.Curve(task, run.metric)]
    config: Any = run.config
    self._stall_seconds = _START_SECONDS
    self._log = tempfile.TemporaryFile('w+')  # noqa: SIM115  See `close`.
    _announce()
    self._child: Any = acme_dqn.start_child(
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
    self._stall_seconds = config.stall_seconds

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
          f'DQN finished no episode in {self._stall_seconds} s (its '
          'stall_seconds), and was stopped.'
        ) from None
      return None
    if not line:
      self._log.seek(0)
      cause = self._log.read().strip().rpartition('\n')[2]
      raise errors.RunError(f'DQN failed: {cause}')
    self._heard_at = time.monotonic()
    return line

  def advance(self) -> None:
    """Waits up to a second for the next episode."""
    if line := self._next_line():
      length, score, cut = np.array(line.split(), float)[:, None]
      self.curves[0].extend(length, score, cut > 0)

  def close(self) -> None:
    """Ends the child."""
    self._child.kill()
    self._child.wait()
    self._log.close()


class _AsFeatures(dm_env.Environment):
  """Shows DQN the features that our agents see, in the dtypes it needs."""

  def __init__(self, environment: adapters.CutEpisodes, task: tasks.Task):
    self._environment = environment
    self._features = features.Checked(
      task.spec.observations, task.features, task.example_observation
    )
    self._actions = types.whole_numbers(environment.action_spec())

  def reset(self) -> dm_env.TimeStep:
    return dm_env.restart(self._features(self._environment.reset().observation))

  def step(self, action: Any) -> dm_env.TimeStep:
    kind, reward, discount, seen = self._environment.step(
      self._actions[int(action)]
    )
    return dm_env.TimeStep(
      kind,
      np.float32(types.number('reward', reward)),
      np.float32(discount),
      self._features(seen),
    )

  def observation_spec(self) -> specs.Array:
    return specs.Array((self._features.size,), np.float32)

  def action_spec(self) -> specs.DiscreteArray:
    return specs.DiscreteArray(len(self._actions))

  def reward_spec(self) -> specs.Array:
    return specs.Array((), np.float32)

  def discount_spec(self) -> specs.BoundedArray:
    return specs.BoundedArray((), np.float32, 0, 1)


def main() -> None:
  """The child: trains until the parent ends it, or goes away."""
  report = os.fdopen(os.dup(sys.stdout.fileno()), 'w', buffering=1)
  os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
  run = cloudpickle.load(sys.stdin.buffer)
  run.check_code()
  with seeding.for_run(run):
    _train(run, report)


def _train(run: Any, report: TextIO) -> None:
  task = run.setup.load()
  inner = task.make_environment(run.seed)
  environment = _AsFeatures(inner, task)
  agent = acme_dqn.build(
    acme.make_environment_spec(environment), run.config, run.seed
  )
  print('ready', file=report)
  steps = 0
  while True:
    # DQN waits for ever if it samples before its adder has flushed enough, and
    # the adder is sure to flush only as an episode ends.
    result = acme.EnvironmentLoop(
      environment,
      agent,
      logger=loggers.NoOpLogger(),
      should_update=steps >= run.config.min_replay_size,
    ).run_episode()
    steps += result['episode_length']
    print(
      result['episode_length'],
      result['episode_return'],
      +inner.was_cut,
      file=report,
    )
