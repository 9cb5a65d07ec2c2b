"""Finds what a name such as `my_module:make_env` refers to."""

from collections.abc import Mapping
import pkgutil
from typing import Any

from acme_synthdyna import errors


def resolve(kind: str, name: str, registry: Mapping[str, str]) -> Any:
  """Imports a registered name, or one of the form `module:attribute`."""
  if name not in registry and ':' not in name:
    raise errors.unknown(kind, name, [*registry, 'MODULE:NAME'])
  try:
    return pkgutil.resolve_name(registry.get(name, name))
  except (ImportError, AttributeError, ValueError) as error:
    raise errors.InputError(f'Cannot load {kind} {name!r}: {error}.') from error


def extra(module: str, name: str) -> Any:
  """Imports a module that the optional extra `name` installs."""
  try:
    return pkgutil.resolve_name(module)
  except ImportError as error:
    raise errors.InputError(
      f'This needs the {name} extra ({error}). In a clone of acme_synthdyna, '
      f'run: pip install ".[{name}]"'
    ) from error
