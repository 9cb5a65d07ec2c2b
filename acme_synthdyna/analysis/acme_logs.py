"""Turns the logs of any agent into runs to compare; see docs/logs.md."""

from collections.abc import Sequence
import itertools
import pathlib
import re

import numpy as np
import pandas as pd

from acme_synthdyna import errors
from acme_synthdyna.analysis import log_files
from acme_synthdyna.experiments.store import results

CHOICES = 'separate', 'last', 'joined'
_SCORE_COLUMNS = {'return': 'episode_return', 'mse': 'value_error'}
_COUNTS = ['episodes', 'steps']
# `make_vec_env` names a Monitor file like this for each parallel environment.
_WORKER = re.compile(r'\d+\.monitor\.csv')


def load(
  paths: Sequence[pathlib.Path],
  *,
  label: str,
  env: str,
  metric: str = 'return',
  final_episodes: int | None = None,
  runs: str | None = None,
) -> pd.DataFrame:
  """Rows like those of `results.with_traces`, one for each logged run.

  Args:
    paths: one agent's logs, and folders that hold them at any depth.
    label: the agent's name.
    env: the task that it ran on.
    metric: 'return' reads `episode_return`, and 'mse' reads `value_error`.
    final_episodes: the window of the final score; by default the last tenth.
    runs: one of `CHOICES`, for a file that may hold several runs.

  Returns:
    The rows. A log has no seed, so these runs are compared unpaired.
  """
  column = _SCORE_COLUMNS.get(metric, metric)
  tables: dict[pathlib.Path, pd.DataFrame] = {}
  for path in paths:
    for file, table in _find(path, column, label).items():
      if not any(map(file.samefile, tables)):
        tables[file] = table
  identity = {'agent': label, 'env': env, 'seed': np.nan, 'metric': metric}
  rows, writers = [], {}
  for file, table in _merge_workers(tables, runs).items():
    if table['open_cell'].iloc[-1] == column:
      log_files.note(
        file,
        f'has no final newline. Its last {column} is taken to be whole: '
        f'{table["score"].iloc[-1]:g}.',
      )
    for run in _runs(file, table, runs):
      writers[run['counter'].iloc[0]] = file
      rows.append(identity | _summary(file, run, final_episodes))
  if len(writers.keys() - {None}) > 1:
    kinds = [
      f'{f} counts {p}steps' for p, f in writers.items() if p is not None
    ]
    raise errors.InputError(
      f'The logs of {label} come from different loggers: {", and ".join(kinds)}'
      ". Choose one kind with a pattern, as LABEL='FOLDER/**/NAME.csv'."
    )
  return pd.DataFrame(rows)


def _find(
  path: pathlib.Path, column: str, label: str
) -> dict[pathlib.Path, pd.DataFrame]:
  files = sorted(path.rglob('*.[ct]sv')) if path.is_dir() else [path]
  tables = {
    file: table
    for file in files
    if (table := log_files.read(file, column)) is not None
  }
  if not tables:
    raise errors.StorageError(
      f'{path} holds neither stored results nor a log with the column {column}.'
    )
  # Acme writes to logs/LOGGER/logs.csv.
  loggers = sorted(
    {f.parent.name for f in tables if f.match('logs/*/logs.csv')}
  )
  if len(loggers) > 1:
    patterns = [f"'{label}={path}/**/{name}/logs.csv'" for name in loggers]
    raise errors.InputError(
      f'{path} holds the logs of {" and ".join(loggers)}. Choose with '
      f'{" or ".join(patterns)}; if each is a run, put * for its name.'
    )
  for file, table in tables.items():
    if table.empty:
      raise errors.StorageError(f'{file} has no whole row.')
  return tables


def _merge_workers(
  tables: dict[pathlib.Path, pd.DataFrame], choice: str | None
) -> dict[pathlib.Path, pd.DataFrame]:
  """`tables`, with one for each folder of a run's parallel Monitors."""
  folders: dict[pathlib.Path, list[pathlib.Path]] = {}
  for file, table in tables.items():
    if _WORKER.fullmatch(file.name) and 'monitor_time' in table:
      folders.setdefault(file.parent, []).append(file)
  tables = dict(tables)
  for folder, files in folders.items():
    if len(files) == 1 or choice == 'separate':
      continue
    if choice != 'joined':
      raise errors.InputError(
        f'{folder} holds {len(files)} numbered Monitor files. Pass '
        '--runs=joined if they are the parallel environments of one run, or '
        '--runs=separate if each is a run.'
      )
    workers = [tables.pop(file) for file in files]
    for worker in workers:  # The clock starts again when a run is resumed.
      time = worker['monitor_time']
      worker['monitor_time'] = (
        time.diff().where(lambda x: x >= 0, time).cumsum()
      )
    merged = pd.concat(workers).sort_values('monitor_time', kind='stable')
    tables[folder] = merged.assign(header=0).reset_index(drop=True)
  return tables


