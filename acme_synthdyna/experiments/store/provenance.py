"""Fingerprints the code behind a run, so that unlike runs are never mixed.

A fingerprint covers the source of the user's modules, and every function and
value in memory that the run can reach. It needs no help from the user.
"""

import collections
from collections.abc import Iterable, Iterator, Sequence
import contextlib
import dataclasses
import dis
import functools
import hashlib
import os
import random
import sys
import types
from typing import Any

from absl import flags
import jax
import numpy as np

from acme_synthdyna.experiments.store import data_files
from acme_synthdyna.experiments.store import sources

# Pairs of a name, such as 'maze.py', and a digest.
Code = tuple[tuple[str, str], ...]

IN_PYTHON = 'what was made in Python'
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random
_PLAIN = types.NoneType, bool, int, float, complex, str, bytes, np.dtype

# What a run does to a cache or a counter of the user's is no edit.
_AFTER_RUNNING: dict[tuple[str, str], str] = {}
_LOADED: set[tuple[str, str]] = set()


@dataclasses.dataclass(frozen=True)
class Root:
  """Something that a run uses, and the module that named it, if one did."""

  value: Any
  module: str = ''


def fingerprint(roots: Iterable[Root]) -> Code:
  """The code that `roots` can reach."""
  pairs = _Walk(roots).digests().items()
  code = tuple(sorted((n, _AFTER_RUNNING.get((n, d), d)) for n, d in pairs))
  _LOADED.update(code)
  return code


def excuse_changes(roots: Iterable[Root], before: Code) -> None:
  """Takes what `roots` have become, by being run, for what they were."""
  after = _Walk(roots).digests()
  for name, digest in before:
    if name in after:
      _AFTER_RUNNING[name, after[name]] = digest


def lacking(roots: Iterable[Root], code: Code) -> list[str]:
  """The modules of another process's `code` that differ in this one."""
  unchecked = IN_PYTHON, data_files.PREFIX
  wanted = {pair for pair in code if not pair[0].startswith(unchecked)}
  if not wanted <= _LOADED:
    fingerprint(roots)
  return sorted(name for name, _ in wanted - _LOADED)


def state_of(value: Any) -> str:
  """A digest of all that `value` holds or can reach now."""
  return sources.digest(
    repr(sorted(_Walk([Root(value)]).digests().items())).encode()
  )


def generators(roots: Iterable[Root]) -> list[Any]:
  """The random generators that `roots` can reach."""
  return list(_Walk(roots).generators.values())


class _Walk:
  """Hashes each root, and each definition that it reaches, under its module."""

  def __init__(self, roots: Iterable[Root]):
    self.generators: dict[int, Any] = {}
    self._hashes: dict[str, list] = collections.defaultdict(list)
    self._modules: set[str] = set()
    self._source = functools.cache(sources.local)
    self._definitions: dict[int, Any] = {}
    self._waiting = list(roots)
    self._packages = {root.module.partition('.')[0] for root in self._waiting}
    while self._waiting:
      root = self._waiting.pop(0)
      self._modules.add(root.module)
      if source := self._source(root.module):
        self._hashes[source.label].append(self._hash(root.value, root.module))
      elif root.module in ('', '__main__'):
        self._hashes[IN_PYTHON].append(self._hash(root.value, ''))

  def digests(self) -> dict[str, str]:
    hashes = {name: sorted(found) for name, found in self._hashes.items()}
    for source in sources.with_imports(self._modules):
      hashes.setdefault(source.label, []).append(source.digest)
    for package in filter(None, self._packages):
      if digest := sources.installed(package):
        hashes[package] = [digest]
    return {k: sources.digest(repr(v).encode()) for k, v in hashes.items()}

  def _hash(self, root: Any, module: str) -> str:
    hasher, stack = hashlib.sha256(), [root]
    seen: dict[int, tuple[int, Any]] = {}
    # A path beside a module differs from machine to machine.
    home = os.path.dirname(getattr(sys.modules.get(module), '__file__', ''))
    while stack:
      value = stack.pop()
      if isinstance(value, str | os.PathLike):
        value = str(value).removeprefix(home)
      if isinstance(value, _PLAIN):
        hasher.update(f'{value!r},'.encode())
      elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        hasher.update(f'{value.dtype}{value.shape}'.encode() + value.tobytes())
      elif id(value) in seen:
        hasher.update(f'<{seen[id(value)][0]}>'.encode())
      else:
        if not isinstance(value, tuple):
          seen[id(value)] = len(seen), value
        parts = self._parts(value, is_root=value is root and bool(module))
        hasher.update(f'{type(value).__name__}[{len(parts)}]'.encode())
        stack += parts
    return hasher.hexdigest()

  def _parts(self, value: Any, is_root: bool) -> Sequence[Any]:
    """What a value consists of."""
    if isinstance(value, _GENERATORS):  # Each run seeds them.
      if not isinstance(value, random.SystemRandom):
        self.generators[id(value)] = value
      return []
    if isinstance(value, type | types.FunctionType):
      return self._definition(value, is_root)
    match value:
      case types.ModuleType():
        self._modules.add(value.__name__)
        return [value.__name__]
      case flags.FlagValues():
        return []
      case dict() | list() | tuple():
        items = value.items() if isinstance(value, dict) else value
        return [type(value), *items]
      case set() | frozenset():
        return sorted(value, key=repr)
      case types.MethodType():
        return [value.__func__, value.__self__]
      case property():
        return [value.fget, value.fset]
      case functools.cached_property():
        return [value.func]
    with contextlib.suppress(Exception):  # Files and locks have no contents.
      return _contents(value)
    return [type(value)]

  def _definition(self, value: Any, is_root: bool) -> list[Any]:
    is_class = isinstance(value, type)
    module = value.__module__ if is_class else value.__globals__.get('__name__')
    module, name = str(module), value.__qualname__
    source = self._source(module)
    self._modules.add(module)
    if source and '<' not in name and not is_root:
      # It is hashed apart, so that a change is blamed on its own file.
      if id(value) not in self._definitions:
        self._definitions[id(value)] = value
        self._waiting.append(Root(value, module))
      return [module, name]
    is_script = module == '__main__' or module not in sys.modules
    if is_class:
      members = [
        (key, member)
        for key, member in sorted(vars(value).items())
        if not key.startswith('__') or isinstance(member, types.FunctionType)
      ]
      is_users = source or is_script
      return [name, *value.__bases__, *members] if is_users else [module, name]
    cells = [x.cell_contents for x in value.__closure__ or () if _is_filled(x)]
    parts = [value.__defaults__, value.__kwdefaults__, *cells]
    if not (source or is_script):
      return [module, name, *parts]
    # Bytecode varies with Python's version, so a source on disk stands for it.
    identity: Any = sources.bytecode(value.__code__)
    if source and identity in source.bytecode:
      identity = name, '<' in name and source.bytecode.index(identity)
    elif source and value.__code__.co_filename.startswith('<'):
      identity = name  # It was generated, as a dataclass's methods are.
    for variable in _variables(value):
      self._hashes[f'${variable}'] = [os.environ.get(variable)]
    return [identity, *parts, *_reads(value, cells)]


