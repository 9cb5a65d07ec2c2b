"""Keeps compiled programs from one command to the next, in JAX's own cache.

JAX's keys hold a program, its options and JAX's release, so no entry goes
stale. Its lock lets commands share the folder.
"""

import contextlib
import hashlib
import os
import pathlib
import platform

import filelock

_MOST_BYTES = 2**30
_LOCK_SECONDS = 5


def enable() -> None:
  """Call it before JAX is imported. Worker processes inherit it."""
  if 'JAX_COMPILATION_CACHE_DIR' in os.environ:
    return
  home = os.environ.get('XDG_CACHE_HOME') or '~/.cache'
  folder = pathlib.Path(home, 'acme_synthdyna', _processor()).expanduser()
  with contextlib.suppress(OSError):  # With no folder, it compiles each time.
    # Whoever can write there can run code as this user.
    folder.mkdir(0o700, parents=True, exist_ok=True)
    _drop_unfinished(folder)
    os.environ['JAX_COMPILATION_CACHE_DIR'] = str(folder)
    for name, value in {
      'JAX_COMPILATION_CACHE_MAX_SIZE': _MOST_BYTES,
      'JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS': 0,
      'JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES': -1,
    }.items():
      os.environ.setdefault(name, str(value))


def _processor() -> str:
  """Machines that share a home folder may not share an instruction set."""
  described = platform.machine() + platform.processor()
  with contextlib.suppress(OSError), open('/proc/cpuinfo') as lines:
    described += next((x for x in lines if x.startswith(('flags', 'Feat'))), '')
  return hashlib.sha256(described.encode()).hexdigest()[:12]


def _drop_unfinished(folder: pathlib.Path) -> None:
  """JAX dates an entry once it is whole, and stumbles on one that is not."""
  with filelock.FileLock(folder / '.lockfile', timeout=_LOCK_SECONDS):
    for entry in folder.glob('*-cache'):
      if not entry.with_name(f'{entry.name[:-6]}-atime').exists():
        entry.unlink()
