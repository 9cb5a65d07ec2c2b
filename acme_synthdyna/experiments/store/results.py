"""Loads stored results as data frames, from one folder or several."""

import json
import pathlib
from typing import NamedTuple

import numpy as np
import pandas as pd

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.agents import registry as agent_registry
from acme_synthdyna.environments import registry as task_registry
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments.store import folders
from acme_synthdyna.experiments.store import records


class Trace(NamedTuple):
  """A run's scores, with the episodes and steps that had passed at each."""

  episodes: np.ndarray
  steps: np.ndarray
  scores: np.ndarray


def load_results(*directories: storage.Path) -> pd.DataFrame:
  """A row for each stored run, tuning runs included, as in `summary.csv`.

  Where folders disagree on a task's setup, an agent's settings or the code of
  either, the folder is added to its name, so that unlike runs are never pooled.
  Where a task's runs differ in their features, those join the agents' names.

  Args:
    *directories: folders that `run`, `sweep` or `reproduce` wrote.

  Returns:
    The rows, which also have `seconds` and the run's `path`.
  """
  frame = pd.concat(map(_load_folder, directories), ignore_index=True)
  _tell_apart(frame, 'env', ['env'], 'setup')
  differs = frame.groupby('env')['features'].transform('nunique') > 1
  frame.loc[differs, 'agent'] += ', ' + frame['features'][differs]
  _tell_apart(frame, 'agent', ['env', 'agent'], 'claim')
  frame = frame.drop_duplicates(['env', 'agent', 'phase', 'settings', 'seed'])
  frame = folders.with_stuck_runs(frame)
  internal = [
    'format',
    'format_version',
    'setup',
    'claim',
    'folder',
    'features',
  ]
  return frame.drop(columns=internal).reset_index(drop=True)


def _tell_apart(
  frame: pd.DataFrame, name: str, keys: list[str], detail: str
) -> None:
  """Adds the folder to a name, where equal keys differ in a detail."""
  differs = frame.groupby(keys)[detail].transform('nunique') > 1
  folder = frame.groupby([*keys, detail])['folder'].transform('first')
  frame.loc[differs, name] += ' (' + folder[differs] + ')'


def _load_folder(directory: storage.Path) -> pd.DataFrame:
  directory = pathlib.Path(directory).expanduser()
  manifest = folders.read_manifest(directory)
  rows = [
    storage.read(path, 'run')[0] | {'path': str(path)}
    for path in folders.run_files(directory)
  ]
  if not rows:
    raise errors.StorageError(f'{directory} holds no finished run.')
  frame = folders.summarize(manifest, rows)
  tasks = [manifest['tasks'][env] for env in frame['env']]
  return frame.assign(
    folder=str(directory),
    setup=list(map(_setup, tasks)),
    features=[_features(task['setup']) for task in tasks],
    claim=[
      _claim(directory, env, task, agent)
      for env, task, agent in zip(
        frame['env'], tasks, frame['agent'], strict=True
      )
    ],
  )


def _setup(task: dict) -> str:
  """All that two folders must agree on for their runs to be compared."""
  # The two runners give the same numbers, so their results may be pooled.
  free, code = ['runner'], task.get('code', {})
  if task['setup']['metric'] not in metrics.OF_FEATURES:
    free += ['features', 'bounds']
    code = task.get('code_without_features', code)
  setup = {k: v for k, v in task['setup'].items() if v and k not in free}
  return json.dumps([setup, code])


def _features(setup: dict) -> str:
  given = filter(None, map(setup.get, ['features', 'bounds']))
  return ' within '.join(given) or 'default features'


def _claim(directory: pathlib.Path, env: str, task: dict, agent: str) -> str:
  """All that two folders must agree on for an agent's runs to be pooled."""
  claim = task['agents'][agent]
  code = [task.get('package'), task.get('code'), claim.get('code')]
  is_built_in = (
    env in task_registry.TASKS
    and claim['preset'] in agent_registry.AGENTS
    and ':' not in ''.join(map(str, task['setup'].values()))
  )
  if 'code' not in claim and not is_built_in:  # Format 1 cannot vouch for it.
    code = [str(directory.resolve())]
  return json.dumps([claim['preset'], claim['settings'], code])


def with_traces(frame: pd.DataFrame) -> pd.DataFrame:
  """The reported runs among `load_results`' rows, each with its `trace`."""

  def read(path: str, episodes: int) -> Trace:
    arrays = storage.read(path, 'run')[1]
    steps, scores = (
      arrays['episode_length'].cumsum(dtype=np.int64),
      arrays['score'],
    )
    if episodes < len(scores):  # See `store.with_stuck_runs`.
      steps, scores = steps[-1:], scores.sum(keepdims=True)
    return Trace(1 + np.arange(len(steps)), steps, scores)

  reported = frame[frame['phase'] == 'report']
  traces = list(map(read, reported['path'], reported['episodes']))
  return reported.assign(trace=pd.Series(traces, reported.index, object))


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


def evaluations(runs: pd.DataFrame) -> pd.DataFrame:
  """A row for each evaluation of some runs, with `steps` and `seconds`."""
  columns = ['agent', 'env', 'seed', 'steps', 'seconds', 'evaluation']
  rows = []
  for run in runs.dropna(subset='path').itertuples():
    arrays = storage.read(run.path, 'run')[1]
    found = (arrays.get(name, ()) for name in records.EVALUATION_ARRAYS)
    rows += [
      (run.agent, run.env, run.seed, *x) for x in zip(*found, strict=True)
    ]
  return pd.DataFrame(rows, columns=columns).astype({'steps': int})


def load_evaluations(*directories: storage.Path) -> pd.DataFrame:
  """`evaluations`, for every reported run in some folders."""
  runs = load_results(*directories)
  return evaluations(runs[runs['phase'] == 'report'])
