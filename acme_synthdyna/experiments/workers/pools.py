"""This machine's workers: threads, or processes."""

from collections.abc import Iterator
from concurrent import futures
import ctypes
import os
import pathlib
import queue
import threading
import time
from typing import Any

import jax
import loky

from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.experiments.drivers import watching
from acme_synthdyna.runtime import signals

# How long a run has to reach a point at which it can checkpoint.
_GRACE_SECONDS, _GPU_GRACE_SECONDS = 5, 30
_FOREIGN_GRACE_SECONDS = 2  # Someone else's environment may hang.


class Pool:
  """Runs groups, and drops the unfinished ones on stopping.

  Attributes:
    backlog: how many groups to keep submitted.
  """

  def __init__(self, backlog: int):
    self.backlog = backlog
    self._news: Any = queue.SimpleQueue()

  def submit(
    self, group: driving.Runs, checkpoint: pathlib.Path | None
  ) -> futures.Future:
    raise NotImplementedError

  def stop(self, running: list[futures.Future]) -> list[futures.Future]:
    """Returns the futures that are still worth waiting for."""
    return [future for future in running if future.done()]

  def news(self) -> Iterator[watching.News]:
    """What the runs have said since the last call."""
    while not self._news.empty():
      yield from self._news.get()

  def check(self) -> None:
    """Raises if no more results can come."""

  def close(self) -> None:
    raise NotImplementedError


class Threads(Pool):
  """Compiled loops release the interpreter's lock, and share compilations.

  The threads are daemons, since an executor's would keep Python from exiting
  for as long as an environment hangs.
  """

  def __init__(self, workers: int):
    super().__init__(2 * workers)
    on_cpu = jax.default_backend() == 'cpu'
    self._grace = _GRACE_SECONDS if on_cpu else _GPU_GRACE_SECONDS
    self._deadline: float | None = None  # Set on stopping.
    self._can_save: set[futures.Future] = set()
    self._saving: set[futures.Future] = set()
    self._jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
    self._threads = [
      threading.Thread(target=self._work, name=signals.WORKER, daemon=True)
      for _ in range(workers)
    ]
    for thread in self._threads:
      thread.start()

  def submit(
    self, group: driving.Runs, checkpoint: pathlib.Path | None
  ) -> futures.Future:
    future: futures.Future = futures.Future()

    def carry_on(news: list[watching.News]) -> bool:
      self._news.put(news)
      if self._deadline is None:
        return True
      self._saving.add(future)
      return False

    if driving.needs(group[0]).is_foreign:
      self._grace = _FOREIGN_GRACE_SECONDS
    if checkpoint:
      self._can_save.add(future)
      future.add_done_callback(self._can_save.discard)
    self._jobs.put((future, group, checkpoint, carry_on))
    return future

  def _work(self) -> None:
    for future, *arguments in iter(self._jobs.get, None):
      if self._deadline is None and future.set_running_or_notify_cancel():
        try:
          future.set_result(driving.drive(*arguments))
        except BaseException as error:
          future.set_exception(error)

  def stop(self, running: list[futures.Future]) -> list[futures.Future]:
    self._deadline = self._deadline or time.monotonic() + self._grace
    in_time = time.monotonic() < self._deadline
    awaited = self._can_save if in_time else self._can_save & self._saving
    return [f for f in running if not f.cancel() and (f in awaited or f.done())]

  def close(self) -> None:
    self._deadline = time.monotonic()
    for _ in self._threads:
      self._jobs.put(None)
    self._join(0.2)
    for thread in filter(threading.Thread.is_alive, self._threads):
      # Does to a thread what Ctrl-C does to the main one: it leaves its episode
      # at its next line of Python, and closes its environment.
      ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
      )
    self._join(1.2)

  def _join(self, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in self._threads:
      thread.join(deadline - time.monotonic())


class Processes(Pool):
  """A Python environment holds the interpreter's lock, so each gets its own."""

  def __init__(self, workers: int):
    super().__init__(workers)
    context = loky.backend.get_context()
    self._news, self._stopping = context.SimpleQueue(), context.Event()
    self._deadline: float | None = None
    self._executor = loky.ProcessPoolExecutor(
      workers,
      initializer=signals.follow_parent,
      initargs=(os.getpid(), self._news, self._stopping),
    )

  def submit(
    self, group: driving.Runs, checkpoint: pathlib.Path | None
  ) -> futures.Future:
    return self._executor.submit(driving.drive, group, checkpoint, _carry_on)

  def stop(self, running: list[futures.Future]) -> list[futures.Future]:
    if self._deadline is None:
      self._deadline = time.monotonic() + _FOREIGN_GRACE_SECONDS
      self._stopping.set()
    return (
      running if time.monotonic() < self._deadline else super().stop(running)
    )

  def close(self) -> None:
    self._executor.shutdown(kill_workers=True)


def _carry_on(news: list[watching.News]) -> bool:
  """In a worker process."""
  outbox, stopping = signals.inherited
  outbox.put(news)
  return not stopping.is_set()
