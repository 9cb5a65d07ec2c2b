"""The windy hallway of "Should Models Be Accurate?", and our variants of it."""

from collections.abc import Mapping, Sequence
import dataclasses
from typing import Any

import numpy as np

from acme_synthdyna import errors
from acme_synthdyna.environments import finite
from acme_synthdyna.environments import mdp as mdp_lib
from acme_synthdyna.environments import tasks


class WindyHallway(finite.FiniteEnvironment):
  """A walk east through a grid, whose last column ends the episode and pays.

  Action 0 moves north-east and action 1 south-east; a move that would leave the
  grid goes east. The state in a row and column is `column * rows + row`. The
  defaults are the paper's.
  """

  def __init__(
    self,
    *,
    seed: int = 0,
    rows: int = 3,
    columns: int = 6,
    wind: float | Sequence[float] = 0.5,
    regimes: Sequence[Mapping[int, float]] = ({0: 1.0}, {-1: -1.0}),
    switch_period: int = 300,
    random_switches: bool = False,
  ):
    """Builds the hallway.

    Args:
      seed: seeds the wind and random switches.
      rows: the grid's height. An episode starts in the middle row.
      columns: its width, which is one more than an episode's steps.
      wind: the chance that a move is flipped; at 0.5 actions have no effect.
        A list has one for each regime.
      regimes: for each regime, the reward for ending in each row that pays.
        Negative rows count from the bottom.
      switch_period: the episodes in a regime; their mean, if random.
      random_switches: whether switches come at random times, to any other
        regime, or regularly and in turn.
    """
    winds = np.ravel(wind)
    if rows < 1 or columns < 2 or not ((winds >= 0) & (winds <= 1)).all():
      raise errors.InputError(
        'The hallway needs rows >= 1, columns >= 2 and 0 <= wind <= 1; got '
        f'{rows}, {columns} and {wind}.'
      )
    if not regimes or any(
      not -rows <= row < rows for r in regimes for row in r
    ):
      raise errors.InputError(
        f'regimes must map rows below {rows} to rewards, not {regimes!r}.'
      )
    if len(winds) not in (1, len(regimes)):
      raise errors.InputError(f'Give one wind, or one for each regime: {wind}.')
    payouts = [{row % rows: pay for row, pay in r.items()} for r in regimes]

    def outcomes(regime: int, state: int, action: int) -> list[mdp_lib.Outcome]:
      column, row = divmod(state, rows)

      def move(chance: float, south: bool) -> mdp_lib.Outcome:
        to = min(max(row + (1 if south else -1), 0), rows - 1)
        if column == columns - 2:
          return mdp_lib.Outcome(chance, None, payouts[regime].get(to, 0.0))
        return mdp_lib.Outcome(chance, (column + 1) * rows + to)

      flip = winds[regime % len(winds)]
      north = flip if action else 1 - flip
      return [move(north, south=False), move(1 - north, south=True)]

    mdp = mdp_lib.tabulate(
      outcomes,
      num_states=rows * (columns - 1),
      num_actions=2,
      start=rows // 2,
      num_regimes=len(regimes),
      switching=mdp_lib.Switching(switch_period, random_switches),
    )
    super().__init__(mdp, seed=seed)
    self.grid_shape = rows, columns - 1


class SteerableHallway(WindyHallway):
  """Our control task: six steps to a goal row that swaps top for bottom."""

  def __init__(self, *, seed: int = 0, **settings: Any):
    defaults: dict[str, Any] = dict(
      rows=5, columns=7, wind=0.1, regimes=({0: 1}, {-1: 1})
    )
    super().__init__(seed=seed, **(defaults | settings))


def task(hallway: WindyHallway | None = None) -> tasks.Task:
  """The paper's hallway: two reward regimes that swap every 300 episodes."""
  hallway = hallway or WindyHallway()
  return tasks.Task(
    hallway.mdp,
    discount=0.9,
    episodes=15_000,
    final_episodes=600,
    grid_shape=hallway.grid_shape,
  )


def three_regimes() -> tasks.Task:
  """The hallway with three regimes that switch at random times."""
  regimes = {0: 1.0}, {2: -1.0}, {1: 1.0, 0: -1.0}
  hallway = WindyHallway(regimes=regimes, random_switches=True)
  # A window of 600 episodes would often hold no switch at all.
  return dataclasses.replace(task(hallway), final_episodes=3_000)


def large() -> tasks.Task:
  """The hallway with 5 rows and 10 steps an episode."""
  return task(WindyHallway(rows=5, columns=11))


def dense() -> tasks.Task:
  """The hallway seen through 20 dense random features of unit length."""
  return with_dense_features(task(), 20)


def with_dense_features(finite_task: tasks.Task, size: int) -> tasks.Task:
  """A finite task seen through `size` random features of unit length."""
  shape = finite_task.mdp.num_states, size
  table = np.random.RandomState(0).standard_normal(shape)
  table /= np.linalg.norm(table, axis=1, keepdims=True)
  return dataclasses.replace(finite_task, features=tasks.lookup(table))


def steerable() -> tasks.Task:
  """Control: steer to a goal row that swaps every 300 episodes."""
  return dataclasses.replace(task(SteerableHallway()), final_episodes=1_200)


def changing_wind() -> tasks.Task:
  """Control: the goal row stays, and the wind comes to reverse the actions."""
  hallway = SteerableHallway(wind=(0.1, 0.9), regimes=({0: 1}, {0: 1}))
  return dataclasses.replace(task(hallway), final_episodes=1_200)
