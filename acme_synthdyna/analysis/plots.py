"""Learning curves and bars of scores."""

from collections.abc import Mapping
from typing import Any

from matplotlib import axes as axes_lib
from matplotlib import figure as figure_lib
import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna.analysis import statistics

# A figure, and its tables by name.
Drawn = tuple[figure_lib.Figure, dict[str, pd.DataFrame]]

_BINS = 200
METRIC_LABELS = {
  'mse': 'Mean squared value error',
  'rmse': 'Root value error',
  'return': 'Return',
  'return_error': 'Squared error against returns',
  'rollout_error': "Squared error against the target's returns",
  'mspbe': 'MSPBE',
  'mb_mspbe': 'MB-MSPBE',
  'lstd_loss': 'LSTD loss',
  'lstd_distance': 'Distance from the LSTD solution',
  'start_value': 'Learned value of the start',
}


def band(
  axis: axes_lib.Axes,
  x: np.ndarray,
  runs: np.ndarray,
  label: str,
  style: Mapping[str, Any],
) -> np.ndarray:
  """Draws the mean of [runs, x] scores in its 95% interval, and returns it."""
  mean, spread = statistics.interval(runs)
  # Legends skip a label that starts with an underscore, but not after a space.
  axis.plot(x, mean, label=f' {canvas.literal(label)}', **style)
  axis.fill_between(
    x,
    mean - spread,
    mean + spread,
    color=style['color'],
    alpha=0.2,
    linewidth=0,
  )
  return mean


def curves(
  axis: axes_lib.Axes,
  runs: pd.DataFrame,
  styles: Mapping[str, Any],
  *,
  x: str | None = None,
  last: int | None = None,
  bins: int = _BINS,
) -> None:
  """Learning curves. One ends in a cross where the first of its runs diverges.

  Args:
    axis: where to draw.
    runs: runs with traces, on one task and metric.
    styles: from `line_styles`.
    x: 'episodes', 'steps' or 'seconds'; by default episodes, if all runs agree.
    last: shows only this many of the last episodes or steps.
    bins: the most points on a curve.
  """
  finished = runs[runs['status'] == 'ok']
  x = x or ('episodes' if finished['episodes'].nunique() == 1 else 'steps')
  field = 'steps' if x == 'seconds' else x
  means = []
  for agent, group in runs.groupby('agent', sort=False):
    end = int(group[field].min())
    start = max(end - (last or end), 0)
    edges = np.unique(np.linspace(start, end, bins + 1).round())
    pace = (group['seconds'] / group['steps']).median() if x == 'seconds' else 1
    diverged = (group['status'] == 'diverged').sum()
    label = (
      f'{agent} (diverged: {diverged} of {len(group)})' if diverged else agent
    )
    scores = statistics.binned(group['trace'], field, edges)
    mean = band(axis, pace * edges[1:], scores, label, styles[agent])
    drawn = np.flatnonzero(np.isfinite(mean))
    if diverged and len(drawn):
      point = pace * edges[1:][drawn[-1]], mean[drawn[-1]]
      axis.plot(*point, 'x', color=styles[agent]['color'], markeredgewidth=2)
    means += list(mean[drawn])
  metric = runs['metric'].iloc[0]
  axis.set(xlabel=x.capitalize(), ylabel=METRIC_LABELS.get(metric, metric))
  axis.locator_params('x', nbins=6)
  if (
    means
    and not last
    and metric != 'return'
    and 0 < 50 * min(means) < max(means)
  ):
    axis.set_yscale('log')
    axis.set_ylim(min(means) / 2, max(means) * 2)


def evaluations(
  axis: axes_lib.Axes, found: pd.DataFrame, x: str, style: Mapping[str, Any]
) -> None:
  """An agent's median greedy return and quartiles, by 'steps' or 'seconds'."""
  points = found.groupby('steps')
  positions = points[x].median()
  low, middle, high = (
    points['evaluation'].quantile(q) for q in (0.25, 0.5, 0.75)
  )
  label = f' {canvas.literal(found["agent"].iloc[0])}'
  axis.plot(positions, middle, label=label, marker='.', **style)
  axis.fill_between(
    positions, low, high, color=style['color'], alpha=0.15, linewidth=0
  )
  axis.set(xlabel=x.capitalize(), ylabel='Greedy return')
  axis.locator_params('x', nbins=4)


def bars(
  axis: axes_lib.Axes,
  runs: pd.DataFrame,
  styles: Mapping[str, Any],
  score: str = 'final',
) -> None:
  """Each agent's mean score with its 95% interval, as horizontal bars."""
  table = statistics.scores(runs)
  means, spreads = table[score].fillna(0), table[f'{score}_interval'].fillna(0)
  drawn = axis.barh(
    range(len(table)),
    means,
    xerr=spreads,
    color=[styles[agent]['color'] for agent in table['agent']],
    error_kw={'linewidth': 1, 'capsize': 2, 'ecolor': '0.35'},
  )
  texts = ['diverged' if np.isnan(x) else f'{x:.3g}' for x in table[score]]
  axis.bar_label(drawn, texts, padding=3, fontsize=8)
  axis.set_yticks(range(len(table)), map(canvas.literal, table['agent']))
  axis.invert_yaxis()
  axis.margins(x=0.22)
  axis.set_xlabel(METRIC_LABELS.get(table['metric'][0], table['metric'][0]))
