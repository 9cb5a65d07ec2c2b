"""Small prediction tasks with known answers."""

import numpy as np

from acme_synthdyna.environments import mdp as mdp_lib
from acme_synthdyna.environments import tasks


def random_walk() -> tasks.Task:
  """The five-state walk of Sutton and Barto's example 6.2."""

  def outcomes(_: int, state: int, action: int) -> list[mdp_lib.Outcome]:
    to = state + (1 if action else -1)
    return [mdp_lib.Outcome(1, to if 0 <= to < 5 else None, float(to == 5))]

  mdp = mdp_lib.tabulate(outcomes, num_states=5, num_actions=2, start=2)
  return tasks.Task(mdp, discount=1.0, episodes=2_000)


def boyan() -> tasks.Task:
  """Boyan's 13-state chain, with four interpolating features."""

  # Boyan's state n is index n - 1, since his state 0 is terminal.
  def outcomes(_: int, state: int, __: int) -> list[mdp_lib.Outcome]:
    if state == 0:
      return [mdp_lib.Outcome(1, None, -2)]
    return [
      mdp_lib.Outcome(0.5, to if to >= 0 else None, -3)
      for to in (state - 1, state - 2)
    ]

  distances = np.abs(np.arange(1, 13)[:, None] - [12, 8, 4, 0])
  return tasks.Task(
    mdp_lib.tabulate(outcomes, num_states=12, num_actions=1, start=11),
    discount=1.0,
    features=tasks.lookup(np.maximum(1 - distances / 4, 0)),
    episodes=2_000,
  )


def baird() -> tasks.Task:
  """Baird's counterexample, on which off-policy TD diverges."""

  def outcomes(_: int, __: int, solid: int) -> list[mdp_lib.Outcome]:
    if solid:
      return [mdp_lib.Outcome(1, 6)]
    return [mdp_lib.Outcome(1 / 6, state) for state in range(6)]

  features = np.column_stack([np.diag([2] * 6 + [1]), [1] * 6 + [2]])
  return tasks.Task(
    mdp_lib.tabulate(
      outcomes, num_states=7, num_actions=2, start=np.full(7, 1 / 7)
    ),
    discount=0.99,
    features=tasks.lookup(features),
    policy=lambda _: [6 / 7, 1 / 7],
    target_policy=lambda _: [0, 1],
    initial_weights=[1, 1, 1, 1, 1, 1, 10, 1],
    metric='rmse',
    steps=20_000,
    episode_limit=100,
    final_episodes=10,
  )


def two_states() -> tasks.Task:
  """Two states and one feature, where the best linear model misleads."""

  def outcomes(_: int, state: int, action: int) -> list[mdp_lib.Outcome]:
    return [mdp_lib.Outcome(1, action, 1 if action == state else -1)]

  return tasks.Task(
    mdp_lib.tabulate(outcomes, num_states=2, num_actions=2, start=0),
    discount=0.5,
    features=tasks.lookup([[1], [2]]),
    target_policy=tasks.lookup(np.eye(2)),
    metric='lstd_distance',
    steps=20_000,
    episode_limit=100,
    final_episodes=100,
  )