def _runs(
  file: pathlib.Path, table: pd.DataFrame, choice: str | None
) -> list[pd.DataFrame]:
  """The chosen runs in a file, each with rising `episodes` and `steps`."""
  named = (
    [table] if choice == 'joined' else [x for _, x in table.groupby('run')]
  )
  parts = [x for rows in named for x in _split(file, _with_counts(file, rows))]
  parts.sort(key=lambda part: part.index[-1])
  if len(parts) > 1 and not choice:
    second = sorted(part.index[0] for part in parts)[1]
    cause = (
      f'{table["run"][second]} begins'
      if len(named) > 1
      else 'its counts start again'
    )
    raise errors.InputError(
      f'{file} may hold {len(parts)} runs: {cause} at line {second}. Pass '
      '--runs=separate to count each, --runs=last to keep the last, or '
      '--runs=joined if they are one run that was carried on.'
    )
  if choice == 'last':
    parts = parts[-1:]
  parts = [_later_rows_win(file, part) for part in parts]
  if choice != 'joined':
    return parts
  for before, part in itertools.pairwise(parts):
    part[_COUNTS] += before[_COUNTS].iloc[-1]
  return [pd.concat(parts)]


def _with_counts(file: pathlib.Path, table: pd.DataFrame) -> pd.DataFrame:
  """`table` with its rows' own `episodes` and `steps`, less a cut last row."""
  lengths = table['episode_length']
  if 'monitor_time' in table:
    is_cut = table['monitor_time'].diff() < 0
    part = (is_cut | (table['header'].diff() != 0)).cumsum()
    episodes = lengths.groupby(part).cumcount() + 1
    steps = lengths.groupby(part).cumsum()
    counter = None
  else:
    counter = _own_prefix(file, table)
    episodes, steps = (table[counter + name] for name in _COUNTS)
    # Rows from before the counter's first report are the first episodes.
    early = episodes.isna().cummin()
    episodes = episodes.mask(early, early.cumsum())
    steps = steps.mask(early, lengths.cumsum())
    # A count that lost digits falls behind the other.
    fewest_steps = (episodes.diff() - 1).clip(lower=0) + lengths.fillna(1)
    is_cut = (episodes.diff() > 0) != (steps.diff() >= fewest_steps)
    is_cut &= table['open_cell'].isin([counter + name for name in _COUNTS])
    if 'eval' in counter:
      table = _with_training_counts(table)
  table = table.assign(episodes=episodes, steps=steps, counter=counter)
  if table['open_cell'].iloc[-1] and is_cut.iloc[-1]:
    log_files.note(
      file, f'is cut short at line {table.index[-1]}, which is left out.'
    )
    table = table.iloc[:-1]
  is_counted = (table[_COUNTS] > 0).all(axis=1)
  if not is_counted.all():
    raise log_files.damaged(
      file, is_counted.idxmin(), 'its episodes or steps are blank or 0'
    )
  return table


def _own_prefix(file: pathlib.Path, table: pd.DataFrame) -> str:
  """Of all the counts that a `Counter` shares, those of the file's writer."""
  lengths = table['episode_length']

  def evidence(prefix: str) -> tuple:
    episodes, steps = (
      table[prefix + name] - table[prefix + name].shift(fill_value=0)
      for name in _COUNTS
    )
    # Others' counts stand still, are blank, or move by other episodes' lengths.
    is_foreign = ~(episodes.abs() > 0) | (
      (episodes == 1) & ((steps - lengths).abs() > 0)
    )
    return (
      -is_foreign.sum(),
      bool(prefix) and prefix.rstrip('_') in (file.stem, file.parent.name),
      ((episodes == 1) & (steps == lengths)).sum(),
      -np.nan_to_num((steps / episodes - lengths).abs().mean()),
      prefix in ('', 'actor_'),
    )

  prefixes = log_files.prefixes(list(table))
  if not prefixes:
    raise errors.StorageError(f'{file} has no columns of episodes and steps.')
  return max(prefixes, key=evidence)


def _with_training_counts(table: pd.DataFrame) -> pd.DataFrame:
  """An evaluator's rows, with how far training had come, if they say so."""
  others = [p for p in log_files.prefixes(list(table)) if 'eval' not in p]
  for prefix in 'actor_', *sorted(others, key=lambda p: 'learner' in p):
    if np.any(table.get(f'{prefix}steps', 0) > 0):
      return table.assign(
        trained_episodes=table.get(f'{prefix}episodes', np.nan),
        trained_steps=table[f'{prefix}steps'],
      )
  return table


