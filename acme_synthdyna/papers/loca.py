"""The LoCA test: whether a change in one place reaches the whole policy."""

import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import experiments
from acme_synthdyna.analysis import plots
from acme_synthdyna.experiments.store import results

_AGENTS = (
  'replay_dyna_q',
  'gradient_dyna_control',
  experiments.Entry(
    'replay_dyna_q', {'search_control': 'recent'}, 'replay_dyna_q, recent'
  ),
  'q_learning',
)
_MOMENTS = {'before': 100_000, 'after_20000': 120_000, 'at_the_end': 150_000}

RUNS = [(_AGENTS, experiments.Setup('loca', eval_every=2_500), range(10))]


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its table."""
  figure, ((axis,),) = canvas.panels(1, 1, (6.0, 3.2))
  found, styles = results.evaluations(runs), canvas.line_styles(runs['agent'])
  rows = []
  for agent, group in found.groupby('agent', sort=False):
    plots.evaluations(axis, group, 'steps', {**styles[agent], 'markersize': 0})
    row = {'agent': agent}
    for name, steps in _MOMENTS.items():
      shares = group[group['steps'] == steps]['evaluation']
      row |= {name: shares.mean(), f'{name}_least': shares.min()}
    rows.append(row)
  axis.axvline(_MOMENTS['before'], color='0.6', linewidth=0.8, zorder=0)
  axis.set_ylabel('Greedy value, over the best')
  canvas.legend(figure, 2)
  return figure, {'shares': pd.DataFrame(rows).round(3)}
