"""Learning curves and bars of scores."""

from collections.abc import Mapping
from typing import Any

from matplotlib import axes as axes_lib
from matplotlib import figure as figure_lib
import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import intervals
from acme_synthdyna import labels
from acme_synthdyna.analysis import statistics

# A figure, and its tables by name.
Drawn = tuple[figure_lib.Figure, dict[str, pd.DataFrame]]

_BINS = 50, 200  # The fewest by default, and the most.


def band(
  axis: axes_lib.Axes,
  x: np.ndarray,
  runs: np.ndarray,
  label: str,
  style: Mapping[str, Any],
) -> np.ndarray:
  """Draws the mean of [runs, x] scores in its band, and returns it."""
  mean, low, high = intervals.band(runs)
  # Legends skip a label that starts with an underscore, but not after a space.
  axis.plot(x, mean, label=f' {labels.agent(label)}', **style)
  axis.fill_between(
    x,
    low,
    high,
    color=style['color'],
    alpha=0.2,
    linewidth=0,
    gid=canvas.RANGE if 1 < len(runs) < intervals.FEWEST_RUNS else None,
  )
  return mean


def curves(
  axis: axes_lib.Axes,
  runs: pd.DataFrame,
  styles: Mapping[str, Any],
  *,
  x: str | None = None,
  last: int | None = None,
  bins: int | None = None,
) -> None:
  """Learning curves. One ends in a cross where the first of its runs diverges.

  Args:
    axis: where to draw.
    runs: runs with traces, on one task and metric.
    styles: from `line_styles`.
    x: 'episodes', 'steps' or 'seconds'; by default episodes, if all runs agree.
    last: shows only this many of the last episodes or steps.
    bins: the most points on a curve; by default, one for every 20 episodes.
  """
  finished = runs[runs['status'] == 'ok']
  x = x or ('episodes' if finished['episodes'].nunique() == 1 else 'steps')
  field = 'steps' if x == 'seconds' else x
  bins = bins or int(np.clip(runs['episodes'].max() // 20, *_BINS))
  means = []
  for agent, group in runs.groupby('agent', sort=False):
    end = int(group[field].min())
    start = max(end - (last or end), 0)
    edges = np.unique(np.linspace(start, end, bins + 1).round())
    pace = (group['seconds'] / group['steps']).median() if x == 'seconds' else 1
    diverged = (group['status'] == 'diverged').sum()
    label = (
      f'{agent}, {diverged} of {len(group)} diverged' if diverged else agent
    )
    scores = statistics.binned(group['trace'], field, edges)
    mean = band(axis, pace * edges[1:], scores, label, styles[agent])
    drawn = np.flatnonzero(np.isfinite(mean))
    if diverged and len(drawn):
      point = pace * edges[1:][drawn[-1]], mean[drawn[-1]]
      axis.plot(*point, 'x', color=styles[agent]['color'], markeredgewidth=2)
    means += list(mean[drawn])
  metric = runs['metric'].iloc[0]
  axis.set(xlabel=x.capitalize(), ylabel=labels.METRICS.get(metric, metric))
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
  label = f' {labels.agent(found["agent"].iloc[0])}'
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
  """Each agent's mean score with its band, as horizontal bars."""
  table = statistics.scores(runs)
  means, lows, highs = np.nan_to_num(
    [
      intervals.band(group.to_numpy())
      for _, group in runs.groupby('agent', sort=False)[score]
    ]
  ).T
  drawn = axis.barh(
    range(len(table)),
    means,
    xerr=np.abs([means - lows, highs - means]),
    color=[styles[agent]['color'] for agent in table['agent']],
    error_kw={'linewidth': 1, 'capsize': 2, 'ecolor': '0.35'},
  )
  texts = ['diverged' if np.isnan(x) else f'{x:.3g}' for x in table[score]]
  axis.bar_label(drawn, texts, padding=3, fontsize=8)
  axis.set_yticks(range(len(table)), map(labels.agent, table['agent']))
  axis.invert_yaxis()
  axis.margins(x=0.22)
  axis.set_xlabel(labels.METRICS.get(table['metric'][0], table['metric'][0]))


def across_tasks(
  axis: axes_lib.Axes, table: pd.DataFrame, styles: Mapping[str, Any]
) -> None:
  """The rows of `statistics.across_tasks`, as marks in their intervals."""
  for place, row in enumerate(table.itertuples()):
    colour = styles[row.agent]['color']
    axis.barh(place, row.high - row.low, 0.6, row.low, color=colour, alpha=0.4)
    axis.vlines(row.iqm, place - 0.3, place + 0.3, color=colour, linewidth=2)
  axis.set_yticks(range(len(table)), map(labels.agent, table['agent']))
  axis.invert_yaxis()
  axis.set(xlabel='Normalised score, interquartile mean', xlim=(-0.02, 1.02))


def heat(axis: axes_lib.Axes, values: np.ndarray, limit: float) -> Any:
  """Draws a table in red and blue, and returns it for a colour bar."""
  axis.set(xticks=[], yticks=[])
  axis.spines[:].set(visible=True, color='0.7')
  return axis.imshow(
    values, cmap='RdBu_r', vmin=-limit, vmax=limit, aspect='auto'
  )


def transitions(axis: Any, rows: np.ndarray, size: int) -> None:
  """Draws rows of `size` features, a reward, and the next features."""
  axis.figure.colorbar(heat(axis, rows, np.abs(rows).max() or 1), ax=axis)
  for edge in size - 0.5, size + 0.5:
    axis.axvline(edge, color='0.4', linewidth=0.5)
  places = size / 2 - 0.5, size, (size + rows.shape[1]) / 2
  shown = 2 + (rows.shape[1] > size + 1)
  axis.set_xticks(places[:shown], ['features', 'reward', 'next'][:shown])
  axis.set_ylabel('Transitions')
