"""The source files behind a module: the user's own, or a whole package's."""

import ast
from collections.abc import Iterator
import functools
import hashlib
from importlib import machinery
from importlib import util
import pathlib
import sys
import sysconfig
import types
from typing import NamedTuple

import acme_synthdyna

_STANDARD_LIBRARY = pathlib.Path(sysconfig.get_path('stdlib'))
# These show results, and have no say in them.
_PRESENTATION = 'launchers', 'benchmarks', 'papers', 'analysis'


class Source(NamedTuple):
  """One of the user's modules, as it is on disk.

  Attributes:
    label: its path below the folder that it is imported from.
    digest: changes with all but its comments and layout.
    imports: the names that it imports anywhere, which need not be modules.
    bytecode: the `bytecode` of everything in it.
  """

  label: str
  digest: str
  imports: frozenset[str] = frozenset()
  bytecode: tuple[bytes, ...] = ()


def digest(data: bytes) -> str:
  """A short hash."""
  return hashlib.sha256(data).hexdigest()[:12]


def nested(code: types.CodeType) -> Iterator[types.CodeType]:
  """A code object, and those of the functions within it."""
  yield code
  for constant in code.co_consts:
    if isinstance(constant, types.CodeType):
      yield from nested(constant)


def bytecode(code: types.CodeType) -> bytes:
  """What a function does, without where it is written."""

  def plain(constant: object) -> object:
    if isinstance(constant, frozenset):
      return sorted(map(repr, constant))
    return None if isinstance(constant, types.CodeType) else repr(constant)

  parts = [
    (x.co_code, x.co_names, list(map(plain, x.co_consts))) for x in nested(code)
  ]
  return repr(parts).encode()


def _find(name: str) -> machinery.ModuleSpec | None:
  """Locates a module without importing it, or the packages above it."""
  if module := sys.modules.get(name):
    return getattr(module, '__spec__', None)
  parent = name.rpartition('.')[0]
  if not parent:
    return util.find_spec(name)
  folders = getattr(_find(parent), 'submodule_search_locations', None)
  if not folders:
    return None
  # By its last name alone, as a namespace package would look for its parent.
  return machinery.PathFinder.find_spec(name[len(parent) + 1 :], list(folders))


def is_installed(path: pathlib.Path) -> bool:
  """Whether a file is Python's own, or an installed package's."""
  return path.is_relative_to(_STANDARD_LIBRARY) or not {
    'site-packages',
    'dist-packages',
  }.isdisjoint(path.parts)


def is_users_file(name: str, outside: pathlib.Path) -> bool:
  """Whether a module is the user's own, and lies `outside` a folder."""
  spec = local(name) and _find(name)
  path = pathlib.Path(spec.origin or '').resolve() if spec else None
  return bool(path and not path.is_relative_to(outside.resolve()))


def local(name: str) -> Source | None:
  """A module's source, unless it is ours, installed, the script or absent."""
  if name.partition('.')[0] in ('', '__main__', acme_synthdyna.__name__):
    return None
  spec = _find(name)
  if not (spec and spec.origin and spec.has_location):
    return None
  path = pathlib.Path(spec.origin)
  if is_installed(path) or not path.is_file():
    return None
  is_package = spec.submodule_search_locations is not None
  return _read(name + '.__init__' * is_package, path.suffix, path.read_bytes())


@functools.lru_cache(maxsize=1024)
def _read(name: str, suffix: str, data: bytes) -> Source:
  label = name.replace('.', '/') + suffix
  try:
    syntax = ast.parse(data)
  except (SyntaxError, ValueError):  # It is compiled, or half edited.
    return Source(label, digest(data))
  imports = set()
  for node in ast.walk(syntax):
    if isinstance(node, ast.Import):
      imports |= {alias.name for alias in node.names}
    elif isinstance(node, ast.ImportFrom):
      above = name.split('.')[: -node.level] if node.level else []
      base = '.'.join(filter(None, [*above, node.module]))
      imports |= {base, *(f'{base}.{alias.name}' for alias in node.names)}
  compiled = compile(syntax, label, 'exec', dont_inherit=True)
  return Source(
    label,
    digest(ast.unparse(syntax).encode()),
    frozenset(imports),
    tuple(map(bytecode, nested(compiled))),
  )


def with_imports(names: set[str]) -> list[Source]:
  """The user's modules among `names`, and all of theirs that they import."""
  waiting, found = list(names), {}
  while waiting:
    name = waiting.pop()
    if name not in found:
      source = found[name] = local(name)
      waiting += [name.rpartition('.')[0], *(source.imports if source else ())]
  return [source for source in found.values() if source]


def _package_digest(paths: list[pathlib.Path]) -> str:
  texts = [path.read_bytes().replace(b'\r\n', b'\n') for path in paths]
  return digest(b'\0'.join(sorted(texts)))


def installed(name: str) -> str | None:
  """A digest of a top-level package's Python files, if it is installed."""
  spec = None if name in ('__main__', acme_synthdyna.__name__) else _find(name)
  if not spec:
    return None
  folders = map(pathlib.Path, spec.submodule_search_locations or ())
  paths = [path for folder in folders for path in folder.rglob('*.py')]
  if not paths and spec.has_location:
    paths = [pathlib.Path(str(spec.origin))]
  return _package_digest(paths) if paths and is_installed(paths[0]) else None


def _ours() -> str:
  root = pathlib.Path(acme_synthdyna.__file__).parent
  return _package_digest(
    [
      path
      for path in root.rglob('*.py')
      if set(path.relative_to(root).parts).isdisjoint(_PRESENTATION)
      # Bazel adds empty ones.
      and path.stat().st_size
    ]
  )


# Taken on import, as the files may change under a running process.
OURS = _ours()
