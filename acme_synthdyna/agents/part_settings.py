"""Makes settings of the keywords of a user's parts."""

from collections.abc import Callable, Collection, Mapping
import dataclasses
import functools
import inspect
from typing import Any, NamedTuple

from acme_synthdyna.planning import parts as parts_lib
from acme_synthdyna.planning import settings


class Keyword(NamedTuple):
  """One keyword of the part that an agent takes as `part`."""

  part: str
  name: str
  default: Any


def keywords(
  parts: Mapping[str, Any], taken: Collection[str]
) -> dict[str, Keyword]:
  """By setting: the keyword's name, after its part's if that one is taken."""
  found: dict[str, Keyword] = {}
  for part, value in parts.items():
    for name, default in parts_lib.defaults(value).items():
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
  if parts_lib.is_dataclass_instance(part):
    return dataclasses.replace(part, **values)
  return _Bound(part, tuple(values.items()))


@dataclasses.dataclass(frozen=True)
class _Bound:
  """A `functools.partial` that equals its twins, and shares their programs."""

  function: Callable
  values: tuple

  @property
  def __signature__(self) -> inspect.Signature:
    return inspect.signature(
      functools.partial(self.function, **dict(self.values))
    )

  def __call__(self, *arguments: Any, **keywords: Any) -> Any:
    return self.function(*arguments, **dict(self.values) | keywords)
