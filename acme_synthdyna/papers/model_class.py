"""A linear model leads to the wrong value, where an MLP does not."""

import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import environments
from acme_synthdyna import experiments
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import statistics
from acme_synthdyna.environments import exact
from acme_synthdyna.experiments import metrics

_AGENTS = (
  experiments.Entry('td', label='TD on real data'),
  experiments.Entry('gradient_dyna', {'weight_model': False}, 'linear model'),
  experiments.Entry('gradient_dyna_mlp', {'weight_model': False}, 'MLP model'),
  experiments.Entry(
    'gradient_dyna', label='linear model, weighted by the ratios'
  ),
)
RUNS = [
  (_AGENTS, experiments.Setup('two_states', metric='start_value'), range(30))
]


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its tables."""
  task = environments.load_task('two_states')
  start = task.mdp.start @ task.tables.features[:-1]
  real = metrics.linear_system(task, task.discount).solution()[0] @ start
  linear = (
    exact.linear_model_solution(
      task.mdp, task.discount, task.tables.features[:-1], *task.tables[1:]
    )[0]
    @ start
  )
  figure, ((axis,),) = canvas.panels(1, 1, (6.0, 3.6))
  plots.curves(axis, runs, canvas.line_styles(runs['agent']), x='steps')
  for value, text in (
    (real, "TD's fixed point"),
    (linear, "The best linear model's"),
  ):
    axis.axhline(value, color='0.4', linewidth=0.6, zorder=0)
    axis.annotate(
      f'{text}: {value:.3f}',
      (1, value),
      (0, -14),
      ('axes fraction', 'data'),
      'offset points',
      ha='right',
    )
  axis.set(yscale='linear', ylim=(0, 1.15 * real))
  canvas.legend(figure, 2)
  table = statistics.scores(runs).drop(columns=['overall', 'overall_interval'])
  table['closed_form'] = np.where(
    table['agent'] == 'linear model', linear, real
  )
  return figure, {'scores': table}
