"""Settings from outside the code: the shipped ones, files, and flags."""

import ast
from collections.abc import Mapping, Sequence
import dataclasses
import functools
import json
import pathlib
from typing import Any

import tomli

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.experiments import runs
from acme_synthdyna.planning import settings as settings_lib

_HERE = pathlib.Path(__file__).parent
WINNERS = 'best.json'
_WORDS = {'none': None, 'true': True, 'false': False}


@functools.cache
def _shipped(name: str) -> dict[str, Any]:
  text = (_HERE / name).read_text()
  return json.loads(text) if name.endswith('.json') else tomli.loads(text)


def tuned_settings(setup: runs.Setup, entry: runs.Entry) -> dict[str, Any]:
  """The settings that a sweep found best for a built-in task, if any."""
  return _lookup('tuned.json', setup, entry)


def task_grid(setup: runs.Setup, entry: runs.Entry) -> dict[str, Any]:
  """The lists and fixed values that sweep was given, where not the preset's."""
  return _lookup('grids.toml', setup, entry)


def _lookup(name: str, setup: runs.Setup, entry: runs.Entry) -> dict[str, Any]:
  if entry.preset or not setup.is_standard:
    return {}
  return _shipped(name).get(setup.env, {}).get(entry.agent, {})


def read_winner(path: storage.Path, env: str, label: str) -> dict[str, Any]:
  """The settings that a folder's sweep chose, for `env` or its only task."""
  path = pathlib.Path(path).expanduser()
  path = path / WINNERS if path.is_dir() else path
  with storage.reading(path, 'winners'):
    stored = json.loads(path.read_text('utf-8-sig'))
  storage.check_stamp(path, 'winners', stored)
  tasks = stored['tasks']
  same_task = env in tasks
  env = next(iter(tasks)) if len(tasks) == 1 else env
  if label not in tasks.get(env, {}):
    known = [f'{agent} on {task}' for task in tasks for agent in tasks[task]]
    raise errors.InputError(
      f'{path} has no winner for {label} on {env}, only: {", ".join(known)}.'
    )
  winner = dict(tasks[env][label])
  if not same_task:  # The discount belongs to the task.
    del winner['discount']
  return winner


def parse_value(text: str) -> Any:
  """A number, None, True or False if `text` spells one, and otherwise text."""
  text = text.strip()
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
    name, equals, text = (part.strip() for part in assignment.partition('='))
    if not (name and equals and text):
      raise errors.InputError(f'Expected NAME=VALUE, not {assignment!r}.')
    if name in values:
      raise errors.InputError(f'{name} is given twice.')
    if lists:
      parts = text.strip('[]').split(',')
      values[name] = [parse_value(part) for part in parts if part.strip()]
    else:
      values[name] = parse_value(text)
  return values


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

  def words(value: Any) -> Any:  # TOML has no None.
    if isinstance(value, list):
      return list(map(words, value))
    return parse_value(value) if isinstance(value, str) else value

  values: dict[str, Any] = {}
  for key, value in document.items():
    if isinstance(value, dict):
      values |= {f'{key}.{name}': words(v) for name, v in value.items()}
    else:
      values[key] = words(value)
  return values


def assign(
  entries: Sequence[runs.Entry], values: Mapping[str, Any]
) -> list[runs.Entry]:
  """Gives each setting, or grid if a list, to all the agents that have it."""
  known = {
    e.name: settings_lib.names(e.load().agent.config_type) for e in entries
  }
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
