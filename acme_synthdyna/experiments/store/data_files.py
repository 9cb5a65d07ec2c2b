"""The data files that a user's environment reads as it starts."""

import collections
from collections.abc import Callable, Hashable
import contextlib
import functools
import hashlib
import os
import pathlib
import sys
import threading

import acme_synthdyna
from acme_synthdyna.experiments.store import sources

# What the name of each file's digest starts with.
PREFIX = 'the file '
_NOT_THE_USERS = (
  *('/dev', '/etc', '/proc', '/sys', '/usr/lib', '/usr/share'),
  os.path.dirname(acme_synthdyna.__file__),
)
_CODE_AND_CACHES = '.py', '.pyc', '.cache', '.egg-info', '.dist-info'

# The user's code may cache what it has read, and so open a file only once.
_READ_BY: dict[Hashable, list[pathlib.Path]] = {}
# For each thread that is being watched, whether each file was only read.
_OPENED: dict[int, dict[str, bool]] = {}


def fingerprint(
  key: Hashable, start: Callable[[], None]
) -> tuple[tuple[str, str], ...]:
  """Names and digests of what `start` reads. It is called once for a `key`."""
  key = key, os.getcwd()
  if key not in _READ_BY:
    _READ_BY[key] = list(filter(_is_users_data, _read_by(start)))
  hashes = collections.defaultdict(list)
  for path in filter(pathlib.Path.is_file, _READ_BY[key]):
    hashes[PREFIX + path.name].append(_hash(path))
  return tuple(
    (name, sources.digest(b''.join(sorted(hashes[name]))))
    for name in sorted(hashes)
  )


def _read_by(start: Callable[[], None]) -> set[pathlib.Path]:
  _listen()
  opened = _OPENED[threading.get_ident()] = {}
  try:
    with contextlib.suppress(Exception):  # The run will say so, with its seed.
      start()
  finally:
    del _OPENED[threading.get_ident()]
  return {pathlib.Path(x) for x, is_read in opened.items() if is_read}


@functools.cache
def _listen() -> None:
  def note(event: str, arguments: tuple) -> None:
    if event == 'open' and threading.get_ident() in _OPENED:
      (file, _, flags), opened = arguments, _OPENED[threading.get_ident()]
      if not isinstance(file, int):
        path = os.path.abspath(os.fsdecode(file))
        writes = flags & (os.O_WRONLY | os.O_RDWR)
        opened[path] = opened.get(path, True) and not writes

  sys.addaudithook(note)


def _is_users_data(path: pathlib.Path) -> bool:
  return not (
    sources.is_installed(path)
    or any(map(path.is_relative_to, _NOT_THE_USERS))
    or any(part.endswith(_CODE_AND_CACHES) for part in path.parts)
  )


def _hash(path: pathlib.Path) -> bytes:
  hasher = hashlib.sha256()
  with path.open('rb') as file:
    while block := file.read(2**20):
      hasher.update(block)
  return hasher.digest()
