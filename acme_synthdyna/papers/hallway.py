"""Figure 1 of "Should Models Be Accurate?"."""

import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import experiments
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import statistics

AGENTS = 'td', 'all_experience_dyna', 'stable_experience_dyna', 'synthdyna'
RUNS = [(AGENTS, experiments.Setup('hallway'), range(30))]


def _finals(runs: pd.DataFrame, agent: str) -> pd.Series:
  return runs[runs['agent'] == agent].set_index('seed')['final']


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its tables."""
  figure, ((left, right),) = canvas.panels(1, 2, (4.6, 3.2))
  styles = canvas.line_styles(runs['agent'])
  plots.curves(left, runs, styles, x='episodes', last=600, bins=600)
  plots.bars(right, runs, styles)
  left.set_title('(a) Each of the last 600 episodes')
  right.set_title('(b) Their mean')
  canvas.legend(figure)
  pair = {'agent': 'synthdyna', 'baseline': 'stable_experience_dyna'}
  test = statistics.compare(
    *(_finals(runs, a) for a in pair.values()), pair=False
  )
  return figure, {
    'scores': statistics.scores(runs),
    't_test': pd.DataFrame([pair | test]),
  }
