"""Runs whatever a store lacks, on local cores, a GPU or a Dask cluster."""

from collections.abc import Iterator, Sequence
from concurrent import futures
import contextlib
import dataclasses
import itertools
import sys

from acme_synthdyna import errors
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.experiments.store import folders
from acme_synthdyna.experiments.store import provenance
from acme_synthdyna.experiments.workers import audience
from acme_synthdyna.experiments.workers import cluster
from acme_synthdyna.experiments.workers import pools
from acme_synthdyna.experiments.workers import scheduling
from acme_synthdyna.experiments.workers import status
from acme_synthdyna.runtime import signals as signals_lib


def execute(
  runs: Sequence[runs_lib.Run],
  store: folders.Store,
  *,
  scheduler: str | None = None,
  progress: bool = False,
  tensorboard: bool = False,
) -> None:
  """Runs and stores each run that is missing. A signal stops it cleanly.

  Args:
    runs: the runs wanted.
    store: an open store, in which they have been claimed.
    scheduler: the address of a Dask scheduler; this machine if absent.
    progress: whether to draw a progress bar.
    tensorboard: whether to write event files.
  """
  if tensorboard:
    audience.write_stored(runs, store)
    runs = [dataclasses.replace(run, watched=True) for run in runs]
  if progress:
    keys, kind = (
      {run.key for run in runs},
      'tuning ' * (runs[0].phase == 'tune'),
    )
    status.say(
      f'Reused {len(keys & store.headers.keys()):,} of {len(keys):,} {kind}'
      f'runs from {store.directory}.'
    )
  try:
    _execute(runs, store, scheduler, progress)
  except errors.StaleCodeError:
    if scheduler:
      raise
    # Only this process has the code as it was loaded, or changed from Python.
    _execute(runs, store, None, progress, most_workers=1)
  finally:
    for part in {id(x): x for r in runs for x in (r.setup, r.entry)}.values():
      provenance.excuse_changes(part.roots(), part.code or ())


def _execute(
  runs: Sequence[runs_lib.Run],
  store: folders.Store,
  scheduler: str | None,
  progress: bool,
  most_workers: int = sys.maxsize,
) -> None:
  missing = {run.key: run for run in runs if run.key not in store.headers}
  if not missing:
    return
  title = f'{len(missing):,} {"tuning " * (runs[0].phase == "tune")}runs'
  with contextlib.ExitStack() as stack:
    bar = status.Progress(title, len(missing), progress)
    followers = audience.Audience(missing, store, bar)
    stack.callback(followers.close)
    groups, workers = scheduling.plan([*missing.values()], local=not scheduler)
    workers = min(workers, most_workers)
    if scheduler:
      pool: pools.Pool = cluster.Cluster(scheduler)
    elif workers > 1 and any(driving.needs(g[0]).is_foreign for g in groups):
      pool = pools.Processes(workers)
    else:
      pool = pools.Threads(workers)
    stack.callback(pool.close)
    signals = stack.enter_context(signals_lib.noted())
    failures = _drain(iter(groups), pool, store, signals, followers)
  if signals:
    # Until a run finishes, no later group starts.
    kept = _kept(runs, groups[: pool.backlog], store)
    raise errors.Interrupted(signals[0], kept)
  if failures:
    raise failures[0]


def _drain(
  groups: Iterator[driving.Runs],
  pool: pools.Pool,
  store: folders.Store,
  signals: list[int],
  followers: audience.Audience,
) -> list[BaseException]:
  """Feeds the pool and stores its results, until all are done or one fails."""
  running: dict[futures.Future, driving.Runs] = {}
  failures: list[BaseException] = []
  answered = False
  while True:
    if signals and not answered:
      status.say('Stopping...')
      answered = True
    # The others carry on past a stall, which says nothing about them.
    fatal = any(not isinstance(f, errors.StalledError) for f in failures)
    if stopping := answered or fatal:
      running = {future: running[future] for future in pool.stop(list(running))}
    else:
      for group in itertools.islice(groups, pool.backlog - len(running)):
        checkpoint = driving.checkpoint_path(store.directory, group)
        running[pool.submit(group, checkpoint)] = group
        if signals:  # A cluster's backlog takes seconds to submit.
          break
    if not running:
      return failures
    done, _ = futures.wait(running, 0.2, futures.FIRST_COMPLETED)
    if not (stopping or signals):
      pool.check()
    for future in done:
      group = running.pop(future)
      if future.cancelled():  # As Dask reports work that it has given up.
        failures.append(errors.RunError('The scheduler cancelled a run.'))
      elif error := future.exception():
        failures.append(_explained(error))
      elif results := future.result():
        for run, result in zip(group, results, strict=True):
          store.add(run, result)
        if path := driving.checkpoint_path(store.directory, group):
          path.unlink(missing_ok=True)
    followers.hear(pool.news())


def _kept(
  runs: Sequence[runs_lib.Run],
  started: Sequence[driving.Runs],
  store: folders.Store,
) -> bool:
  """Whether the store has a run of these agents, or a group's checkpoint."""
  stored = {(h['env'], h['agent']) for h in store.headers.values()}
  paths = (driving.checkpoint_path(store.directory, p) for p in started)
  return any((run.setup.env, run.label) in stored for run in runs) or any(
    path and path.exists() for path in paths
  )


def _explained(error: BaseException) -> BaseException:
  if isinstance(error, errors.Error):
    return error
  return errors.RunError(f'A worker failed: {type(error).__name__}: {error}')
