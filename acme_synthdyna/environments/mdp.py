"""A finite task as data: outcome tables for each of its regimes."""

from collections.abc import Callable, Sequence
import dataclasses
from typing import Any, NamedTuple

import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors

MAX_STATES = 5_000


class Outcome(NamedTuple):
  """One thing that an action can lead to; a `next_state` of None terminates."""

  probability: float
  next_state: int | None
  reward: float = 0.0


class Switching(NamedTuple):
  """When the regime changes, which is only ever between episodes.

  Attributes:
    period: the episodes in a regime; their mean number if `at_random`.
    at_random: whether each episode switches, with chance `1 / period`, to any
      other regime. Otherwise the regimes take turns.
    in_steps: whether `period` counts steps. The change then waits for the next
      episode, and the last regime lasts for ever.
  """

  period: int = 300
  at_random: bool = False
  in_steps: bool = False

  def regime(
    self,
    num_regimes: int,
    previous: Any,
    episode: Any,
    draw: Any,
    steps: Any = 0,
  ) -> Any:
    """The regime of an episode, as a float. Takes Python or JAX scalars."""
    if self.in_steps:
      is_due = steps >= (previous + 1) * self.period
      switches, jump = is_due & (previous + 1 < num_regimes), 1
    elif self.at_random:
      switches = draw * self.period < 1
      jump = 1 + draw * self.period * (num_regimes - 1) // 1
    else:
      switches, jump = episode % self.period == 0, 1
    return (previous + (switches & (episode > 0)) * jump) % num_regimes


@dataclasses.dataclass(frozen=True, eq=False)
class FiniteMdp:
  """R regimes over S states and A actions, each with up to K outcomes.

  Attributes:
    probabilities: [R, S, A, K] the chance of each outcome.
    next_states: [R, S, A, K] where it leads; S means termination.
    rewards: [R, S, A, K] what it pays.
    start: [S] the distribution of an episode's first state.
    switching: when the regime changes.
    later_starts: [R - 1, S] `start` in the later regimes, if it differs.
    time_limit: the steps after which an episode is truncated, and starts anew.
    views: [S, ...] what is observed in each state; by default a one-hot vector.
  """

  probabilities: np.ndarray
  next_states: np.ndarray
  rewards: np.ndarray
  start: np.ndarray
  switching: Switching = Switching()
  later_starts: np.ndarray | None = None
  time_limit: int | None = None
  views: np.ndarray | None = None

  def __post_init__(self) -> None:
    for name in ('probabilities', 'start'):
      table = self.starts if name == 'start' else self.probabilities
      if table.min() < 0 or not np.allclose(table.sum(-1), 1):
        raise errors.InputError(f'{name} must be non-negative and sum to 1.')
    if not np.isin(self.next_states, range(self.num_states + 1)).all():
      raise errors.InputError(f'next_states must be 0 to {self.num_states}.')
    if not np.isfinite(self.rewards).all():
      raise errors.InputError('rewards must be finite.')
    if not self.switching.period >= 1:
      raise errors.InputError(
        f'switch_period must be at least 1, not {self.switching.period}.'
      )

  @property
  def num_regimes(self) -> int:
    return self.probabilities.shape[0]

  @property
  def num_states(self) -> int:
    return self.probabilities.shape[1]

  @property
  def num_actions(self) -> int:
    return self.probabilities.shape[2]

  @property
  def starts(self) -> np.ndarray:
    """[R, S] the distribution of the first state, in each regime."""
    if self.later_starts is None:
      return np.tile(self.start, (self.num_regimes, 1))
    return np.vstack([self.start, self.later_starts])

  def in_regime(self, regime: int) -> 'FiniteMdp':
    """The task as it would be if one regime lasted for ever."""
    tables = self.probabilities, self.next_states, self.rewards
    chances, next_states, rewards = (x[regime][None] for x in tables)
    return FiniteMdp(
      chances,
      next_states,
      rewards,
      self.starts[regime],
      time_limit=self.time_limit,
      views=self.views,
    )

  def observations(self) -> np.ndarray:
    """[S + 1, ...] the observations; the last, on termination, is zero."""
    if self.views is not None:
      return np.concatenate([self.views, 0 * self.views[:1]], dtype=np.float32)
    return np.eye(self.num_states + 1, self.num_states, dtype=np.float32)


def tabulate(
  outcomes: Callable[[int, int, int], Sequence[Outcome]],
  *,
  num_states: int,
  num_actions: int,
  start: int | npt.ArrayLike,
  num_regimes: int = 1,
  switching: Switching = Switching(),
) -> FiniteMdp:
  """Builds the tables of a task from its rule.

  Args:
    outcomes: lists what can follow a regime, a state and an action.
    num_states: the number of states that are not terminal.
    num_actions: the number of actions.
    start: the first state, or a distribution over the states.
    num_regimes: the number of regimes.
    switching: when the regime changes.

  Returns:
    The tables.
  """
  if not 0 < num_states <= MAX_STATES:
    raise errors.InputError(
      f'A finite task has 1 to {MAX_STATES:,} states, not {num_states:,}.'
    )
  shape = num_regimes, num_states, num_actions
  listed = {index: outcomes(*index) for index in np.ndindex(shape)}
  table = np.zeros((*shape, max(map(len, listed.values())), 3))
  for index, rows in listed.items():
    table[index][: len(rows)] = [
      (chance, num_states if state is None else state, reward)
      for chance, state, reward in rows
    ]
  if np.ndim(start) == 0:
    start = np.arange(num_states) == start
  return FiniteMdp(
    probabilities=table[..., 0],
    next_states=table[..., 1].astype(np.int32),
    rewards=table[..., 2].astype(np.float32),
    start=np.asarray(start, float),
    switching=switching,
  )