def _is_filled(cell: types.CellType) -> bool:
  with contextlib.suppress(ValueError):
    return cell.cell_contents is not cell
  return False


def _reads(function: Any, cells: list[Any]) -> Iterator[tuple[str, Any]]:
  """The globals that a function names, also as attributes of modules."""
  codes = list(sources.nested(function.__code__))
  names = sorted({name for code in codes for name in code.co_names})
  spaces, opened = [function.__globals__], set()

  def open_up(value: Any) -> None:
    if id(value) not in opened:
      opened.add(id(value))
      if isinstance(value, flags.FlagValues):
        spaces.append(value.flag_values_dict())
      elif isinstance(value, types.ModuleType) and _may_be_users(value):
        spaces.append(vars(value))

  for value in *cells, *_imports(function, codes):
    open_up(value)
    if isinstance(value, types.ModuleType):
      yield 'import', value
  for space in spaces:
    for name in names:
      if name in space and not name.startswith('__'):
        open_up(space[name])
        yield name, space[name]


def _variables(function: Any) -> Iterator[str]:
  """The environment variables that a function seems to read."""
  for code in sources.nested(function.__code__):
    if {'environ', 'getenv'} & set(code.co_names):
      for text in code.co_consts:
        if isinstance(text, str) and text.isidentifier() and text.isupper():
          yield text


def _may_be_users(module: types.ModuleType) -> bool:
  is_namespace = not getattr(module, '__file__', None)
  return bool(sources.local(module.__name__)) or (
    is_namespace and hasattr(module, '__path__')
  )


def _imports(function: Any, codes: list[types.CodeType]) -> Iterator[Any]:
  """Imports the user's modules that a function imports only when it is run."""
  for code in codes:
    steps = [
      x for x in dis.get_instructions(code) if 'EXTENDED' not in x.opname
    ]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
      if step.opname == 'IMPORT_NAME' and (
        level.argval or sources.local(step.argval)
      ):
        with contextlib.suppress(Exception):  # The run will say so, if it must.
          yield __import__(
            step.argval, function.__globals__, None, names.argval, level.argval
          )


def _contents(value: Any) -> list[Any]:
  """An object's state, much as pickle would take it."""
  if isinstance(value, jax.Array | np.generic):
    return [np.asarray(value)]
  if isinstance(value, flags.FlagHolder):
    return [value.value]
  if dataclasses.is_dataclass(value):  # Without what it has cached.
    fields = [getattr(value, x.name) for x in dataclasses.fields(value)]
    return [type(value), *fields]
  if hasattr(type(value), '__get__') and hasattr(value, '__wrapped__'):
    return [value.__wrapped__]  # As `jax.jit` and `staticmethod` have.
  reduced = value.__reduce_ex__(4)
  if isinstance(reduced, str):
    return [reduced]
  return [list(x) if isinstance(x, Iterator) else x for x in reduced]
