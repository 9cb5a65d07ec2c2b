"""Tasks on maps with walls: Four Rooms, and Sutton and Barto's mazes."""

import math

import numpy as np

from acme_synthdyna import features
from acme_synthdyna.environments import exact
from acme_synthdyna.environments import mdp as mdp_lib
from acme_synthdyna.environments import tasks

_MOVES = (-1, 0), (0, 1), (1, 0), (0, -1)

_FOUR_ROOMS = """
G....#....G
.....#.....
...........
.....#.....
.....#.....
#.####.....
.....###.##
.....#.....
.....#.....
...........
G....#....G
"""

_MAZE = """
.......#G
..#....#.
S.#....#.
..#......
.....#...
.........
"""

# The gap marked 1 is open at first, and the one marked 2 later.
_BLOCKING = """
........G
.........
.........
2#######1
.........
...S.....
"""
_SHORTCUT = _BLOCKING.replace('2#######1', '.#######2')


def _gridworld(
  picture: str, slip: float, change_at: int | None = None
) -> tuple[mdp_lib.FiniteMdp, list[tuple[int, ...]]]:
  """The tables of a map, and the cell of each state.

  Args:
    picture: rows of floor (.), walls (#), goals that end the episode and pay 1
      (G), and starts (S). Without a start, any floor cell is one.
    slip: the chance that a move is replaced by a random one.
    change_at: the step at which cells marked 1 close, and those marked 2 open.

  Returns:
    The tables and the cells.
  """
  marks = dict(np.ndenumerate([list(row) for row in picture.split()]))
  cells = [cell for cell, mark in marks.items() if mark in '.S12']
  states = {cell: state for state, cell in enumerate(cells)}

  def outcomes(regime: int, state: int, action: int) -> list[mdp_lib.Outcome]:
    row, column = cells[state]
    listed = []
    for move, (down, right) in enumerate(_MOVES):
      chance = slip / len(_MOVES) + (1 - slip) * (move == action)
      to = row + down, column + right
      if marks.get(to) == 'G':
        listed.append(mdp_lib.Outcome(chance, None, 1))
      elif marks.get(to) == '21'[regime]:
        listed.append(mdp_lib.Outcome(chance, state))
      else:
        listed.append(mdp_lib.Outcome(chance, states.get(to, state)))
    return listed

  starts = np.array([marks[c] == 'S' or 'S' not in picture for c in cells])
  mdp = mdp_lib.tabulate(
    outcomes,
    num_states=len(cells),
    num_actions=len(_MOVES),
    start=starts / starts.sum(),
    num_regimes=2 if change_at else 1,
    switching=mdp_lib.Switching(change_at or 1, in_steps=True)
    if change_at
    else mdp_lib.Switching(),
  )
  return mdp, cells


def four_rooms() -> tasks.Task:
  """Off policy: learn a shortest path's values from a random walk."""
  mdp, cells = _gridworld(_FOUR_ROOMS, slip=0.3)
  calm, _ = _gridworld(_FOUR_ROOMS, slip=0.0)
  lookahead = exact.action_values(calm, 0.9, exact.optimal_values(calm, 0.9))
  shortest = lookahead[0].round(9).argmax(-1)
  tiles = features.tile_coding([0, 0], [10, 10], tilings=4, tiles=2)
  return tasks.Task(
    mdp,
    discount=0.9,
    features=tasks.lookup(np.array([tiles(cell) for cell in cells])),
    target_policy=tasks.lookup(np.eye(len(_MOVES))[shortest]),
    metric='lstd_loss',
    steps=1_000_000,
  )


def dyna_maze(scale: int = 1) -> tasks.Task:
  """Control: the maze of Sutton and Barto's example 8.1."""
  # Each cell becomes a square of cells, and the start is one corner of its own.
  rows = [''.join(mark * scale for mark in row) for row in _MAZE.split()]
  picture = ' '.join(row for row in rows for _ in range(scale))
  picture = picture.replace('S', '.', scale**2 - 1)
  mdp, _ = _gridworld(picture, slip=0.0)
  return tasks.Task(mdp, discount=0.95, episodes=50, final_episodes=10)


def shortest_path(maze: tasks.Task) -> int:
  """The fewest steps from a maze's start to its goal."""
  best = exact.optimal_values(maze.mdp, maze.discount)[0] @ maze.mdp.start
  return 1 + round(math.log(best, maze.discount))


def blocking_maze() -> tasks.Task:
  """Control: their example 8.2, whose short way closes at step 1,000."""
  mdp, _ = _gridworld(_BLOCKING, slip=0.0, change_at=1_000)
  return tasks.Task(mdp, discount=0.95, steps=3_000)


def shortcut_maze() -> tasks.Task:
  """Control: their example 8.3, where a shortcut opens at step 3,000."""
  mdp, _ = _gridworld(_SHORTCUT, slip=0.0, change_at=3_000)
  return tasks.Task(mdp, discount=0.95, steps=6_000)
