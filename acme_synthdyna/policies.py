"""Policies: functions from one observation to action probabilities."""

import bisect
from collections.abc import Callable
import functools
from typing import Any, NamedTuple

import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors
from acme_synthdyna import types

Policy = Callable[[Any], npt.ArrayLike]


def cumulative(probabilities: types.Array) -> types.Array:
  """Running totals over the last axis, ending at exactly 1. NumPy or JAX."""
  totals = probabilities.cumsum(-1)
  return totals / totals[..., -1:]


def choose(totals: types.Array, draw: types.Array) -> types.Array:
  """The index that a uniform draw picks from `cumulative` probabilities."""
  return (totals[:-1] <= draw).sum(dtype='int32')


class Distribution(NamedTuple):
  """Checked action probabilities, in the forms that the host needs."""

  array: np.ndarray
  probabilities: list[float]
  totals: list[float]

  def choose(self, draw: float) -> int:
    """The index of the action that a uniform draw picks."""
    return bisect.bisect_right(self.totals, draw)


def checked(
  policy: Policy | None, num_actions: int, name: str = 'policy'
) -> Callable[[Any], Distribution]:
  """Wraps `policy`, uniform if None, to refuse what is not a distribution."""

  def refuse(output: Any) -> errors.InputError:
    return errors.InputError(
      f'The {name} must return {num_actions} probabilities that sum to 1, '
      f'not {output!r}.'
    )

  # Most policies return few distinct vectors, and each is checked only once.
  @functools.lru_cache(maxsize=1024)
  def distribution(data: bytes) -> Distribution:
    array = np.frombuffer(data, np.float32)
    if not (array.min() >= 0 and abs(array.sum() - 1) < 1e-3):
      raise refuse(array.tolist())
    return Distribution(array, array.tolist(), cumulative(array).tolist())

  if policy is None:
    equal = np.full(num_actions, 1 / num_actions, np.float32)
    uniform = distribution(equal.tobytes())
    return lambda _: uniform

  def call(observation: Any) -> Distribution:
    output = policy(observation)
    try:
      array = np.asarray(output, np.float32)
    except (TypeError, ValueError) as error:
      raise refuse(output) from error
    if array.shape != (num_actions,):
      raise refuse(output)
    return distribution(array.tobytes())

  return call


def check_coverage(behaviour: Distribution, target: Distribution) -> None:
  """Refuses a target that takes an action which the behaviour never takes."""
  pairs = zip(behaviour.probabilities, target.probabilities, strict=True)
  for action, (taken, wanted) in enumerate(pairs):
    if wanted and not taken:
      raise errors.InputError(
        f'The target policy takes action {action} where the behaviour policy '
        'never does, so its values cannot be learned.'
      )
