"""The LoCA test of van Seijen et al. (2020), as Wan et al. (2022) run it."""

import dataclasses

import numpy as np

from acme_synthdyna import errors
from acme_synthdyna.environments import mdp as mdp_lib
from acme_synthdyna.environments import tasks

_MOVES = (-1, 0), (0, 1), (1, 0), (0, -1)
_SLIP, _LEFT_PAYS, _RIGHT_PAYS = 0.25, 2, (4, 1)


def task(
  rows: int = 4, columns: int = 25, change_at: int = 100_000
) -> tasks.Task:
  """Control: one exit comes to pay less, and the agent is kept beside it."""
  if rows < 1 or columns < 2:
    raise errors.InputError(
      f'LoCA needs rows >= 1 and columns >= 2, not {rows} and {columns}.'
    )

  def outcomes(regime: int, state: int, action: int) -> list[mdp_lib.Outcome]:
    column, row = divmod(state, rows)

    def outcome(move: int) -> mdp_lib.Outcome:
      chance = _SLIP / len(_MOVES) + (1 - _SLIP) * (move == action)
      down, right = _MOVES[move]
      if column == columns - 1:  # There is no way back from the last column.
        right = max(right, 0)
      if not 0 <= column + right < columns:
        pays = _RIGHT_PAYS[regime] if right > 0 else _LEFT_PAYS
        return mdp_lib.Outcome(chance, None, pays)
      to = (column + right) * rows + min(max(row + down, 0), rows - 1)
      return mdp_lib.Outcome(chance, to)

    return list(map(outcome, range(len(_MOVES))))

  states = np.arange(rows * columns)
  mdp = mdp_lib.tabulate(
    outcomes,
    num_states=len(states),
    num_actions=len(_MOVES),
    start=np.full(len(states), 1 / len(states)),
    num_regimes=2,
    switching=mdp_lib.Switching(change_at, in_steps=True),
  )
  last_column = (states >= len(states) - rows) / rows
  return tasks.Task(
    dataclasses.replace(mdp, later_starts=last_column[None], time_limit=100),
    discount=0.97,
    steps=change_at + change_at // 2,
    grid_shape=(rows, columns),
    evaluates_exactly=True,
  )
