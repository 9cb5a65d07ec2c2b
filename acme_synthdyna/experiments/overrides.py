"""Reads settings from flags and files, and gives them to the agents."""

import ast
from collections.abc import Mapping, Sequence
import dataclasses
import pathlib
import re
from typing import Any

import tomli

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.experiments import runs
from acme_synthdyna.planning import settings as settings_lib

_WORDS = {'none': None, 'true': True, 'false': False}
_LIST_ITEM = r'(?:\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|[^,])+'


def parse_value(text: str, name: str = '') -> Any:
  """A number, None, True or False if `text` spells one, and otherwise text."""
  text = text.strip()
  if name.rpartition('.')[2] == 'torso':  # Its 'none' is a name.
    return text.strip('\'"').lower()
  try:
    return (
      _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    )
  except (ValueError, SyntaxError):
    return text


def parse_flags(assignments: Sequence[str], *, lists: bool) -> dict[str, Any]:
  """Reads `name=value`, or `name=a,b` if `lists`; names may be `agent.name`."""
  values = {}
  for assignment in assignments:
    name, equals, text = (part.strip() for part in assignment.rpartition('='))
    if not (name and equals and text):
      raise errors.InputError(f'Expected NAME=VALUE, not {assignment!r}.')
    if name in values:
      raise errors.InputError(f'{name} is given twice.')
    if lists:
      parts = text.strip('[]').split(',')
      values[name] = [parse_value(part, name) for part in parts if part.strip()]
    else:
      values[name] = parse_value(text, name)
  return values


def parse_agents(lists: Sequence[str]) -> list[runs.Entry]:
  """Reads `NAME` and `LABEL=NAME`, parted by commas that no brackets hold."""
  entries = []
  for text in lists:
    for item in filter(str.strip, re.findall(_LIST_ITEM, text)):
      label, _, name = map(str.strip, item.rpartition('='))
      entries.append(runs.Entry(name, label=label))
  return entries


def read_config(path: storage.Path) -> dict[str, Any]:
  """Reads a TOML file of settings and lists, with a table for any one agent."""
  try:
    document = tomli.loads(
      pathlib.Path(path).expanduser().read_text('utf-8-sig')
    )
  except (OSError, ValueError) as error:
    raise errors.InputError(
      f'Cannot read {path} as UTF-8 TOML: {error}.'
    ) from error

  def words(name: str, value: Any) -> Any:  # TOML has no None.
    if isinstance(value, list):
      return [words(name, x) for x in value]
    return parse_value(value, name) if isinstance(value, str) else value

  values: dict[str, Any] = {}
  for key, value in document.items():
    if isinstance(value, dict):
      values |= {f'{key}.{name}': words(name, v) for name, v in value.items()}
    else:
      values[key] = words(key, value)
  return values


def assign(
  entries: Sequence[runs.Entry], values: Mapping[str, Any]
) -> list[runs.Entry]:
  """Gives each setting, or grid if a list, to all the agents that have it."""
  known = {e.name: settings_lib.names(e.load().config_type) for e in entries}
  given: dict[str, dict[str, Any]] = {name: {} for name in known}
  # Names for one agent come last, and so win.
  for key in sorted(values, key=lambda key: '.' in key):
    agent, _, name = key.rpartition('.')
    if agent and agent not in known:
      raise errors.unknown(f'agent in {key!r}:', agent, known)
    addressed = [agent] if agent else list(known)
    takers = [label for label in addressed if name in known[label]]
    if not takers:
      choices = dict.fromkeys(n for label in addressed for n in known[label])
      raise errors.unknown('setting', name, choices)
    for label in takers:
      given[label][name] = values[key]
  return [with_values(entry, given[entry.name]) for entry in entries]


def with_values(entry: runs.Entry, values: Mapping[str, Any]) -> runs.Entry:
  """`entry`, with each list added to its grid and the rest to its settings."""
  grid = {name: v for name, v in values.items() if isinstance(v, list)}
  fixed = {name: v for name, v in values.items() if name not in grid}
  return dataclasses.replace(
    entry,
    settings={k: v for k, v in entry.settings.items() if k not in grid} | fixed,
    grid={k: v for k, v in entry.grid.items() if k not in fixed} | grid,
  )
