"""Figures and tables from stored results and logs alone."""

from collections.abc import Sequence
import glob
import os
import pathlib

import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import errors
from acme_synthdyna import labels
from acme_synthdyna import storage
from acme_synthdyna.analysis import acme_logs
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import statistics
from acme_synthdyna.analysis import tables
from acme_synthdyna.environments import registry
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.store import folders
from acme_synthdyna.experiments.store import results


def gather(
  sources: Sequence[storage.Path],
  env: str | None = None,
  *,
  runs: str | None = None,
) -> pd.DataFrame:
  """The reported runs in results folders, and in logs, with their traces.

  Args:
    sources: results folders, and logs as `PATH` or `LABEL=PATH`. A path may be
      a glob pattern.
    env: the task that the logs ran on, if the results do not settle it.
    runs: how to read a log that may hold several runs: as 'separate' runs, the
      'last' alone, or 'joined' into one. By default such a log is refused.

  Returns:
    A row for each run.
  """
  if runs and runs not in acme_logs.CHOICES:
    raise errors.unknown('choice of runs', runs, acme_logs.CHOICES)
  stored_in, logs = _sort_sources(sources)
  stored = (
    results.with_traces(results.load_results(*stored_in)) if stored_in else None
  )
  if stored is not None and stored.empty:
    raise errors.StorageError('These results hold only tuning runs so far.')
  frames = [] if stored is None else [stored]
  for label, paths in logs.items():
    task = _task_of_logs(stored, env)
    if stored is not None and label in set(stored['agent']):
      raise errors.InputError(
        f'The results already have an agent named {label}. Give its log '
        f'another label, as {label}_log={paths[0]}.'
      )
    frames.append(acme_logs.load(paths, label=label, runs=runs, **task))
  return pd.concat(frames, ignore_index=True)


def _sort_sources(
  sources: Sequence[storage.Path],
) -> tuple[list[pathlib.Path], dict[str, list[pathlib.Path]]]:
  """The folders of results, and each label's logs."""
  stored_in = []
  logs: dict[str, list[pathlib.Path]] = {}
  unlabelled = set()
  for source in map(str, sources):
    label, text = _labelled(source)
    if not (text and (paths := _matches(text))):
      raise errors.InputError(f'{text or source} does not exist.')
    for path in paths:
      if not (path / folders.MANIFEST).exists():
        name = label or path.resolve().stem
        logs.setdefault(name, []).append(path)
        unlabelled |= set() if label else {name}
      elif label:
        raise errors.InputError(
          f'{path} holds results, which name their own agents.'
        )
      else:
        stored_in.append(path)
  if not stored_in and not logs:
    raise errors.InputError('Name at least one folder of results.')
  # Acme names every log logs.csv, so equal names do not mean one agent.
  for name in unlabelled:
    if not all(map(logs[name][0].samefile, logs[name])):
      raise errors.InputError(
        f'Several logs would be named {name}. Give each as LABEL=PATH, with '
        'one label for the runs of one agent.'
      )
  return stored_in, logs


def _labelled(source: str) -> tuple[str, str]:
  """The label and the path in `[LABEL=]PATH`. Either may hold an `=`."""
  splits = [('', source)] + [
    (source[:i], source[i + 1 :]) for i, x in enumerate(source) if x == '='
  ]
  return next((x for x in splits if x[1] and _matches(x[1])), splits[-1])


def _matches(text: str) -> list[pathlib.Path]:
  path = os.path.expanduser(text)
  found = [path] if os.path.exists(path) else glob.glob(path, recursive=True)
  return sorted(map(pathlib.Path, found))


def _task_of_logs(stored: pd.DataFrame | None, env: str | None) -> dict:
  if stored is None:
    return {'env': env or 'logged'}
  tasks = list(stored['env'].unique())
  if env not in tasks and (env or len(tasks) != 1):
    raise errors.InputError(
      f'Say with --env which task the logs ran on: {", ".join(tasks)}.'
    )
  peers = stored[stored['env'] == (env or tasks[0])]
  # Every loop logs returns, so they are compared wherever a peer has them.
  peer = peers.sort_values('metric', key=lambda x: x != 'return').iloc[0]
  return {name: peer[name] for name in ('env', 'metric', 'final_episodes')}


@canvas.styled
def report(
  runs: pd.DataFrame, output_dir: storage.Path, *, baseline: str | None = None
) -> list[pd.DataFrame]:
  """Writes a figure for each task, and the tables, which it also returns.

  Args:
    runs: from `gather`.
    output_dir: where the files go.
    baseline: the agent that differences are from; by default each task's best.

  Returns:
    The scores, the differences between agents, and the scores across tasks,
    where there are any.
  """
  output_dir = pathlib.Path(output_dir).expanduser()
  made = {
    'scores': statistics.scores(runs),
    'differences': statistics.differences(runs, baseline),
    'across_tasks': statistics.across_tasks(runs),
  }
  made = {name: table for name, table in made.items() if len(table)}
  for name, table in made.items():
    tables.save(table, output_dir / name)
  styles = canvas.line_styles(runs['agent'])
  if (across := made.get('across_tasks')) is not None:
    figure, ((axis,),) = canvas.panels(1, 1, (5.0, 0.9 + 0.35 * len(across)))
    plots.across_tasks(axis, across, styles)
    canvas.save(figure, output_dir / 'across_tasks')
  stems: set[str] = set()
  for (env, metric), task in runs.groupby(['env', 'metric'], sort=False):
    figure, ((left, right),) = canvas.panels(
      1, 2, (4.2, 3.0 + 0.12 * task['agent'].nunique())
    )
    # An evaluator's episodes are not those of training, but its steps are.
    by_steps = 'is_evaluation' in task and task['is_evaluation'].any()
    plots.curves(left, task, styles, x='steps' if by_steps else None)
    plots.bars(right, task, styles)
    is_ours = env in registry.TASKS
    left.set_title(labels.task(env) if is_ours else canvas.literal(env))
    right.set_title('Final window')
    canvas.legend(figure, 3)
    stem = f'{runs_lib.slug(env)}_{metric}'
    stem += f'_{len(stems)}' * (stem in stems)  # Long names can share a slug.
    stems.add(stem)
    canvas.save(figure, output_dir / stem)
  return list(made.values())
