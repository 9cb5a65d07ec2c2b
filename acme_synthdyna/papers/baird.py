"""TD planning diverges on Baird's counterexample; Gradient Dyna does not."""

import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import experiments
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import statistics

_AGENTS = (
  'linear_dyna',
  'linear_dyna_mlp',
  'gradient_dyna',
  'gradient_dyna_mlp',
  'td',
  'tdrc',
)
RUNS = [(_AGENTS, experiments.Setup('baird'), range(30))]


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its tables."""
  figure, ((left, right),) = canvas.panels(1, 2, (4.4, 3.5))
  styles = canvas.line_styles(runs['agent'])
  plots.curves(left, runs, styles, x='steps')
  bounded = runs.groupby('agent').filter(lambda x: (x['status'] == 'ok').all())
  plots.curves(right, bounded, styles, x='steps')
  left.set_title("Baird's counterexample")
  right.set_title('The agents that stay bounded')
  canvas.legend(figure, 3)
  return figure, {'scores': statistics.scores(runs)}
