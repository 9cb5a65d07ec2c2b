"""Exact solutions of finite tasks, in float64, for each regime held fixed.

A policy here is an [S, A] table of probabilities, or None for uniform.
"""

import functools
from typing import NamedTuple

import numpy as np

from acme_synthdyna import errors
from acme_synthdyna.environments import mdp as mdp_lib


class LinearSystem(NamedTuple):
  """What linear TD solves, `a @ w = b`, with a leading axis of regimes.

  Attributes:
    a: [R, d, d] E[ratio * phi (phi - discount * phi')^T].
    b: [R, d] E[ratio * reward * phi].
    c: [R, d, d] E[phi phi^T].
  """

  a: np.ndarray
  b: np.ndarray
  c: np.ndarray

  def solution(self) -> np.ndarray:
    """[R, d] LSTD's weights; the shortest where features are redundant."""
    return np.einsum('rij,rj->ri', np.linalg.pinv(self.a, 1e-9), self.b)


def chain(
  mdp: mdp_lib.FiniteMdp, policy: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
  """A policy's [R, S, S] moves, less termination, and [R, S] mean rewards."""
  taken = 1 / mdp.num_actions if policy is None else policy[..., None]
  chances = mdp.probabilities * taken
  moves = np.zeros((mdp.num_regimes, mdp.num_states, mdp.num_states + 1))
  regimes, states, _, _ = np.indices(chances.shape)
  np.add.at(moves, (regimes, states, mdp.next_states), chances)
  return moves[..., :-1], (chances * mdp.rewards).sum((2, 3))


def values(
  mdp: mdp_lib.FiniteMdp, discount: float, policy: np.ndarray | None = None
) -> np.ndarray:
  """[R, S] the policy's true values."""
  moves, rewards = chain(mdp, policy)
  system = np.eye(mdp.num_states) - discount * moves
  if discount == 1 and np.linalg.cond(system).max() > 1e6:
    raise errors.InputError(
      'This task need not terminate, so it needs a discount below 1.'
    )
  return np.linalg.solve(system, rewards[..., None])[..., 0]


def action_values(
  mdp: mdp_lib.FiniteMdp, discount: float, state_values: np.ndarray
) -> np.ndarray:
  """[R, S, A] one step of lookahead from [R, S] state values."""
  padded = np.pad(state_values, [(0, 0), (0, 1)])
  regimes = np.arange(mdp.num_regimes).reshape(-1, 1, 1, 1)
  returns = mdp.rewards + discount * padded[regimes, mdp.next_states]
  return (mdp.probabilities * returns).sum(-1)


def optimal_values(
  mdp: mdp_lib.FiniteMdp, discount: float, epsilon: float = 0.0
) -> np.ndarray:
  """[R, S] the values of the best epsilon-greedy policy."""
  best = values(mdp, discount)
  while True:
    greedy = action_values(mdp, discount, best).argmax(-1)
    policy = (1 - epsilon) * np.eye(mdp.num_actions)[greedy]
    best, before = (
      values(mdp, discount, policy + epsilon / mdp.num_actions),
      best,
    )
    if np.allclose(best, before, rtol=1e-10, atol=1e-12):
      return best


def share_of_best(
  mdp: mdp_lib.FiniteMdp, discount: float, regime: int, policy: np.ndarray
) -> float:
  """A policy's value in a regime over the best one's, from `mdp.start`."""
  now, best = _best_start(mdp, discount, regime)
  return float(values(now, discount, policy)[0] @ mdp.start / best)


@functools.lru_cache(maxsize=16)
def _best_start(mdp: mdp_lib.FiniteMdp, discount: float, regime: int) -> tuple:
  now = mdp.in_regime(regime)
  return now, optimal_values(now, discount)[0] @ mdp.start


def state_distribution(
  mdp: mdp_lib.FiniteMdp, policy: np.ndarray | None = None
) -> np.ndarray:
  """[R, S] the long-run share of steps that the policy takes in each state."""
  moves, _ = chain(mdp, policy)
  moves = moves + (1 - moves.sum(-1, keepdims=True)) * mdp.starts[:, None]
  # A rare restart makes the answer unique where some states are never reached.
  system = np.eye(mdp.num_states) - (1 - 1e-10) * moves.transpose(0, 2, 1)
  visits = np.linalg.solve(system, mdp.starts[..., None])[..., 0]
  return visits / visits.sum(-1, keepdims=True)


def linear_system(
  mdp: mdp_lib.FiniteMdp,
  discount: float,
  features: np.ndarray,
  behaviour: np.ndarray | None = None,
  target: np.ndarray | None = None,
) -> LinearSystem:
  """Off-policy TD's system for [S, d] features."""
  moves, rewards = chain(mdp, behaviour if target is None else target)
  weighted = features.T * state_distribution(mdp, behaviour)[:, None, :]
  return LinearSystem(
    a=weighted @ (features - discount * moves @ features),
    b=np.einsum('ris,rs->ri', weighted, rewards),
    c=weighted @ features,
  )


def linear_model_solution(
  mdp: mdp_lib.FiniteMdp,
  discount: float,
  features: np.ndarray,
  behaviour: np.ndarray,
  target: np.ndarray,
) -> np.ndarray:
  """[R, d] the fixed point of planning with the least-squares linear model.

  Each action's model is fitted to the behaviour's data, without ratios.

  Args:
    mdp: the task.
    discount: the discount.
    features: [S, d].
    behaviour: the policy that gathers the data.
    target: the policy that is planned for.

  Returns:
    The weights.
  """
  shares = state_distribution(mdp, behaviour)
  weighted = features.T * shares[:, None, :]
  c = weighted @ features
  a, b = c.copy(), np.zeros(c.shape[:2])
  for action, always in enumerate(np.eye(mdp.num_actions)):
    moves, rewards = chain(mdp, np.tile(always, (mdp.num_states, 1)))
    seen = weighted * behaviour[:, action]
    fit = features @ np.linalg.pinv(seen @ features, 1e-9) @ seen
    planned = (weighted * target[:, action]) @ fit
    a -= discount * planned @ moves @ features
    b += np.einsum('ris,rs->ri', planned, rewards)
  return LinearSystem(a, b, c).solution()
