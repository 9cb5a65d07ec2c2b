"""Means with 95% intervals over runs, and tests of their differences."""

from collections.abc import Sequence
import math
import warnings

import numpy as np
import pandas as pd
from scipy import stats

from acme_synthdyna import errors
from acme_synthdyna import intervals
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments.store import results

_RESAMPLES = 10_000


def binned(
  traces: Sequence[results.Trace], axis: str, edges: np.ndarray
) -> np.ndarray:
  """[runs, bins] mean scores between `edges` of 'episodes' or 'steps'.

  Each score stands for the stretch since the one before it. Bins past the end
  of a run are NaN.

  Args:
    traces: the runs.
    axis: the field of a trace that `edges` measures.
    edges: [bins + 1] increasing positions.

  Returns:
    The means.
  """
  rows = []
  for trace in traces:
    positions = np.append(0, getattr(trace, axis))
    areas = np.append(
      0, np.cumsum(trace.scores * np.diff(positions), dtype=float)
    )
    rows.append(np.diff(np.interp(edges, positions, areas, right=np.nan)))
  return np.array(rows) / np.diff(edges)


def scores(runs: pd.DataFrame) -> pd.DataFrame:
  """A row for each agent on each task. One diverged run makes its means NaN."""
  rows = []
  is_evaluated = 'evaluation' in runs and any(runs['evaluation'].notna())
  for (env, metric, agent), group in runs.groupby(
    ['env', 'metric', 'agent'], sort=False
  ):
    row = {'env': env, 'metric': metric, 'agent': agent, 'runs': len(group)}
    row['diverged'] = (group['status'] == 'diverged').sum()
    for score in 'final', 'overall', *['evaluation'] * is_evaluated:
      row[score], row[f'{score}_interval'] = intervals.interval(
        group[score].to_numpy()
      )
    rows.append(row)
  return pd.DataFrame(rows)


def differences(
  runs: pd.DataFrame, baseline: str | None = None
) -> pd.DataFrame:
  """Each agent's final score less a baseline's, which is the best by default.

  Runs are paired by seed where both agents have the same seeds. Otherwise the
  test is Welch's.

  Args:
    runs: reported runs.
    baseline: the agent to compare with.

  Returns:
    A row for each other agent on each task that has the baseline.
  """
  if baseline and baseline not in set(runs['agent']):
    raise errors.unknown('baseline', baseline, runs['agent'].unique())
  rows = []
  for (env, metric), task in runs.groupby(['env', 'metric'], sort=False):
    finals = {
      agent: group.set_index('seed')['final'].sort_index()
      for agent, group in task.groupby('agent', sort=False)
      if group['final'].notna().all()
    }
    costs = {
      agent: metrics.sign(metric) * x.mean() for agent, x in finals.items()
    }
    base = baseline or min(costs, key=costs.__getitem__, default=None)
    for agent in finals if base in finals else ():
      if agent != base:
        row = {'env': env, 'metric': metric, 'agent': agent, 'baseline': base}
        rows.append(row | compare(finals[agent], finals[base]))
  return pd.DataFrame(rows)


def across_tasks(runs: pd.DataFrame) -> pd.DataFrame:
  """Each agent's interquartile mean over tasks (Agarwal et al., 2021).

  On each task the worst run scores 0 and the best 1, and a diverged one 0. The
  95% interval is from a bootstrap that draws runs within each task.

  Args:
    runs: reported runs.

  Returns:
    A row for each agent that ran on every task; none if there is one task.
  """
  task = runs.groupby(['env', 'metric']).ngroup()
  gains = -runs['metric'].map(metrics.sign) * runs['final']
  worst, best = (gains.groupby(task).transform(x) for x in ('min', 'max'))
  shares = ((gains - worst) / (best - worst)).mask(best == worst, 1)
  rows = []
  for agent, own in shares.mask(gains.isna(), 0).groupby(
    runs['agent'], sort=False
  ):
    samples = [x.to_numpy() for _, x in own.groupby(task)]
    if not len(samples) == task.nunique() > 1:
      continue
    low = high = np.nan
    if min(map(len, samples)) > 1:
      low, high = stats.bootstrap(
        samples,
        _interquartile_mean,
        n_resamples=_RESAMPLES,
        batch=100,
        method='percentile',
        random_state=0,
      ).confidence_interval
    row = {'agent': agent, 'tasks': len(samples), 'runs': len(own)}
    rows.append(
      row | {'iqm': _interquartile_mean(*samples), 'low': low, 'high': high}
    )
  return pd.DataFrame(rows)


def _interquartile_mean(*samples: np.ndarray, axis: int = -1) -> np.ndarray:
  """Each task counts equally, however many runs it has."""
  count = math.lcm(*(x.shape[axis] for x in samples))
  evened = [np.repeat(x, count // x.shape[axis], axis) for x in samples]
  return stats.trim_mean(np.concatenate(evened, axis), 0.25, axis)


def compare(first: pd.Series, second: pd.Series, *, pair: bool = True) -> dict:
  """The difference of two means, of scores indexed by seed, with its test."""
  paired = pair and first.index.equals(second.index) and not first.index.hasnans
  with warnings.catch_warnings():  # One run, or equal runs, give NaN.
    warnings.simplefilter('ignore')
    if paired:
      test = stats.ttest_rel(first.to_numpy(), second.to_numpy())
    else:
      test = stats.ttest_ind(
        first.to_numpy(), second.to_numpy(), equal_var=False
      )
    low, high = test.confidence_interval()
  return {
    'difference': first.mean() - second.mean(),
    'difference_interval': (high - low) / 2,
    't': float(test.statistic),
    'p': float(test.pvalue),
    'test': 'paired' if paired else 'two-sample',
  }
