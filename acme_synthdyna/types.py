"""The data that passes between environments, drivers and algorithms."""

from typing import Any, NamedTuple

from dm_env import specs
import numpy as np

from acme_synthdyna import errors

# A NumPy array or Python scalar on the host; a JAX array under `jit`.
Array = Any
# Any pytree of arrays.
Tree = Any


class Transition(NamedTuple):
  """One step of experience, real or from a model.

  Attributes:
    features: [d] features of the observation acted from.
    reward: [] the reward that followed.
    discount: [] `dm_env`'s discount, without the agent's: 0 on termination.
    next_features: [d] features of the next observation.
    action: [] the action's index; 0 where actions are not discrete.
    ratio: [] the action's target probability over its behaviour probability.
    first: [] whether the step began an episode.
    last: [] whether the step ended one, by termination or by a time limit.
    target_probabilities: [A] the target policy where the action was taken.
  """

  features: Array
  reward: Array
  discount: Array
  next_features: Array
  action: Array = 0
  ratio: Array = 1.0
  first: Array = False
  last: Array = False
  target_probabilities: Array = None


class Problem(NamedTuple):
  """The sizes that an algorithm is built for.

  Attributes:
    num_features: d, the length of a feature vector.
    num_actions: A, the number of actions; 1 where they are not discrete.
  """

  num_features: int
  num_actions: int


def number(name: str, value: Any) -> float:
  """`value` as a float, whether it is a scalar or an array of one."""
  try:
    return float(
      value
      if isinstance(value, float | np.generic)
      else np.asarray(value).item()
    )
  except (TypeError, ValueError) as error:
    raise errors.InputError(
      f'The {name} must be one number, not {value!r}.'
    ) from error


def whole_numbers(spec: Tree) -> range:
  """The values that `spec` allows; empty unless it is one bounded integer."""
  is_scalar = isinstance(spec, specs.BoundedArray) and not spec.shape
  if is_scalar and np.issubdtype(spec.dtype, np.integer):
    return range(int(spec.minimum), int(spec.maximum) + 1)
  return range(0)
