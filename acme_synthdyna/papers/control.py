"""Our agents and Acme's DQN on a changing task; needs the full environment."""

import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import experiments
from acme_synthdyna import labels
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import statistics

_AGENTS = (
  'q_learning',
  'replay_dyna_q',
  'gradient_dyna_control',
  'synthdyna_q',
  'acme_dqn',
)

# Every agent runs in Acme's loop, so that wall times compare.
RUNS = [
  (
    _AGENTS,
    experiments.Setup('steerable_hallway', 2_400, runner='acme'),
    range(10),
  )
]


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its tables."""
  figure, grid = canvas.panels(
    runs['env'].nunique(), 2, (4.4, 2.9), sharey='row'
  )
  styles = canvas.line_styles(runs['agent'])
  for row, (env, group) in zip(
    grid, runs.groupby('env', sort=False), strict=True
  ):
    # Against time the regimes no longer line up, so each gets just one point.
    for axis, x, bins in zip(row, ('steps', 'seconds'), (48, 8), strict=True):
      plots.curves(axis, group, styles, x=x, bins=bins)
      axis.set_title(labels.task(env))
    row[1].set(xscale='log', xlabel='Seconds of wall time')
  canvas.legend(figure, 5)
  table = statistics.scores(runs)
  table['seconds'] = (
    runs.groupby(['env', 'agent'], sort=False)['seconds'].median().to_numpy()
  )
  return figure, {
    'scores': table,
    'differences': statistics.differences(runs, 'acme_dqn'),
  }
