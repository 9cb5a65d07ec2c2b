"""Finds the driver of some runs, and takes them to their end."""

from collections.abc import Callable
import contextlib
from importlib import util
import pathlib
import time
from typing import Any

from acme_synthdyna import errors
from acme_synthdyna import features
from acme_synthdyna import storage
from acme_synthdyna.components import keeping
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import acme_loop
from acme_synthdyna.experiments.drivers import actors
from acme_synthdyna.experiments.drivers import base
from acme_synthdyna.experiments.drivers import child_process
from acme_synthdyna.experiments.drivers import compiled
from acme_synthdyna.experiments.drivers import watching
from acme_synthdyna.experiments.store import records
from acme_synthdyna.experiments.workers import status

CHECKPOINT_SECONDS = 60.0

Runs = base.Runs
Listener = Callable[[list[watching.News]], bool]

_NAMED = {
  'actor': actors.ActorDriver,
  'child_process': child_process.ChildDriver,
}
# Most of Acme's own agents start Reverb, where it is installed.
_FOR_FACTORIES = 'child_process' if util.find_spec('reverb') else 'actor'


def driver_type(run: runs_lib.Run) -> type[base.Driver]:
  """The class that drives a run."""
  chosen: Any = run.preset.driver or (run.preset.is_factory and _FOR_FACTORIES)
  if isinstance(chosen, str) and chosen not in _NAMED:
    raise errors.unknown('driver', chosen, _NAMED)
  if chosen:
    return _NAMED.get(chosen, chosen)
  task = run.setup.load()
  metric = metrics.build(run.metric, task, run.config.discount)
  function: Any = task.features
  if isinstance(function, features.History):  # It is traced, but not its base.
    function = function.base
  if task.is_finite:  # Its functions are tabulated, unless they keep a state.
    can_trace = not isinstance(function, features.Encoder)
  else:
    has_policy = not run.is_control and (task.policy or task.target_policy)
    can_trace = (
      task.is_pure
      and not has_policy
      and (not function or hasattr(function, 'traced'))
    )
  if (
    can_trace
    and run.setup.runner == 'compiled'
    and (metric.running_terms or not metric.needs_whole_episodes)
  ):
    return compiled.CompiledDriver
  return acme_loop.AcmeDriver


def needs(run: runs_lib.Run) -> base.Needs:
  """What a run needs. It raises whatever would stop the run from starting."""
  return driver_type(run).needs(run)


def checkpoint_path(directory: pathlib.Path, runs: Runs) -> pathlib.Path | None:
  """Where runs that share a driver keep their progress, if they can."""
  if not needs(runs[0]).can_save:
    return None
  name = runs_lib.digest([runs[0].setup.record(), [run.key for run in runs]])
  return directory / 'checkpoints' / f'{name}.npz'


def drive(
  runs: Runs,
  checkpoint: pathlib.Path | None = None,
  carry_on: Listener = lambda _: True,
) -> list[records.Result] | None:
  """Takes runs to their end, or until told to stop.

  Args:
    runs: those that share a driver.
    checkpoint: a file to resume from, written now and then and on stopping.
    carry_on: is told each run's news, and returns False to stop.

  Returns:
    A result for each run, or None if stopped.
  """
  first = runs[0]
  for run in runs:
    run.check_code()
  try:
    with (
      first.seeded() if needs(first).is_foreign else contextlib.nullcontext(),
      contextlib.closing(driver_type(first)(runs)) as driver,
    ):
      return _drive(runs, driver, checkpoint, carry_on)
  except errors.UnrepeatableError as error:
    status.say(f'{_name(first)} starts again. {error}')
    if checkpoint:
      checkpoint.unlink()
    return drive(runs, checkpoint, carry_on)
  except errors.Error as error:
    raise type(error)(f'{_name(first)}: {error}') from error
  except Exception as error:
    raise errors.RunError(
      f'{_name(first)}: {type(error).__name__}: {error}'
    ) from error


def _name(run: runs_lib.Run) -> str:
  return f'{run.label} on {run.setup.env}, seed {run.seed}'


def _drive(
  runs: Runs,
  driver: base.Driver,
  checkpoint: pathlib.Path | None,
  carry_on: Listener,
) -> list[records.Result] | None:
  def state() -> dict[str, Any]:
    return {
      'driver': driver.save(),
      'curves': [c.save() for c in driver.curves],
    }

  clock, saved_at = driver.curves[0], time.monotonic()
  if checkpoint and checkpoint.exists():
    header, arrays = storage.read(checkpoint, 'progress')
    saved = storage.nest(state(), arrays)
    driver.restore(saved['driver'])
    for curve, saved_curve in zip(driver.curves, saved['curves'], strict=True):
      curve.restore(saved_curve)
      curve.set_clock(header['seconds'])

  correspondents = list(map(watching.Correspondent, runs, driver.curves))
  while (done := min(curve.progress for curve in driver.curves)) < 1:
    stop = not carry_on([x.news() for x in correspondents])
    if (
      checkpoint
      and done
      and (stop or time.monotonic() - saved_at > CHECKPOINT_SECONDS)
    ):
      header = {'seconds': clock.seconds}
      storage.write(checkpoint, 'progress', header, state())
      saved_at = time.monotonic()
    if stop:
      return None
    driver.advance()
  seconds = clock.seconds / len(driver.curves)
  carry_on([x.news() for x in correspondents])
  is_kept = [run.phase == 'report' for run in runs]
  trained = driver.trained() if any(is_kept) else [None] * len(runs)
  return [
    records.Result(
      **curve.arrays(),
      endless=curve.endless,
      seconds=seconds,
      evaluations=curve.evaluations(),
      agent=keeping.kept(agent) if agent and keeps else None,
    )
    for curve, agent, keeps in zip(driver.curves, trained, is_kept, strict=True)
  ]
