"""Families of random finite tasks, for checking defaults on unseen problems."""

import numpy as np

from acme_synthdyna.environments import mdp as mdp_lib
from acme_synthdyna.environments import tasks


def stationary(
  seed: int = 0,
  num_states: int = 8,
  num_actions: int = 2,
  off_policy: bool = False,
) -> tasks.Task:
  """Random moves, rewards in [0, 1] and a small chance of ending each step."""
  # RandomState's streams are fixed across NumPy releases.
  random = np.random.RandomState(seed)

  def outcomes(*_: int) -> list[mdp_lib.Outcome]:
    ending = random.uniform(0, 0.1)
    chances = [ending, *(1 - ending) * random.dirichlet(np.ones(3))]
    states = [None, *random.randint(num_states, size=3)]
    return list(map(mdp_lib.Outcome, chances, states, random.uniform(size=4)))

  mdp = mdp_lib.tabulate(
    outcomes,
    num_states=num_states,
    num_actions=num_actions,
    start=np.full(num_states, 1 / num_states),
  )
  target = tasks.lookup(random.dirichlet(np.ones(num_actions), num_states))
  return tasks.Task(
    mdp,
    discount=0.9,
    target_policy=target if off_policy else None,
    steps=30_000,
  )


def layered(
  seed: int = 0,
  layers: int = 5,
  width: int = 4,
  num_regimes: int = 3,
  dense_rewards: bool = False,
  *,
  period: int = 300,
  moves_change: bool = False,
  noise: float = 0.0,
  off_policy: bool = False,
) -> tasks.Task:
  """Random moves through layers, with rewards that depend on a regime."""
  random = np.random.RandomState(seed)
  moves = random.dirichlet(np.ones(width), (layers * width, 2))
  payouts = random.uniform(-1, 1, (num_regimes, layers, width))
  payouts[:, :-1] *= dense_rewards
  # Sharper moves, so that a change in them matters.
  changing = random.dirichlet(
    np.full(width, 0.2), (num_regimes, *moves.shape[:2])
  )
  target = tasks.lookup(random.dirichlet(np.ones(2), layers * width))

  def outcomes(regime: int, state: int, action: int) -> list[mdp_lib.Outcome]:
    layer, errors = state // width, [-noise, noise] if noise else [0]
    chances = (changing[regime] if moves_change else moves)[state, action]
    return [
      mdp_lib.Outcome(
        chance / len(errors),
        (layer + 1) * width + to if layer + 1 < layers else None,
        payouts[0 if moves_change else regime, layer, to] + error,
      )
      for to, chance in enumerate(chances)
      for error in errors
    ]

  mdp = mdp_lib.tabulate(
    outcomes,
    num_states=layers * width,
    num_actions=2,
    start=(np.arange(layers * width) < width) / width,
    num_regimes=num_regimes,
    switching=mdp_lib.Switching(period),
  )
  return tasks.Task(
    mdp,
    discount=0.9,
    target_policy=target if off_policy else None,
    episodes=15_000,
    final_episodes=min(num_regimes * period, 3_000),
    grid_shape=(width, layers),
  )


def never_recurring() -> tasks.Task:
  """Random layers whose rewards are drawn afresh every 300 episodes."""
  return layered(11, num_regimes=50, dense_rewards=True)
