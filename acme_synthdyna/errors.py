"""The errors this package raises, each with a message fit to show as it is."""

from collections.abc import Collection, Iterable
import inspect
from typing import Any


class Error(Exception):
  """The base of the errors below."""


class InputError(Error, ValueError):
  """A setting, spec, observation or other input cannot be used."""


class StorageError(Error):
  """Results or a checkpoint cannot be read or written."""


class RunError(Error):
  """A run could not finish: its environment, process or cluster failed."""


class StalledError(RunError):
  """A run stopped making progress, and was ended."""


class StaleCodeError(RunError):
  """A worker has another copy of some code than the command has."""


class UnrepeatableError(RunError):
  """An environment could not be brought back to its checkpoint."""


class Interrupted(KeyboardInterrupt):
  """A signal stopped an experiment, which may have `kept` some of its work."""

  def __init__(self, signal_number: int, kept: bool):
    super().__init__(
      'Stopped. Run the same command again to continue.'
      if kept
      else 'Stopped before any run finished. Nothing was kept.'
    )
    self.signal_number = signal_number


class DivergenceError(Error, ArithmeticError):
  """Values were asked of an agent whose weights have diverged."""


class DivergenceWarning(RuntimeWarning):
  """An agent's weights have just diverged."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
  """The error for a name that is not one of `choices`."""
  return InputError(
    f'Unknown {kind} {name!r}. Choose from: {", ".join(choices)}.'
  )


class KeywordError(InputError, TypeError):
  """A class was called with a keyword that it does not take."""


def check_keywords(
  owner: str, given: Iterable[str], taken: Collection[str], hint: str = ''
) -> None:
  """Refuses a keyword that is not `taken`, and names those that are."""
  for name in given:
    if name not in taken:
      raise KeywordError(
        f'{owner} takes no keyword {name!r}. It takes: {", ".join(taken)}.'
        + hint
      )


class ChecksKeywords:
  """A base for dataclasses, whose own error would not list their fields."""

  def __new__(cls, *_: object, **keywords: object) -> Any:
    fields = getattr(cls, '__dataclass_fields__', {})
    if not keywords.keys() <= fields.keys():
      taken = inspect.signature(cls.__init__).parameters
      if all(x.kind != x.VAR_KEYWORD for x in taken.values()):
        check_keywords(cls.__name__, keywords, list(taken)[1:])
    return super().__new__(cls)
