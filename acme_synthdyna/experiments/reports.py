"""Figures and tables from stored results and Acme's logs alone."""

from collections.abc import Sequence
import pathlib

import pandas as pd

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.experiments import acme_logs
from acme_synthdyna.experiments import plots
from acme_synthdyna.experiments import results
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import statistics
from acme_synthdyna.experiments import store
from acme_synthdyna.experiments import tables


def gather(
  sources: Sequence[storage.Path], env: str | None = None
) -> pd.DataFrame:
  """The reported runs in results folders, and in Acme logs, with their traces.

  Args:
    sources: results folders, and logs as `PATH` or `LABEL=PATH`.
    env: the task that the logs ran on, if the results do not settle it.

  Returns:
    A row for each run.
  """
  folders, logs = [], []
  for source in map(str, sources):
    label, _, text = (
      ('', '', source)
      if pathlib.Path(source).exists()
      else source.partition('=')
    )
    path = pathlib.Path(text or source).expanduser()
    if not path.exists():
      raise errors.InputError(f'{path} does not exist.')
    if not (path / store.MANIFEST).exists():
      logs.append((label if text and label else path.resolve().stem, path))
    elif text and label:
      raise errors.InputError(
        f'{path} holds results, which name their own agents.'
      )
    else:
      folders.append(path)
  if not folders and not logs:
    raise errors.InputError('Name at least one folder of results.')

  frames = (
    [results.with_traces(results.load_results(*folders))] if folders else []
  )
  if logs:
    task = _task_of_logs(frames[0] if frames else None, env)
    frames += [
      acme_logs.load(path, label=label, **task) for label, path in logs
    ]
  runs = pd.concat(frames, ignore_index=True)
  if runs.empty:
    raise errors.StorageError('These results hold only tuning runs so far.')
  return runs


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


@plots.styled
def report(
  runs: pd.DataFrame, output_dir: storage.Path, *, baseline: str | None = None
) -> list[pd.DataFrame]:
  """Writes a figure for each task, and the tables, which it also returns.

  Args:
    runs: from `gather`.
    output_dir: where the files go.
    baseline: the agent that differences are from; by default each task's best.

  Returns:
    The scores and, where there is more than one agent, the differences.
  """
  output_dir = pathlib.Path(output_dir).expanduser()
  made = {
    'scores': statistics.scores(runs),
    'differences': statistics.differences(runs, baseline),
  }
  made = {name: table for name, table in made.items() if len(table)}
  for name, table in made.items():
    tables.save(table, output_dir / name)
  styles = plots.line_styles(runs['agent'])
  stems: set[str] = set()
  for (env, metric), task in runs.groupby(['env', 'metric'], sort=False):
    figure, ((left, right),) = plots.panels(
      1, 2, (4.2, 3.0 + 0.12 * task['agent'].nunique())
    )
    plots.curves(left, task, styles)
    plots.bars(right, task, styles)
    left.set_title(plots.literal(env))
    right.set_title('Final window')
    plots.legend(figure, 3)
    stem = f'{runs_lib.slug(env)}_{metric}'
    stem += f'_{len(stems)}' * (stem in stems)  # Long names can share a slug.
    stems.add(stem)
    plots.save(figure, output_dir / stem)
  return list(made.values())
