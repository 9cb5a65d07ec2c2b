"""SynthDyna over learned features on dodge, beside replay and DQN."""

from typing import Any

import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import experiments
from acme_synthdyna import labels
from acme_synthdyna.agents import acme_dqn
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import statistics
from acme_synthdyna.environments import exact
from acme_synthdyna.environments.catalogue import dodge

# DQN needs the full environment, so it adds its runs to the folder.
DRAWS_ALL_STORED = True

_EPSILON, _SEEDS = 0.03, range(5)
_CUED = 'dodge, with a cue'


def _entry(agent: str, label: str = '', **settings: Any) -> experiments.Entry:
  return experiments.Entry(agent, {'epsilon': _EPSILON, **settings}, label)


_OURS = [
  _entry('synthdyna_q'),
  _entry('synthdyna_q', 'synthdyna_q, no generator', planning_steps=0),
]
# The rivals' memories are the best of those tried on seeds from 1000.
_REPLAY = _entry('replay_dyna_q', memory_capacity=300)
_DQN = _entry('acme_dqn', max_replay_size=120, n_step=3)
_HARDER = {
  'dodge, four regimes': dodge.task(regimes=4),
  'dodge, noisy rewards': dodge.task(noise=0.2),
}
_IN_ACME = experiments.Setup('dodge', runner='acme')

RUNS = [
  ([*_OURS, _REPLAY], _IN_ACME, _SEEDS),
  *[([_DQN], _IN_ACME, range(3))] * acme_dqn.is_installed(),
  (
    [_entry('replay_dyna_q', 'replay_dyna_q, given the cue', torso='mlp')],
    experiments.Setup(_CUED, task=dodge.with_cue()),
    _SEEDS,
  ),
  *(
    (_OURS, experiments.Setup(name, task=task), _SEEDS)
    for name, task in _HARDER.items()
  ),
]


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its tables."""
  runs = runs.replace({'env': {_CUED: 'dodge'}})
  tasks = {'dodge': dodge.task()} | _HARDER
  figure, (axes,) = canvas.panels(1, len(tasks), (3.7, 3.1), sharey=True)
  styles, best = canvas.line_styles(runs['agent']), {}
  for (env, task), axis in zip(tasks.items(), axes, strict=True):
    values = exact.optimal_values(task.mdp, 1.0, _EPSILON)
    best[env] = (values @ task.mdp.start).mean()
    plots.curves(axis, runs[runs['env'] == env], styles, bins=10)
    axis.axhline(best[env], color='0.6', linewidth=0.8, zorder=0)
    axis.set(title=labels.task(env), ylim=(-0.2, 1.05))
  canvas.legend(figure, 3)
  table = statistics.scores(runs).drop(columns='metric')
  table['regret'] = table['env'].map(best) - table['overall']
  return figure, {
    'scores': table,
    'differences': statistics.differences(runs, 'synthdyna_q'),
  }
