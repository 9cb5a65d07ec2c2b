"""Agents at their defaults, against constant steps chosen in hindsight."""

import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import experiments
from acme_synthdyna import labels
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import statistics
from acme_synthdyna.environments.catalogue import hallway
from acme_synthdyna.environments.catalogue import random_tasks

_layered = random_tasks.layered
# The defaults were tuned on tasks of these kinds with seeds from 1000.
_FAMILY = {
  'stationary': random_tasks.stationary(0),
  'fast changes': _layered(1, period=50),
  'slow changes': _layered(2, period=3_000),
  'late change': _layered(3, num_regimes=2, period=10_000),
  'changing dynamics': _layered(4, moves_change=True),
  'changing dynamics, short': _layered(
    10, layers=2, width=6, moves_change=True
  ),
  'noisy rewards': _layered(5, noise=1.0),
  'never recurring': _layered(6, num_regimes=50, dense_rewards=True),
  'dense features': hallway.with_dense_features(_layered(7), 20),
  'off policy': _layered(8, off_policy=True),
  'off policy, stationary': random_tasks.stationary(9, off_policy=True),
}
_STEPS = (
  0.002,
  0.005,
  0.01,
  0.02,
  0.035,
  0.05,
  0.07,
  0.1,
  0.15,
  0.2,
  0.3,
  0.4,
  0.6,
  0.8,
)
_CONSTANT = [
  experiments.Entry('td', {'step_size': x}, f'td at {x}') for x in _STEPS
]
_PREDICTORS = [
  'td',
  'td_lambda',
  'tdrc',
  'forgetful_lstd',
  'replay_dyna',
  'gradient_dyna',
  'synthdyna',
  'contextual_synthdyna',
  'swift_td',
]
_CONTROLLERS = (
  'q_learning',
  'replay_dyna_q',
  'gradient_dyna_control',
  'synthdyna_q',
)
_FIRST_EPISODES = 600

# A task that is given as an object brings no tuned settings with it.
RUNS = [
  *(
    ([*_PREDICTORS, *_CONSTANT], experiments.Setup(name, task=task), range(5))
    for name, task in _FAMILY.items()
  ),
  (
    ['td', 'gradient_dyna', 'synthdyna', 'contextual_synthdyna'],
    experiments.Setup('hallway at defaults', task=hallway.task()),
    range(30),
  ),
  (
    _CONTROLLERS,
    experiments.Setup(
      'steerable hallway at defaults', 2_400, task=hallway.steerable()
    ),
    range(30),
  ),
]


def _ratios(runs: pd.DataFrame) -> pd.DataFrame:
  """Whole-run error over the best constant step's: agents by tasks."""
  errors = statistics.scores(runs).pivot(
    index='agent', columns='env', values='overall'
  )
  constant = errors.loc[[entry.name for entry in _CONSTANT]]
  ratios = (errors / constant.min())[list(_FAMILY)]
  # The simplest rival: the one step whose worst task is least bad.
  safest = ratios.loc[constant.index].max(axis=1, skipna=False).idxmin()
  return ratios.loc[[*_PREDICTORS, safest]]


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its tables."""
  in_family = runs['env'].isin(list(_FAMILY))
  ratios, others = _ratios(runs[in_family]), runs[~in_family]
  figure, ((axis,),) = canvas.panels(1, 1, (8.0, 4.2))
  axis.imshow(np.log2(ratios), cmap='RdBu_r', vmin=-4, vmax=4, aspect='auto')
  for (row, column), ratio in np.ndenumerate(ratios):
    colour = 'white' if abs(np.log2(ratio)) > 2.5 else 'black'
    axis.text(column, row, f'{ratio:.2f}', ha='center', va='center', c=colour)
  axis.set_xticks(
    range(ratios.shape[1]), ratios.columns, rotation=25, ha='right'
  )
  axis.set_yticks(range(len(ratios)), map(labels.agent, ratios.index))
  axis.set_title(
    "Whole-run error, over that of TD(0) at each task's best constant step"
  )
  scores = statistics.scores(others)
  early = others['trace'].map(lambda x: x.scores[:_FIRST_EPISODES].mean())
  scores[f'first_{_FIRST_EPISODES}'] = (
    early.groupby([others['env'], others['agent']], sort=False)
    .mean()
    .to_numpy()
  )
  control = others[others['metric'] == 'return']
  return figure, {
    'ratios': ratios.round(2).reset_index(),
    'scores': scores,
    'differences': statistics.differences(control, 'q_learning'),
  }
