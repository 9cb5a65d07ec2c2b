"""Keeps signals out of bookkeeping, and ends workers with their parent.

A worker imports this first, so it imports nothing slow.
"""

from collections.abc import Iterator
import contextlib
import ctypes
import os
import signal
import sys
import threading
from typing import Any

import psutil

WORKER = 'synthdyna-worker'  # The name of threads that a stop may leave behind.

_PR_SET_PDEATHSIG = 1

inherited: list[Any] = []


@contextlib.contextmanager
def noted() -> Iterator[list[int]]:
  """Notes the first SIGINT or SIGTERM; a second one acts as usual."""
  received: list[int] = []
  is_main = threading.current_thread() is threading.main_thread()
  previous: dict[int, Any] = {}

  def put_back() -> None:
    for number, handler in previous.items():
      signal.signal(number, handler)

  def note(number: int, _: Any) -> None:
    received.append(number)
    put_back()

  try:
    for number in (signal.SIGINT, signal.SIGTERM) if is_main else ():
      # None is a handler from outside Python, which could not be put back.
      if (handler := signal.getsignal(number)) is not None:
        previous[number] = handler
        signal.signal(number, note)
    yield received
  finally:
    put_back()


@contextlib.contextmanager
def postponed() -> Iterator[None]:
  """Delivers the first SIGINT or SIGTERM only once the block has ended."""
  with noted() as received:
    yield
  for number in received:
    signal.raise_signal(number)


def follow_parent(parent: int, *channels: Any) -> None:
  """Leaves Ctrl-C to `parent`, and ends this process however that one ends.

  On Linux the kernel does it, even to code that holds the interpreter's lock.
  It does so as soon as the thread that started this process ends.

  Args:
    parent: the id of the process that started this one.
    *channels: lead to it, and are kept as `inherited`.
  """
  inherited[:] = channels
  signal.signal(signal.SIGINT, signal.SIG_IGN)
  if sys.platform == 'linux':
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:  # It has ended already.
      os._exit(1)
  else:
    threading.Thread(target=_exit_after, args=[parent], daemon=True).start()


def _exit_after(process: int) -> None:
  with contextlib.suppress(psutil.NoSuchProcess):
    psutil.Process(process).wait()
  os._exit(1)
