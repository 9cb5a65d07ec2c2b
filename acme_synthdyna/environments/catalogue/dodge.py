"""Dodge: bsuite's catch (Osband et al., 2020), whose reward changes sign."""

import dataclasses
from typing import Any

import dm_env
import numpy as np

from acme_synthdyna import features
from acme_synthdyna import types
from acme_synthdyna.environments import mdp as mdp_lib
from acme_synthdyna.environments import tasks

_ROWS, _COLUMNS = 10, 5
_STATES = _ROWS - 1, _COLUMNS, _COLUMNS  # The ball's cell, and the paddle's.


def _moved(paddle: Any, action: Any) -> Any:
  return (paddle + action - 1).clip(0, _COLUMNS - 1)


def task(period: int = 250, regimes: int = 2, noise: float = 0.0) -> tasks.Task:
  """Control: catch a falling ball for 250 episodes, and then dodge it."""
  # With more regimes, the ball's column decides which of the two is wanted.
  signs = np.random.RandomState(0).choice([-1, 1], (max(regimes, 2), _COLUMNS))
  signs[:2] = [[1], [-1]]

  def outcomes(regime: int, state: int, action: int) -> list[mdp_lib.Outcome]:
    row, column, paddle = np.unravel_index(state, _STATES)
    paddle = _moved(paddle, action)
    if row < _ROWS - 2:
      there = np.ravel_multi_index((row + 1, column, paddle), _STATES)
      return [mdp_lib.Outcome(1, int(there))]
    pays = signs[regime, column] * (1 if paddle == column else -1)
    return [
      mdp_lib.Outcome(1 - noise, None, pays),
      mdp_lib.Outcome(noise, None, -pays),
    ]

  boards, start = np.zeros((*_STATES, _ROWS, _COLUMNS)), np.zeros(_STATES)
  for row, column, paddle in np.ndindex(_STATES):
    boards[row, column, paddle, [row, -1], [column, paddle]] = 1
  start[0, :, _COLUMNS // 2] = 1 / _COLUMNS
  mdp = mdp_lib.tabulate(
    outcomes,
    num_states=start.size,
    num_actions=3,
    start=start.ravel(),
    num_regimes=regimes,
    switching=mdp_lib.Switching(period),
  )
  return tasks.Task(
    dataclasses.replace(mdp, views=boards.reshape(-1, _ROWS, _COLUMNS)),
    episodes=5_000,
    final_episodes=4_000,
  )


@dataclasses.dataclass(frozen=True)
class LastOutcome(features.History):
  """The board, and a hand-made cue: whether a catch paid last time."""

  def init(self, size: int) -> tuple:
    return np.zeros(size, np.float32), np.zeros(1, np.float32)

  def observe(
    self, state: tuple, action: Any, timestep: dm_env.TimeStep
  ) -> tuple:
    before, cue = state
    if action is not None:
      board = before[: _ROWS * _COLUMNS].reshape(_ROWS, _COLUMNS)
      caught = board[-2].argmax() == _moved(board[-1].argmax(), action)
      paid = timestep.reward
      cue = (paid == 0) * cue + paid * (2 * caught - 1)
    return timestep.observation, cue.astype(np.float32)

  def encode(self, state: tuple, vector: types.Array) -> types.Array:
    return self.join(vector, state[1])


def with_cue() -> tasks.Task:
  """Dodge, with the last episode's outcome among its features."""
  return dataclasses.replace(task(), features=LastOutcome())
