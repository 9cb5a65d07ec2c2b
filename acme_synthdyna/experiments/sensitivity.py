"""The figure that a sweep leaves: each setting against the score."""

from collections.abc import Mapping

from matplotlib import figure as figure_lib
import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna.experiments import metrics


@canvas.styled
def draw(
  points: Mapping[str, pd.DataFrame],
  metric_of: Mapping[str, str],
  criterion: str,
) -> figure_lib.Figure:
  """A panel for each agent and setting: its best score at each value."""
  varied = {
    agent: [n for n in table.columns[:-2] if table[n].nunique(dropna=False) > 1]
    for agent, table in points.items()
  }
  figure, grid = canvas.panels(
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
      axis.plot(best.to_numpy(), 'o-', color=canvas.COLOURS[0], markersize=3)
      lost = np.flatnonzero(best.isna())
      for position in lost:
        axis.annotate(
          'diverged',
          (position, 0.5),
          xycoords=('data', 'axes fraction'),
          rotation=90,
          ha='center',
          va='center',
          color=canvas.COLOURS[1],
        )
      texts = [
        f'{key:g}' if is_numeric else canvas.literal(key) for key in best.index
      ]
      axis.set_xticks(range(len(best)), texts, rotation=45)
      axis.set(
        xlim=(-0.5, len(best) - 0.5), xlabel=name, title=canvas.literal(agent)
      )
    row[0].set_ylabel(f'{criterion.capitalize()} {metric_of[agent]}')
  return figure
