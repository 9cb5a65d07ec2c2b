"""Panels for figures, sized for a paper and safe for colour-blind readers."""

from collections.abc import Mapping, Sequence
import pathlib
from typing import Any

import matplotlib
from matplotlib import axes as axes_lib
from matplotlib import figure as figure_lib
import numpy as np
import pandas as pd

from acme_synthdyna import storage
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments import statistics

# Okabe and Ito's palette, less its yellow. Dashes tell lines apart as well.
_COLOURS = (
  '#0072B2',
  '#D55E00',
  '#009E73',
  '#CC79A7',
  '#E69F00',
  '#56B4E9',
  '#000000',
)
_DASHES = '-', (0, (4, 1)), (0, (1, 1)), (0, (5, 1, 1, 1))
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

# Wraps whatever draws or saves a figure.
styled = matplotlib.rc_context(
  {
    'font.size': 9,
    'axes.titlesize': 10,
    'axes.spines.top': False,
    'axes.spines.right': False,
    'legend.frameon': False,
    'lines.linewidth': 1.4,
    'pdf.fonttype': 42,
    'text.usetex': False,
  }
)


def literal(text: object) -> str:
  """`text`, so that Matplotlib does not read it as mathematics."""
  return str(text).replace('$', r'\$')


def panels(
  rows: int,
  columns: int,
  size: tuple[float, float] = (4.0, 2.9),
  **keywords: Any,
) -> tuple[figure_lib.Figure, np.ndarray]:
  """A figure, and its [rows, columns] axes, each of `size` inches."""
  figure = figure_lib.Figure(
    (columns * size[0], rows * size[1]), layout='constrained'
  )
  return figure, figure.subplots(rows, columns, squeeze=False, **keywords)


def line_styles(agents: Sequence[str]) -> dict[str, dict[str, Any]]:
  """A colour and a dash pattern for each agent."""
  return {
    agent: {
      'color': _COLOURS[i % len(_COLOURS)],
      'linestyle': _DASHES[i % len(_DASHES)],
    }
    for i, agent in enumerate(dict.fromkeys(agents))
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
  axis.plot(x, mean, label=f' {literal(label)}', **style)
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
  axis.set_yticks(range(len(table)), map(literal, table['agent']))
  axis.invert_yaxis()
  axis.margins(x=0.22)
  axis.set_xlabel(METRIC_LABELS.get(table['metric'][0], table['metric'][0]))


def legend(figure: figure_lib.Figure, columns: int = 4) -> None:
  """One legend, below the figure, for the lines of all its panels."""
  lines = {
    label: handle
    for axis in figure.axes
    for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
  }
  figure.legend(
    lines.values(), lines, loc='outside lower center', ncols=columns
  )


@styled
def sensitivity(
  points: Mapping[str, pd.DataFrame],
  metric_of: Mapping[str, str],
  criterion: str,
) -> figure_lib.Figure:
  """A panel for each agent and setting: its best score at each value."""
  varied = {
    agent: [n for n in table.columns[:-2] if table[n].nunique(dropna=False) > 1]
    for agent, table in points.items()
  }
  figure, grid = panels(
    len(points), max(1, *map(len, varied.values())), (3.0, 2.4), sharey='row'
  )
  for row, (agent, table) in zip(grid, points.items(), strict=True):
    for axis in row[len(varied[agent]) :]:
      axis.remove()
    best_of = 'min' if metrics.sign(metric_of[agent]) > 0 else 'max'
    for axis, name in zip(row, varied[agent], strict=False):
      is_numeric = all(type(value) in (int, float) for value in table[name])
      keys = table[name].astype(float) if is_numeric else table[name].map(str)
      best = table.groupby(keys, sort=is_numeric)['score'].agg(best_of)
      axis.plot(best.to_numpy(), 'o-', color=_COLOURS[0], markersize=3)
      lost = np.flatnonzero(best.isna())
      for position in lost:
        axis.annotate(
          'diverged',
          (position, 0.5),
          xycoords=('data', 'axes fraction'),
          rotation=90,
          ha='center',
          va='center',
          color=_COLOURS[1],
        )
      texts = [f'{key:g}' if is_numeric else literal(key) for key in best.index]
      axis.set_xticks(range(len(best)), texts, rotation=45)
      axis.set(xlim=(-0.5, len(best) - 0.5), xlabel=name, title=literal(agent))
    row[0].set_ylabel(f'{criterion.capitalize()} {metric_of[agent]}')
  return figure


@styled
def save(figure: figure_lib.Figure, stem: pathlib.Path) -> None:
  """Writes a figure as PNG and PDF."""
  for kind in 'png', 'pdf':
    with storage.atomic(f'{stem}.{kind}') as file:
      figure.savefig(file, format=kind, dpi=160)
