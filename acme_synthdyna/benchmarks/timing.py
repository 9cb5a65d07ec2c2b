"""Clocks, and the fresh processes that keep one timing from helping another."""

from collections.abc import Callable
from concurrent import futures
import gc
import multiprocessing
import os
import resource
import sys
import threading
import time
from typing import Any, NamedTuple


class Timing(NamedTuple):
  """Seconds to compile, seconds of steady work, and the process's peak MiB."""

  compile: float
  steady: float
  memory: float


def seconds(work: Callable[..., Any], *args: Any) -> float:
  """The wall time of `work(*args)`."""
  started = time.perf_counter()
  work(*args)
  return time.perf_counter() - started


def peak_mebibytes() -> float:
  """The most memory that this process has held."""
  peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
  return peak / (2**20 if sys.platform == 'darwin' else 2**10)


def in_new_process(function: Callable[..., Any], *args: Any) -> Any:
  """Calls `function` where all is imported, but nothing is compiled."""
  context = multiprocessing.get_context('forkserver')
  context.set_forkserver_preload([__package__])
  return _in_process(context, _frozen, function, *args)


def _frozen(function: Callable[..., Any], *args: Any) -> Any:
  gc.freeze()  # Or its first sweep copies every page shared with the server.
  return function(*args)


def in_cold_process(function: Callable[..., Any], *args: Any) -> Any:
  """Calls `function` in a new interpreter."""
  return _in_process(multiprocessing.get_context('spawn'), function, *args)


def _in_process(context: Any, function: Callable[..., Any], *args: Any) -> Any:
  with futures.ProcessPoolExecutor(1, context, _end_with_command) as pool:
    return pool.submit(function, *args).result()


def _end_with_command() -> None:
  def wait(command: Any) -> None:
    command.join()
    os._exit(1)

  command = multiprocessing.parent_process()
  threading.Thread(target=wait, args=[command], daemon=True).start()
