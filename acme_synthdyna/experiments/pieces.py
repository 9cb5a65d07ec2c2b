"""Runs one piece of work: the runs that a single driver takes together.

A driver is built from a piece. It has `curves`, an `advance` that works for
about a second, `close`, and `save` and `restore` if it can be checkpointed.
"""

from collections.abc import Callable, Sequence
import contextlib
import pathlib
import time
from typing import Any

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.agents import acme_dqn
from acme_synthdyna.environments import registry
from acme_synthdyna.experiments import acme_loop
from acme_synthdyna.experiments import compiled
from acme_synthdyna.experiments import dqn_process
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import seeding
from acme_synthdyna.experiments import store
from acme_synthdyna.planning import loop

CHECKPOINT_SECONDS = 60.0

Piece = Sequence[runs_lib.Run]


def driver_type(run: runs_lib.Run) -> Any:
  """The class that drives a run."""
  if run.preset.agent is acme_dqn.AcmeDqn:
    return dqn_process.DqnDriver
  task = run.setup.load()
  metric = metrics.build(run.metric, task, run.config.discount)
  compiles = task.is_finite and not metric.needs_whole_episodes
  if compiles and run.setup.runner == 'compiled':
    return compiled.CompiledDriver
  return acme_loop.AcmeDriver


def check(run: runs_lib.Run) -> None:
  """Raises now whatever would stop the run from starting."""
  if driver_type(run) is dqn_process.DqnDriver:
    acme_dqn.check_installed()
    return
  algorithm, _ = run.blueprint().split
  loop.state_bytes(algorithm)
  loop.initial_weights(algorithm, run.initial_weights)


def is_built_in(run: runs_lib.Run) -> bool:
  """Whether the environment is ours, and so safe in threads and checkpoints."""
  setup = run.setup
  return setup.load().is_finite or (
    not setup.task and setup.env in registry.TASKS
  )


def needs_process(piece: Piece) -> bool:
  """Whether a piece steps someone else's environment in this interpreter."""
  return driver_type(piece[0]) is acme_loop.AcmeDriver and not is_built_in(
    piece[0]
  )


def checkpoint_path(
  directory: pathlib.Path, piece: Piece
) -> pathlib.Path | None:
  """Where a piece keeps its progress, if it is one that can."""
  first = piece[0]
  if not is_built_in(first) or driver_type(first) is dqn_process.DqnDriver:
    return None
  name = runs_lib.digest([first.setup.record(), [run.key for run in piece]])
  return directory / 'checkpoints' / f'{name}.npz'


def run_piece(
  piece: Piece,
  checkpoint: pathlib.Path | None = None,
  carry_on: Callable[[float], bool] = lambda _: True,
) -> list[store.Result] | None:
  """Runs a piece to its end, or until it is told to stop.

  Args:
    piece: the runs.
    checkpoint: a file to resume from, written now and then and on stopping.
    carry_on: is told the share that is done, and returns False to stop.

  Returns:
    A result for each run, or None if stopped.
  """
  first = piece[0]
  for run in piece:
    run.check_code()
  try:
    with (
      seeding.for_run(first)
      if needs_process(piece)
      else contextlib.nullcontext(),
      contextlib.closing(driver_type(first)(piece)) as driver,
    ):
      return _drive(driver, checkpoint, carry_on)
  except errors.Error as error:
    raise type(error)(f'{_name(first)}: {error}') from error
  except Exception as error:
    raise errors.RunError(
      f'{_name(first)}: {type(error).__name__}: {error}'
    ) from error


def _name(run: runs_lib.Run) -> str:
  return f'{run.label} on {run.setup.env}, seed {run.seed}'


def _drive(
  driver: Any,
  checkpoint: pathlib.Path | None,
  carry_on: Callable[[float], bool],
) -> list[store.Result] | None:
  def state() -> dict[str, Any]:
    return {
      'driver': driver.save(),
      'curves': [c.save() for c in driver.curves],
    }

  started = saved_at = time.monotonic()
  if checkpoint and checkpoint.exists():
    header, arrays = storage.read(checkpoint, 'progress')
    saved = storage.nest(state(), arrays)
    driver.restore(saved['driver'])
    for curve, saved_curve in zip(driver.curves, saved['curves'], strict=True):
      curve.restore(saved_curve)
    started -= header['seconds']

  while (done := min(curve.progress for curve in driver.curves)) < 1:
    stop = not carry_on(done)
    if (
      checkpoint
      and done
      and (stop or time.monotonic() - saved_at > CHECKPOINT_SECONDS)
    ):
      header = {'seconds': time.monotonic() - started}
      storage.write(checkpoint, 'progress', header, state())
      saved_at = time.monotonic()
    if stop:
      return None
    driver.advance()
  seconds = (time.monotonic() - started) / len(driver.curves)
  return [
    store.Result(**curve.arrays(), endless=curve.endless, seconds=seconds)
    for curve in driver.curves
  ]
