"""Makes settings of the keywords of a user's parts."""

from collections.abc import Callable, Collection, Mapping
import contextlib
import dataclasses
import inspect
from typing import Any, NamedTuple

from acme_synthdyna.planning import settings

# A run supplies the first three, and the last is Haiku's.
_NOT_SETTINGS = 'seed', 'config', 'discount', 'name'


class Keyword(NamedTuple):
  """One keyword of the part that an agent takes as `part`."""

  part: str
  name: str
  default: Any


def defaults(part: Any) -> dict[str, Any]:
  """The plain keywords of a function or class, or a dataclass's own values."""
  if _is_dataclass_instance(part):
    fields = (field for field in dataclasses.fields(part) if field.init)
    found = {field.name: getattr(part, field.name) for field in fields}
  else:
    found = {}
    with contextlib.suppress(TypeError, ValueError):  # It has no signature.
      keywords = inspect.signature(part).parameters
      found = {name: keyword.default for name, keyword in keywords.items()}
  return {
    name: value
    for name, value in found.items()
    if isinstance(value, int | float | str | None) and name not in _NOT_SETTINGS
  }


def keywords(
  parts: Mapping[str, Any], taken: Collection[str]
) -> dict[str, Keyword]:
  """By setting: the keyword's name, after its part's if that one is taken."""
  found: dict[str, Keyword] = {}
  for part, value in parts.items():
    for name, default in defaults(value).items():
      is_free = name not in taken and name not in found
      found[name if is_free else f'{part}_{name}'] = Keyword(
        part, name, default
      )
  return found


def extended(
  base: type[settings.Config], added: Mapping[str, Keyword]
) -> type[settings.Config]:
  """A config that has these settings too."""
  fields = [(name, Any, settings.like(x.default)) for name, x in added.items()]
  return dataclasses.make_dataclass(
    base.__name__, fields, bases=(base,), frozen=True, kw_only=True
  )


def bound(part: Any, values: Mapping[str, Any]) -> Any:
  """`part`, with other values for some of its `defaults`."""
  if not values:
    return part
  if _is_dataclass_instance(part):
    return dataclasses.replace(part, **values)
  return _Bound(part, tuple(values.items()))


def _is_dataclass_instance(part: Any) -> bool:
  return dataclasses.is_dataclass(part) and not isinstance(part, type)


@dataclasses.dataclass(frozen=True)
class _Bound:
  """A `functools.partial` that equals its twins, and shares their programs."""

  function: Callable
  values: tuple

  def __call__(self, *arguments: Any, **keywords: Any) -> Any:
    return self.function(*arguments, **dict(self.values) | keywords)
