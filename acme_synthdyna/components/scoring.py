"""Scores whole episodes from a stream of steps, for both drivers."""

from collections.abc import Callable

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
    return np.isnan(self.steps.next_prediction[self.ends])

  def returns(self) -> np.ndarray:
    """Each episode's undiscounted return."""
    return self._total(self.steps.reward)

  def squared_error(self, targets: np.ndarray) -> np.ndarray:
    """The mean squared error of the predictions made before each update."""
    with np.errstate(all='ignore'):  # Diverged predictions may be infinite.
      errors = np.square(self.steps.prediction - targets, dtype=float)
    return self._total(errors) / self.lengths

  def return_error(self) -> np.ndarray:
    """`squared_error` against the discounted returns that were observed.

    Off policy, returns carry per-decision importance ratios. Past a time limit
    they continue with the agent's own prediction.
    """
    steps = self.steps
    returns = np.empty(len(steps.reward))
    tails = dict(
      zip(
        self.ends.tolist(),
        steps.next_prediction[self.ends].tolist(),
        strict=True,
      )
    )
    terms = zip(
      steps.ratio.tolist(),
      steps.reward.tolist(),
      steps.discount.tolist(),
      strict=True,
    )
    later = 0.0
    for index, (ratio, reward, discount) in reversed(list(enumerate(terms))):
      later = ratio * (reward + discount * tails.get(index, later))
      returns[index] = later
    return self.squared_error(returns)

  def at_ends(self, values: np.ndarray) -> np.ndarray:
    """The entry of `values` at each episode's last step."""
    return np.where(self.diverged, np.nan, values[self.ends])

  def _total(self, values: np.ndarray) -> np.ndarray:
    totals = np.add.reduceat(values, self.ends + 1 - self.lengths, dtype=float)
    return np.where(self.diverged, np.nan, totals)


class EpisodeSplitter:
  """Holds steps back until their episode ends, or is abandoned for another."""

  def __init__(self, empty: loop.Steps):
    """Takes zero steps, which show the shapes of those to come."""
    self._held = [empty]

  def add(self, steps: loop.Steps) -> Episodes | None:
    """Returns the episodes that `steps` complete, if any."""
    self._held.append(steps)
    if not (steps.last.any() or steps.first.any()):
      return None
    steps = self.save()
    ends = np.flatnonzero(steps.last | np.append(steps.first[1:], False))
    if not len(ends):
      return None
    self._held = [_map(lambda x: x[ends[-1] + 1 :].copy(), steps)]
    return Episodes(_map(lambda x: x[: ends[-1] + 1], steps), ends)

  def save(self) -> loop.Steps:
    """The steps held back."""
    return _map(lambda *parts: np.concatenate(parts), *self._held)

  def restore(self, state: loop.Steps) -> None:
    """Continues from what `save` returned."""
    self._held = [state]


def no_steps(probe: loop.Probe | None, facts: types.Tree = ()) -> loop.Steps:
  """Zero steps, with the given probe and facts."""
  layout = loop.steps_layout(probe, facts)
  return layout.unpack(np.zeros((0, layout.width), np.float32))


def _map(function: Callable, *steps: loop.Steps) -> loop.Steps:
  return jax.tree_util.tree_map(function, *steps)
