"""The data that passes between environments, drivers and algorithms."""

from typing import Any, NamedTuple, TypeAlias

from dm_env import specs
import jax
import numpy as np

from acme_synthdyna import errors

# NumPy's on the host, and JAX's under `jit`.
Array: TypeAlias = jax.Array | np.ndarray
Scalar: TypeAlias = Array | np.number | np.bool_ | float
# Any nest of arrays or specs.
Tree: TypeAlias = Any

_SCALARS = float, int, np.generic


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
  reward: Scalar
  discount: Scalar
  next_features: Array
  action: Scalar = 0
  ratio: Scalar = 1.0
  first: Scalar = False
  last: Scalar = False
  target_probabilities: Array | None = None


class Problem(NamedTuple):
  """The sizes that an algorithm is built for.

  Attributes:
    num_features: d, the length of a feature vector.
    num_actions: A, the number of actions; 1 where they are not discrete.
  """

  num_features: int
  num_actions: int

  def blank(self) -> Transition:
    """A transition of zeros, with the shapes and dtypes of a real one."""
    features, chances = (np.zeros(size, np.float32) for size in self)
    zero, no = np.float32(0), np.False_
    return Transition(
      features, zero, zero, features, np.int32(0), zero, no, no, chances
    )


def number(name: str, value: Any) -> float:
  """`value` as a float, whether it is a scalar or an array of one."""
  try:
    return float(
      value if isinstance(value, _SCALARS) else np.asarray(value).item()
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