def _split(file: pathlib.Path, table: pd.DataFrame) -> list[pd.DataFrame]:
  """The rows, parted wherever their counts start again from the beginning."""
  episodes = table['episodes']
  gaps, first = episodes.diff(), episodes.iloc[0]
  # A thinned rerun's first row may come anywhere before the second row.
  second = next((x for x in episodes if x > first), first + 1)
  starts = (gaps <= 0) & (episodes < second)
  parts = [part for _, part in table.groupby(starts.cumsum())]

  # Writers that take turns step back far more often than a run is resumed...
  back = (gaps <= 0) & (episodes != first)
  mixed = back & (back.sum() > max(3, len(table) / 10))
  # ...or leave rows that could as well carry on an earlier part.
  for part in parts[:-1]:
    end, later = part['episodes'].iloc[-1], table.index > part.index[-1]
    mixed |= later & back & ~starts & (episodes > end)
    mixed |= later & (gaps > 1) & (gaps.median() == 1) & (episodes == end + 1)
  if mixed.any():
    raise errors.InputError(
      f'{file} seems to mix the rows of several runs, or to be out of order, '
      f'as at line {mixed.idxmax()}. Give each run its own file, or add a '
      'column `run` and pass --runs=separate.'
    )
  return parts


def _later_rows_win(file: pathlib.Path, table: pd.DataFrame) -> pd.DataFrame:
  """The rows, less those that were written again after a resume."""
  episodes, steps = table['episodes'], table['steps']
  # Unchecked, one damaged count would pass for a resume, and erase good rows.
  disagree = (episodes.diff() > 0) & (steps.diff() <= 0)
  disagree |= (steps.diff() == table['episode_length']) & (episodes.diff() < 1)
  lowest_later = (
    episodes.iloc[::-1].cummin().iloc[::-1].shift(-1).fillna(np.inf)
  )
  kept = table[episodes < lowest_later].copy()
  disagree |= (kept['steps'].diff() <= 0).reindex(table.index, fill_value=False)
  if disagree.any():
    raise log_files.damaged(
      file,
      disagree.idxmax(),
      'its episodes and steps disagree with earlier rows',
    )
  if len(kept) < len(table):
    log_files.note(
      file,
      f'steps back at line {(episodes.diff() <= 0).idxmax()}, as after a '
      f'resume. Later rows replace {len(table) - len(kept):,} earlier ones.',
    )
  return kept


def _summary(
  file: pathlib.Path, run: pd.DataFrame, final_episodes: int | None
) -> dict:
  """A run's scores. Each row stands for the episodes since the one before."""
  episodes, steps = run[_COUNTS].to_numpy(np.int64).T
  scores = run['score'].where(np.isfinite(run['score'])).to_numpy()
  end, start = episodes[-1], 0
  gaps = np.diff(episodes)
  if len(gaps) and episodes[0] > (1 if gaps.max() == 1 else 10 * gaps.max()):
    start = episodes[0] - gaps[0]
    log_files.note(
      file,
      f'begins at episode {episodes[0]:,}. Its scores leave out the earlier '
      'ones. If another file holds them, join the two into one file.',
    )
  edges = np.append(start, episodes)
  weights = np.diff(edges)
  trace = results.Trace(episodes, steps, scores)

  is_evaluation = 'eval' in (run['counter'].iloc[0] or '')
  if 'trained_steps' in run:
    trace = _along_training(run, scores, weights)
  elif is_evaluation:
    log_files.note(
      file, "has no actor_steps, so its curve is over the evaluator's steps."
    )
  if is_evaluation and final_episodes:
    # The window is of training episodes, so take the same share of these.
    trained = np.max(run.get('trained_episodes', np.nan))
    share = final_episodes / trained if trained > 0 else 0.1
    final_episodes = max(round(share * end), 1)
  window = final_episodes or max((end - start) // 10, 1)
  in_window = np.diff(edges.clip(min=end - window))

  if len(run) < end - start or len(run) == 1:
    log_files.note(
      file,
      f'has {len(run):,} row(s) for {end - start:,} episode(s), and its final '
      f"score rests on {np.count_nonzero(in_window):,}. Acme's default logger "
      'keeps one row a second, and a CSVLogger keeps all.',
    )
  if window > end - start:
    log_files.note(
      file,
      f'is shorter than the final window of {window:,} episodes, so its final '
      'score is of the whole log.',
    )
  return {
    'status': 'diverged' if np.isnan(scores).any() else 'ok',
    # One NaN spoils both means, even at a weight of 0.
    'final': np.average(scores, weights=in_window),
    'overall': np.average(scores, weights=weights),
    'episodes': int(end),
    'steps': int(trace.steps[-1]),
    'is_evaluation': is_evaluation,
    'trace': trace,
  }


def _along_training(
  run: pd.DataFrame, scores: np.ndarray, weights: np.ndarray
) -> results.Trace:
  """An evaluator's mean score at each count of the actor's steps."""
  trained = run['trained_steps'].fillna(0).cummax().to_numpy(np.int64)
  steps, group = np.unique(trained, return_inverse=True)
  sizes = np.bincount(group, weights)
  means = np.bincount(group, weights * scores) / sizes
  return results.Trace(sizes.cumsum(), steps, means)
