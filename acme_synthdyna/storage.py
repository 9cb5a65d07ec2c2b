"""The one file format of results and checkpoints: `.npz` with a JSON header.

Files are written atomically, and read without pickle, so loading runs no code.
"""

from collections.abc import Iterator, Mapping
import contextlib
import json
import os
import pathlib
from typing import Any, BinaryIO
import uuid
import zipfile

import numpy as np
import tree

from acme_synthdyna import errors
from acme_synthdyna import types

FORMAT_VERSION = 2
PARTIAL_SUFFIX = '.partial'

Path = str | os.PathLike[str]


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
  """Yields a file that replaces `path` only once it is whole and on disk."""
  path = pathlib.Path(path).expanduser()
  partial = path.with_name(f'.{uuid.uuid4().hex}{PARTIAL_SUFFIX}')
  try:
    path.parent.mkdir(parents=True, exist_ok=True)
    with partial.open('wb') as file:
      yield file
      file.flush()
      os.fsync(file.fileno())
    partial.replace(path)
  except OSError as error:
    raise errors.StorageError(
      f'Cannot write {path}: {error.strerror}.'
    ) from error
  finally:
    with contextlib.suppress(OSError):
      partial.unlink()


def write_text(path: Path, text: str) -> None:
  """Writes a text file atomically."""
  with atomic(path) as file:
    file.write(text.encode())


def stamp(kind: str, header: Mapping[str, Any]) -> dict[str, Any]:
  """`header`, marked with its kind and the format version."""
  return {
    'format': f'acme_synthdyna.{kind}',
    'format_version': FORMAT_VERSION,
    **header,
  }


def check_stamp(path: Path, kind: str, header: Any) -> None:
  """Refuses a header that `stamp` did not make, or that is too new."""
  expected = stamp(kind, {})['format']
  if not isinstance(header, dict) or header.get('format') != expected:
    raise errors.StorageError(f'{path} is not an acme_synthdyna {kind} file.')
  if header.get('format_version') not in range(1, FORMAT_VERSION + 1):
    raise errors.StorageError(
      f'{path} has format version {header.get("format_version")}, and this '
      f'release reads up to {FORMAT_VERSION}. Upgrade acme_synthdyna.'
    )


@contextlib.contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
  """Turns the ways in which reading `path` can fail into a StorageError."""
  try:
    yield
  except OSError as error:
    raise errors.StorageError(
      f'Cannot read {path}: {error.strerror or error}.'
    ) from error
  except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
    raise errors.StorageError(
      f'{path} is truncated, damaged or not an acme_synthdyna {kind} file.'
    ) from error


def write(
  path: Path,
  kind: str,
  header: Mapping[str, Any],
  arrays: types.Tree,
  compress: bool = False,
) -> None:
  """Writes a header and a nest of arrays, each named by its place."""
  save = np.savez_compressed if compress else np.savez
  with atomic(path) as file:
    save(file, header=json.dumps(stamp(kind, header)).encode(), **named(arrays))


def read(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
  """Returns the header and the named arrays of a file from `write`."""
  with reading(path, kind), open(os.path.expanduser(path), 'rb') as file:
    arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    header = json.loads(arrays.pop('header').tobytes())
  check_stamp(path, kind, header)
  return header, arrays


def named(arrays: types.Tree) -> dict[str, Any]:
  """A nest's arrays, each named by its place."""
  return {_name(key): leaf for key, leaf in tree.flatten_with_path(arrays)}


def nest(like: types.Tree, arrays: Mapping[str, np.ndarray]) -> types.Tree:
  """Puts named arrays from `read` back into the structure of `like`."""
  try:
    return tree.map_structure_with_path(lambda key, _: arrays[_name(key)], like)
  except KeyError as error:
    raise errors.StorageError(
      f'The checkpoint lacks {error}: it was saved from other parts. Pass the '
      'same ones again, with the same class names.'
    ) from error


def _name(key: tuple[Any, ...]) -> str:
  return '/'.join(map(str, key))
