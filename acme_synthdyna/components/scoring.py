"""Scores whole episodes from a stream of steps, for both drivers."""

from collections.abc import Mapping, Sequence

import jax
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.planning import loop


class Episodes:
  """Consecutive whole episodes. Each score is NaN once the agent has diverged.

  Attributes:
    steps: their steps.
    ends: the index of each one's last step.
    lengths: the steps in each.
  """

  def __init__(self, steps: loop.Steps, ends: np.ndarray):
    self.steps = steps
    self.ends = ends
    self.lengths = np.diff(ends, prepend=-1)

  @property
  def diverged(self) -> np.ndarray:
    return np.isnan(np.asarray(self.steps.next_prediction)[self.ends])

  def total(self, terms: types.Array) -> np.ndarray:
    """Each episode's total of a term for each step."""
    totals = np.add.reduceat(terms, self.ends + 1 - self.lengths, dtype=float)
    return np.where(self.diverged, np.nan, totals)

  def squared_errors(self, targets: np.ndarray) -> np.ndarray:
    """Each step's squared error, in the prediction made before its update."""
    with np.errstate(all='ignore'):  # Diverged predictions may be infinite.
      return np.square(self.steps.prediction - targets, dtype=float)

  def return_errors(self) -> np.ndarray:
    """`squared_errors` against the discounted returns that were observed.

    Past a time limit they continue with the agent's own prediction.
    """
    steps = self.steps
    tails = dict(
      zip(
        self.ends.tolist(),
        steps.next_prediction[self.ends].tolist(),
        strict=True,
      )
    )
    return self.squared_errors(returns(steps.reward, steps.discount, tails))


def returns(
  rewards: types.Array, discounts: types.Array, tails: Mapping[int, float]
) -> np.ndarray:
  """Each step's return, where `tails` values what follows each last step."""
  terms = np.column_stack([rewards, discounts]).tolist()
  found, later = np.empty(len(terms)), 0.0
  for index in reversed(range(len(terms))):
    reward, discount = terms[index]
    found[index] = later = reward + discount * tails.get(index, later)
  return found


def whole_episodes(steps: loop.Steps) -> Episodes | None:
  """The episodes in `steps` that have ended, or were abandoned for another."""
  ends = np.flatnonzero(
    steps.last | np.append(steps.first[1:], False)[: len(steps.last)]
  )
  return Episodes(take(steps, slice(ends[-1] + 1)), ends) if len(ends) else None


def no_steps(
  probe: loop.Probe | None = None, losses: Sequence[str] = ()
) -> loop.Steps:
  """Zero steps, shaped as a learner with this probe reports them."""
  layout = loop.steps_layout(probe, (), losses)
  return layout.unpack(np.zeros((0, layout.width), np.float32))


def join(blocks: Sequence[loop.Steps]) -> loop.Steps:
  """Consecutive blocks of steps as one."""
  return jax.tree_util.tree_map(lambda *parts: np.concatenate(parts), *blocks)


def take(steps: loop.Steps, where: slice) -> loop.Steps:
  """A stretch of steps."""
  return jax.tree_util.tree_map(lambda field: field[where], steps)
