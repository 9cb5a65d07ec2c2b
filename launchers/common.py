"""What every launcher does around its `main`.

Launchers import the library inside `main`, so that `--help` needs no JAX.
"""

from collections.abc import Callable, Iterable
import os
import signal
import sys
import threading
from typing import Any, NoReturn

from absl import app
from absl import flags
from absl import logging
import tqdm

from acme_synthdyna import errors
from acme_synthdyna.runtime import cache
from acme_synthdyna.runtime import signals

_TRACEBACK = flags.DEFINE_bool('traceback', False, 'Show where an error arose.')
# JAX refuses to start a GPU if both are set. Old releases know only the first.
_MEMORY_FRACTIONS = 'XLA_PYTHON_CLIENT_MEM_FRACTION', 'XLA_CLIENT_MEM_FRACTION'


def launch(main: Callable[..., None], *, takes_arguments: bool = False) -> None:
  """Parses the flags and calls `main`, ending in one line if it fails."""
  if {'-h', '--help'} & set(sys.argv):
    print(sys.modules['__main__'].__doc__)
    key_flags = flags.FLAGS.get_key_flags_for_module(sys.argv[0])
    for flag in [*key_flags, flags.FLAGS['traceback']]:
      default = (
        '' if flag.default in (None, []) else f' (default: {flag.default})'
      )
      print(
        flags.text_wrap(
          f'--{flag.name}: {flag.help}{default}',
          indent=' ' * 6,
          firstline_indent='  ',
        )
      )
    return

  def guarded(argv: list[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    os.environ.setdefault('TF_CPP_MIN_LOG_LEVEL', '3')
    if not any(name in os.environ for name in _MEMORY_FRACTIONS):
      os.environ[_MEMORY_FRACTIONS[0]] = '0.9'
    cache.enable()
    # Its own lock is a semaphore, which an abrupt exit would report as leaked.
    tqdm.tqdm.set_lock(threading.RLock())
    sys.unraisablehook = _hear_lost_ctrl_c
    sys.path.append(os.getcwd())  # For `module:name`, as `python -m` allows.
    try:
      if argv[1:] and not takes_arguments:
        raise errors.InputError(f'Unexpected argument {argv[1]!r}. See --help.')
      main(*argv[1:])
    except KeyboardInterrupt as stop:
      number = getattr(stop, 'signal_number', signal.SIGINT)
      _exit(str(stop) or 'Stopped.', 128 + number)
    except Exception as error:
      if _TRACEBACK.value:
        raise
      cause = str(error)
      if not isinstance(error, errors.Error):
        cause = f'{type(error).__name__}: {cause} (--traceback shows where)'
      _exit(f'Error: {" ".join(cause.split())}', 1)

  app.run(guarded)


def _hear_lost_ctrl_c(unraisable: Any) -> None:
  """Python drops a Ctrl-C that lands in JAX's garbage collection callback."""
  if isinstance(unraisable.exc_value, KeyboardInterrupt):
    _exit('Stopped.', 128 + signal.SIGINT, abruptly=True)
  sys.__unraisablehook__(unraisable)


def _exit(message: str, status: int, abruptly: bool = False) -> NoReturn:
  print(message, file=sys.stderr, flush=True)
  # Python's shutdown can crash under a thread that is still inside XLA.
  if abruptly or any(t.name == signals.WORKER for t in threading.enumerate()):
    sys.stdout.flush()
    os._exit(status)
  sys.exit(status)


def print_tables(frames: Iterable[Any], style: str = 'terminal') -> None:
  """Prints data frames, each after a blank line."""
  from acme_synthdyna.analysis import tables

  for frame in frames:
    print(f'\n{tables.render(frame, style)}')
