"""The settings that sweeps have chosen: those that ship, and a folder's."""

import functools
import json
import pathlib
from typing import Any

import tomli

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.experiments import runs
from acme_synthdyna.experiments import setups

_HERE = pathlib.Path(__file__).parent
WINNERS = 'best.json'


@functools.cache
def _shipped(name: str) -> dict[str, Any]:
  text = (_HERE / name).read_text()
  return json.loads(text) if name.endswith('.json') else tomli.loads(text)


def tuned_settings(setup: setups.Setup, entry: runs.Entry) -> dict[str, Any]:
  """The settings that a sweep found best for a built-in task, if any."""
  return _lookup('tuned.json', setup, entry)


def task_grid(setup: setups.Setup, entry: runs.Entry) -> dict[str, Any]:
  """The lists and fixed values that sweep was given, where not the preset's."""
  return _lookup('grids.toml', setup, entry)


def _lookup(
  name: str, setup: setups.Setup, entry: runs.Entry
) -> dict[str, Any]:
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
  if not same_task:  # These belong to the task.
    del winner['discount']
    winner.pop('torso', None)
  return winner
