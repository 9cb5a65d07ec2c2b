"""Acting: the policy that acts, and the one whose values are learned."""

from typing import Any, ClassVar, Protocol

import chex
import jax
import jax.numpy as jnp

from acme_synthdyna import types


class Acting(Protocol):
  """Maps values to policies. Built as `Acting(config)`.

  `values` are [A] action values in control, and [1] state value in prediction.
  `given` are the [A] probabilities of the user's own policy, or uniform ones.

  Attributes:
    is_control: whether the policies follow from the values.
  """

  is_control: ClassVar[bool]

  def behaviour(self, values: jax.Array, given: types.Array) -> types.Array:
    """[A] the probabilities that actions are drawn from while training."""

  def target(self, values: jax.Array, given: types.Array) -> types.Array:
    """[A] those of the policy whose values are learned, and which evaluates."""

  def backup(self, values: jax.Array) -> jax.Array:
    """[] a state's value under the target policy."""


class Following:
  """Prediction: the policies are given, and a state's value is their mean."""

  is_control: ClassVar[bool] = False

  def __init__(self, config: Any):
    del config

  def behaviour(self, values: jax.Array, given: types.Array) -> types.Array:
    return given

  target = behaviour

  def backup(self, values: jax.Array) -> jax.Array:
    return values[0]


class EpsilonGreedy:
  """Control (Sutton and Barto, 2018, section 6.5), with ties shared equally."""

  is_control: ClassVar[bool] = True

  def __init__(self, config: Any):
    self._epsilon = config.epsilon

  def behaviour(self, values: jax.Array, given: types.Array) -> jax.Array:
    greedy = self.target(values, given)
    return (1 - self._epsilon) * greedy + self._epsilon / len(values)

  def target(self, values: jax.Array, given: types.Array) -> jax.Array:
    chex.assert_rank(values, 1)
    # XLA may round the values anew for each use, so that none equals the most.
    is_first = jnp.arange(len(values)) == values.argmax()
    best = (is_first | (values >= values.max())).astype(values.dtype)
    return best / best.sum()

  def backup(self, values: jax.Array) -> jax.Array:
    return values.max()
