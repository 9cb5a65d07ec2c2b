"""The figure that a sweep leaves: each setting against the score."""

from collections.abc import Mapping
from typing import Any

from matplotlib import axes as axes_lib
from matplotlib import figure as figure_lib
import numpy as np

from acme_synthdyna import canvas
from acme_synthdyna import intervals
from acme_synthdyna import labels
from acme_synthdyna.experiments import metrics

_COLUMNS = 3


@canvas.styled
def draw(winners: Mapping[str, Any], criterion: str) -> figure_lib.Figure:
  """A panel for each setting, with each agent's best score at each value.

  An agent that has no such setting is a level line, at its winner's score.

  Args:
    winners: each agent's `Winner`.
    criterion: the score that they were chosen by.

  Returns:
    The figure.
  """
  panels = dict.fromkeys(
    (winner.metric, name)
    for winner in winners.values()
    for name in _varied(winner)
  )
  columns = min(len(panels), _COLUMNS)
  figure, grid = canvas.panels(-(-len(panels) // columns), columns, (3.6, 3.2))
  styles = canvas.line_styles(list(winners))
  for axis, (metric, name) in zip(grid.flat, panels, strict=False):
    rivals = {k: v for k, v in winners.items() if v.metric == metric}
    _draw_setting(axis, name, rivals, styles)
    axis.set(
      xlabel=canvas.literal(name),
      ylabel=f'{labels.METRICS[metric]}, {criterion}',
    )
  for axis in grid.flat[len(panels) :]:
    axis.remove()
  canvas.legend(figure, 2 * columns)
  return figure


def _varied(winner: Any) -> list[str]:
  table = winner.points.drop(columns=['diverged', 'score'])
  return [name for name in table if table[name].nunique(dropna=False) > 1]


def _draw_setting(
  axis: axes_lib.Axes,
  name: str,
  winners: Mapping[str, Any],
  styles: Mapping[str, Any],
) -> None:
  having = [agent for agent, x in winners.items() if name in _varied(x)]
  tried = dict.fromkeys(v for x in having for v in winners[x].points[name])
  numbers = sorted(x for x in tried if type(x) in (int, float))
  values = [x for x in tried if x not in numbers] + numbers
  for agent, winner in winners.items():
    label, style = f' {labels.agent(agent)}', styles[agent]
    costs = (metrics.sign(winner.metric) * winner.points['score']).fillna(
      np.inf
    )
    if agent not in having:
      level = winner.points['score'][costs.idxmin()]
      axis.axhline(level, label=label, linewidth=0.9, **style)
      continue
    best = costs.groupby(winner.points[name].map(values.index)).idxmin()
    mean, low, high = intervals.band(winner.scores[best].T)
    # Agents stand a little apart, so that their intervals can be told apart.
    places = best.index + 0.08 * (having.index(agent) - (len(having) - 1) / 2)
    axis.plot(places, mean, marker='.', label=label, **style)
    is_range = 1 < winner.scores.shape[1] < intervals.FEWEST_RUNS
    axis.vlines(
      places,
      low,
      high,
      style['color'],
      linewidth=0.8,
      gid=canvas.RANGE if is_range else None,
    )
    for place in places[np.isnan(mean)]:
      axis.annotate(
        'diverged',
        (place, 0.5),
        xycoords=('data', 'axes fraction'),
        rotation=90,
        ha='center',
        va='center',
        color=style['color'],
      )
  texts = [f'{x:g}' if x in numbers else canvas.literal(x) for x in values]
  axis.set_xticks(range(len(values)), texts, rotation=45)
  axis.set_xlim(-0.5, len(values) - 0.5)
