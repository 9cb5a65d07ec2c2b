"""Loads stored results as data frames, from one folder or several."""

import json
import pathlib
from typing import NamedTuple

import numpy as np
import pandas as pd

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.experiments import store


class Trace(NamedTuple):
  """A run's scores, with the episodes and steps that had passed at each."""

  episodes: np.ndarray
  steps: np.ndarray
  scores: np.ndarray


def load_results(*directories: storage.Path) -> pd.DataFrame:
  """A row for each stored run, tuning runs included, as in `summary.csv`.

  Where folders disagree on a task's setup or an agent's settings, the folder is
  added to its name, so that unlike runs are never pooled.

  Args:
    *directories: folders that `run`, `sweep` or `reproduce` wrote.

  Returns:
    The rows, which also have `seconds` and the run's `path`.
  """
  frame = pd.concat(map(_load_folder, directories), ignore_index=True)
  for name, keys, detail in (
    ('env', ['env'], 'setup'),
    ('agent', ['env', 'agent'], 'claim'),
  ):
    differs = frame.groupby(keys)[detail].transform('nunique') > 1
    folder = frame.groupby([*keys, detail])['folder'].transform('first')
    frame.loc[differs, name] += ' (' + folder[differs] + ')'
  frame = frame.drop_duplicates(['env', 'agent', 'phase', 'settings', 'seed'])
  internal = ['format', 'format_version', 'setup', 'claim', 'folder']
  return frame.drop(columns=internal).reset_index(drop=True)


def _load_folder(directory: storage.Path) -> pd.DataFrame:
  directory = pathlib.Path(directory).expanduser()
  manifest = store.read_manifest(directory)
  rows = [
    storage.read(path, 'run')[0] | {'path': str(path)}
    for path in store.run_files(directory)
  ]
  if not rows:
    raise errors.StorageError(f'{directory} holds no finished run.')
  frame = store.summarize(manifest, rows)
  tasks = [manifest['tasks'][env] for env in frame['env']]
  return frame.assign(
    folder=str(directory),
    # The two runners give the same numbers, so their results may be pooled.
    setup=[json.dumps(task['setup'] | {'runner': None}) for task in tasks],
    claim=[
      json.dumps(task['agents'][agent]['settings'])
      for task, agent in zip(tasks, frame['agent'], strict=True)
    ],
  )


def with_traces(frame: pd.DataFrame) -> pd.DataFrame:
  """The reported runs among `load_results`' rows, each with its `trace`."""

  def read(path: str) -> Trace:
    arrays = storage.read(path, 'run')[1]
    steps = arrays['episode_length'].cumsum(dtype=np.int64)
    return Trace(1 + np.arange(len(steps)), steps, arrays['score'])

  reported = frame[frame['phase'] == 'report']
  return reported.assign(trace=reported['path'].map(read))


def load_curves(*directories: storage.Path) -> pd.DataFrame:
  """A row for each episode of each reported run, with `steps` and `score`."""
  curves = [
    pd.DataFrame(
      {
        **{name: run[name] for name in ('agent', 'env', 'seed', 'metric')},
        'episode': run['trace'].episodes,
        'steps': run['trace'].steps,
        'score': run['trace'].scores,
      }
    )
    for _, run in with_traces(load_results(*directories)).iterrows()
  ]
  return pd.concat(curves, ignore_index=True)
