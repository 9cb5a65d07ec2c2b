"""Contextual SynthDyna beside every rival, on four tasks, with ablations."""

import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import environments
from acme_synthdyna import experiments
from acme_synthdyna import labels
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import statistics
from acme_synthdyna.environments import finite
from acme_synthdyna.papers import hallway

_TRACKERS = (
  *hallway.AGENTS,
  'td_lambda',
  'tdrc',
  'forgetful_lstd',
  'replay_dyna',
  'recent_experience_dyna',
  'linear_dyna',
  'gradient_dyna',
  'contextual_synthdyna',
  'bayes_filter',
)
_ABLATIONS = (
  'contextual_untrained',
  'contextual_no_context',
  'contextual_no_rehearsal',
  'contextual_one_step',
)
RUNS = [
  (_TRACKERS + _ABLATIONS, experiments.Setup('hallway'), range(30)),
  (_TRACKERS, experiments.Setup('three_regime_hallway'), range(30)),
  (_TRACKERS, experiments.Setup('large_hallway'), range(10)),
  (_TRACKERS, experiments.Setup('dense_hallway'), range(10)),
]
_AFTER_SWITCH = 60  # Episodes.
_HIGHLIGHTS = (
  'contextual_synthdyna',
  'synthdyna',
  'forgetful_lstd',
  'td_lambda',
  'stable_experience_dyna',
  'td',
  'bayes_filter',
)


def _after_switch(task: environments.Task, runs: pd.DataFrame) -> np.ndarray:
  """[runs, episodes] the error after a switch, in the last half of each run."""
  rows = []
  for seed, trace in zip(runs['seed'], runs['trace'], strict=True):
    count = len(trace.scores)
    switches = 1 + np.flatnonzero(
      np.diff(finite.regimes(task.mdp, seed, count))
    )
    switches = switches[
      (switches >= count // 2) & (switches <= count - _AFTER_SWITCH)
    ]
    if len(switches):
      rows.append(
        trace.scores[switches[:, None] + np.arange(_AFTER_SWITCH)].mean(0)
      )
  return np.array(rows or [np.full(_AFTER_SWITCH, np.nan)])


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its tables."""
  figure, grid = canvas.panels(runs['env'].nunique(), 3, (3.6, 3.0))
  styles = {agent: {'color': '0.7'} for agent in runs['agent']}
  styles |= canvas.line_styles(_HIGHLIGHTS)
  table, after = statistics.scores(runs), {}
  for row, (env, task) in zip(
    grid, runs.groupby('env', sort=False), strict=True
  ):
    task = task.sort_values(
      'agent', key=task.groupby('agent')['final'].mean().reindex, kind='stable'
    )
    for agent, group in task.groupby('agent'):
      errors = _after_switch(experiments.Setup(env).load(), group)
      after[env, agent] = errors.mean()
      if agent in _HIGHLIGHTS:
        plots.band(
          row[0], 1 + np.arange(_AFTER_SWITCH), errors, agent, styles[agent]
        )
    row[0].set(
      title=labels.task(env),
      xlabel='Episodes after a switch',
      ylabel=labels.METRICS['mse'],
    )
    plots.bars(row[1], task, styles)
    plots.bars(row[2], task, styles, 'overall')
    row[1].set_xlabel('Final error')
    row[2].set(xlabel='Whole-run error', yticks=[])
  canvas.legend(figure, len(_HIGHLIGHTS))
  keys = list(zip(table['env'], table['agent'], strict=True))
  table['after_switch'] = [after[key] for key in keys]
  return figure, {
    'scores': table.drop(columns='metric'),
    'differences': statistics.differences(runs, 'contextual_synthdyna'),
  }
