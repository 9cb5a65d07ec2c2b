"""Gradient Dyna approaches LSTD's solution in Four Rooms and Mountain Car."""

import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import experiments
from acme_synthdyna import labels
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import statistics
from acme_synthdyna.experiments import metrics

_AGENTS = 'gradient_dyna', 'gradient_dyna_mlp', 'tdrc'
RUNS = [
  (_AGENTS, experiments.Setup(env), range(3))
  for env in ('four_rooms', 'mountain_car')
]


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its tables."""
  figure, (row,) = canvas.panels(1, 2, (4.4, 3.3))
  styles, starts = canvas.line_styles(runs['agent']), {}
  for axis, (env, group) in zip(
    row, runs.groupby('env', sort=False), strict=True
  ):
    task = experiments.Setup(env).load()
    starts[env] = np.sum(metrics.linear_system(task, task.discount).b ** 2)
    axis.axhline(
      starts[env], color='0.4', linewidth=0.6, label=' at zero weights'
    )
    plots.curves(axis, group, styles, x='steps', bins=100)
    axis.set(title=labels.task(env), yscale='log', ylim=(None, 2 * starts[env]))
  canvas.legend(figure)
  table = statistics.scores(runs)
  table['fold_fall'] = table['env'].map(starts) / table['final']
  return figure, {'scores': table}
