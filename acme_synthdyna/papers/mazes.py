"""Sutton and Barto's (2018) examples 8.2, 8.3 and 8.4."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import experiments
from acme_synthdyna import intervals
from acme_synthdyna import labels
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import replay_dyna
from acme_synthdyna.analysis import plots
from acme_synthdyna.environments.catalogue import gridworlds
from acme_synthdyna.experiments.drivers import compiled

# The textbook's Dyna-Q remembers one outcome for each state and action.
_DYNA_Q = dict(
  step_size=1.0,
  epsilon=0.1,
  search_control='uniform',
  outcomes_kept=1,
  memory_capacity=256,
)
_CHANGING = {  # Planning steps, and Dyna-Q+'s bonus.
  'blocking_maze': (10, 1e-4),
  'shortcut_maze': (50, 1e-3),
}
_SCALES, _SEEDS = (1, 2, 3), range(20)
_NEARLY_SHORTEST = 1.2


class CountingDriver(compiled.CompiledDriver):
  """Evaluates as the updates that it took to find a nearly shortest path."""

  def __init__(self, runs: Any):
    super().__init__(runs)
    self._counts = np.full(len(runs), np.nan)
    self._shortest = gridworlds.shortest_path(runs[0].setup.load())

  def evaluations(self) -> np.ndarray:
    config: Any = self._runs[0].config
    state = self._carry.state
    every = state.step * (1 + config.planning_steps)
    updates = getattr(state.model[1], 'updates', every)
    level = config.discount ** ((_NEARLY_SHORTEST - 1) * self._shortest)
    is_new = (super().evaluations() >= level) & np.isnan(self._counts)
    self._counts = np.where(is_new, updates, self._counts)
    return self._counts


def _changing(env: str, steps: int, bonus: float) -> tuple:
  settings = _DYNA_Q | {'planning_steps': steps}
  agents = [
    experiments.Entry('replay_dyna_q', settings, 'Dyna-Q'),
    experiments.Entry(
      'replay_dyna_q', settings | {'exploration_bonus': bonus}, 'Dyna-Q+'
    ),
    'replay_dyna_q',
  ]
  return agents, experiments.Setup(env), _SEEDS


def _scaled(scale: int) -> tuple:
  task = dataclasses.replace(
    gridworlds.dyna_maze(scale), evaluates_exactly=True
  )
  preset = presets.Preset(replay_dyna.ReplayDynaQ, driver=CountingDriver)
  settings = _DYNA_Q | {
    'planning_steps': 5,
    'memory_capacity': 4 * task.mdp.num_states,
  }
  agents = [
    experiments.Entry(name, settings | {'search_control': kind}, preset=preset)
    for name, kind in {
      'Dyna-Q': 'uniform',
      'Prioritized sweeping': 'prioritized',
    }.items()
  ]
  setup = experiments.Setup(
    f'{task.mdp.num_states} states',
    steps=6_000 * scale**2,
    task=task,
    eval_every=50 * scale**2,
  )
  return agents, setup, _SEEDS


RUNS = [
  *(_changing(env, *settings) for env, settings in _CHANGING.items()),
  *map(_scaled, _SCALES),
]


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its tables."""
  figure, (axes,) = canvas.panels(1, 3, (3.5, 3.0))
  styles, rows = canvas.line_styles(runs['agent']), []
  for env, axis in zip(_CHANGING, axes, strict=False):
    task = experiments.Setup(env).load()
    steps = np.linspace(0, task.steps or 0, 61)
    for agent, group in runs[runs['env'] == env].groupby('agent', sort=False):
      ends = [trace.steps for trace in group['trace']]
      goals = np.array([x.searchsorted(steps, 'right') for x in ends])
      plots.band(axis, steps, goals, agent, styles[agent])
      late = goals[:, -1] - goals[:, steps.searchsorted(steps[-1] - 1_000)]
      mean, spread = intervals.interval(late)
      rows.append(
        dict(
          env=env,
          agent=agent,
          goals_in_last_1000=mean,
          goals_in_last_1000_interval=spread,
        )
      )
    axis.axvline(task.mdp.switching.period, color='0.6', linewidth=0.8)
    axis.set(title=labels.task(env), xlabel='Steps', ylabel='Goals reached')

  scaled = runs[~runs['env'].isin(list(_CHANGING))]
  groups = scaled.groupby(['env', 'agent'], sort=False)['evaluation']
  # A run that never finds the path counts as taking for ever.
  updates = groups.agg(lambda x: x.fillna(np.inf).median()).unstack(sort=False)
  for agent, counts in updates.items():
    axes[2].plot(
      counts, marker='.', label=f' {labels.agent(agent)}', **styles[agent]
    )
  axes[2].set(
    title='Dyna maze, enlarged', ylabel='Updates to a short path', yscale='log'
  )
  canvas.legend(figure, len(styles))
  updates['ratio'] = updates['Dyna-Q'] / updates['Prioritized sweeping']
  return figure, {'goals': pd.DataFrame(rows), 'updates': updates.reset_index()}
