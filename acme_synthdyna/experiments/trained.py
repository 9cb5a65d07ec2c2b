"""Loads the agents that reported runs have kept."""

import dataclasses
import json
import pathlib
from typing import Any

import pandas as pd

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.agents import registry as agent_registry
from acme_synthdyna.environments import registry as task_registry
from acme_synthdyna.experiments import choices
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import setups
from acme_synthdyna.experiments.store import folders
from acme_synthdyna.experiments.store import results
from acme_synthdyna.experiments.store import sources

_LIBRARIES = 'gymnasium', 'gymnax', 'bsuite'


def load_agent(
  folder: storage.Path,
  agent: str | runs_lib.Entry,
  *,
  seed: int | None = None,
  env: str | setups.Setup | None = None,
) -> Any:
  """A reported run's trained agent.

  Args:
    folder: where the run is stored.
    agent: its label, or its Entry.
    seed: its seed; by default the lowest.
    env: its task's name or Setup, where the folder has several.

  Returns:
    The agent. A memory of past steps holds only the latest.
  """
  rows = results.load_results(folder).query('phase == "report"')
  label = getattr(agent, 'name', agent)
  for column, kind, wanted in (
    ('agent', 'agent', label),
    ('env', 'task', getattr(env, 'env', env)),
    ('seed', 'seed', seed),
  ):
    if wanted is not None and wanted not in set(rows[column]):
      raise errors.unknown(kind, wanted, map(str, rows[column].unique()))
    rows = rows if wanted is None else rows[rows[column] == wanted]
  if rows['env'].nunique() > 1:
    raise errors.InputError(
      f'Say with `env` which task: {", ".join(rows["env"].unique())}.'
    )
  row = rows.iloc[0]
  return restored(row, stored_run(row, agent, env))


def restored(row: pd.Series, run: runs_lib.Run) -> Any:
  """The agent that a row of `load_results` kept, given its `stored_run`."""
  path = folders.agent_file(pathlib.Path(row['path']))
  if not path.exists():
    raise errors.StorageError(
      f'The run of {row["agent"]} kept no agent. Only our own agents are kept, '
      'and not by release 0.1.0.'
    )
  agent = run.make_agent()
  agent.take_up(storage.read(path, 'agent')[1])
  return agent


def stored_run(
  row: pd.Series, agent: Any = None, env: Any = None
) -> runs_lib.Run:
  """The Run behind a row of `load_results`.

  Args:
    row: the row.
    agent: its Entry or name, if the caller has given one.
    env: its Setup or name, likewise.

  Returns:
    The run.
  """
  folder = pathlib.Path(row['path']).parents[1]
  record = folders.read_manifest(folder)['tasks'][row['env']]['setup']
  made = comparisons.MADE.get(comparisons.origin(row.to_dict()))
  setup, entry = made or (None, None)
  entry = agent if isinstance(agent, runs_lib.Entry) else entry
  if entry is None:
    if row['preset'] not in agent_registry.AGENTS:
      _check_name(row['preset'], folder, agent, 'its Entry as `agent`')
    entry = runs_lib.Entry(row['preset'], label=row['agent'])
  if isinstance(env, setups.Setup):
    setup = env
  elif setup is None:
    library, _, name = row['env'].partition(':')
    is_listed = library in _LIBRARIES and ':' not in name
    named = [
      record.get(x) or '' for x in ('features', 'policy', 'target_policy')
    ]
    for text in filter(choices.is_users, named):
      _check_name(text, folder, None, 'its Setup as `env`')
    if not (is_listed or row['env'] in task_registry.TASKS):
      _check_name(row['env'], folder, env, 'its Setup as `env`')
    setup = setups.Setup(row['env'], **record)
  else:  # Runs of one task and code may differ in their features.
    setup = dataclasses.replace(setup, **record)
  settings = json.loads(row['settings'])
  return comparisons.make_runs(setup, entry, settings, [int(row['seed'])])[0]


def _check_name(
  name: str, folder: pathlib.Path, given: Any, remedy: str
) -> None:
  """A folder may name the user's own modules, but no other code to run."""
  module, colon, attribute = name.partition(':')
  if not colon:
    raise errors.InputError(
      f'{name} was made in Python, and a folder holds no code. In Python, pass '
      f'{remedy}.'
    )
  # A dotted name could reach whatever the user's file has imported.
  is_own = attribute.isidentifier() and sources.is_users_file(module, folder)
  if name != given and not is_own:
    raise errors.InputError(
      f'{folder} names {name}, which is not in a file of yours on the path. If '
      f'you trust that code, pass {remedy}, in Python.'
    )
