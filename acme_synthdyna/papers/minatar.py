"""Replay Dyna at its defaults beside DQN, on two of MinAtar's games."""

from typing import Any

import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import experiments
from acme_synthdyna.agents import sb3_dqn
from acme_synthdyna.analysis import plots
from acme_synthdyna.experiments.store import results

_GAMES = 'gymnax:Breakout-MinAtar', 'gymnax:SpaceInvaders-MinAtar'
_STEPS = 100_000
# MinAtar's own DQN (Young and Tian, 2019) runs fifty times as long. So this one
# has its network, step and batch, but starts early and explores as ours does.
_DQN = experiments.Entry(
  'sb3_dqn',
  dict(
    hidden_units=128,
    learning_rate=2.5e-4,
    batch_size=32,
    buffer_size=_STEPS,
    learning_starts=1_000,
    target_update_interval=250,
    train_freq=1,
    gradient_steps=1,
    exploration_steps=10_000,
    exploration_final_eps=0.02,
  ),
)
_AGENTS: list[Any] = [
  'replay_dyna_q',
  *[_DQN] * sb3_dqn.is_installed(),
  'random',
]

RUNS = [
  (_AGENTS, experiments.Setup(game, steps=_STEPS, eval_every=20_000), range(3))
  for game in _GAMES
]


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its table."""
  figure, (axes,) = canvas.panels(1, len(_GAMES), (3.6, 2.9))
  found = results.evaluations(runs)
  styles = canvas.line_styles(list(runs['agent'].unique()))
  for game, axis in zip(_GAMES, axes, strict=True):
    for agent, group in found[found['env'] == game].groupby(
      'agent', sort=False
    ):
      plots.evaluations(axis, group, 'steps', styles[agent])
    axis.set_title(game.partition(':')[2])
  canvas.legend(figure, len(styles))
  table = runs.groupby(['env', 'agent'], sort=False).agg(
    median=('evaluation', 'median'),
    least=('evaluation', 'min'),
    most=('evaluation', 'max'),
    in_training=('final', 'median'),
    seconds=('seconds', 'median'),
  )
  return figure, {'levels': table.round(1).reset_index()}
