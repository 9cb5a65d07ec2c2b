"""Linear values and their one-step updates, for prediction and for control.

In prediction the weights are [d]. In control they are [A * d], a block for each
action, and the bootstrap takes the best block. Nothing else differs.
"""

from typing import Protocol

import chex
import jax
import jax.numpy as jnp
import rlax

from acme_synthdyna import types

# Up to this size, a product is faster fused with the operations around it.
_SMALL_MATRIX, _SMALL_MATRIX_IN_BATCH = 512, 2_048


class ValueUpdate(Protocol):
  """Returns the weights after learning from one transition."""

  def __call__(
    self,
    weights: jax.Array,
    transition: types.Transition,
    discount: types.Array,
    step_size: types.Array,
  ) -> jax.Array: ...


def dot(left: jax.Array, right: jax.Array) -> jax.Array:
  """Inner products over the last axis.

  Unlike `@`, this fuses with the operations around it, and keeps full float32
  precision on a GPU.

  Args:
    left: [..., n].
    right: [..., n].

  Returns:
    [...] their products.
  """
  return jnp.multiply(*jnp.broadcast_arrays(left, right)).sum(-1)


def mix(
  amounts: jax.Array, rows: jax.Array, in_batch: bool = False
) -> jax.Array:
  """[..., n] amounts times [n, m] rows, in full float32 precision."""
  if rows.size <= (_SMALL_MATRIX_IN_BATCH if in_batch else _SMALL_MATRIX):
    return jnp.multiply(*jnp.broadcast_arrays(amounts[..., None], rows)).sum(-2)
  return jnp.matmul(amounts, rows, precision='highest')


def action_values(weights: jax.Array, features: jax.Array) -> jax.Array:
  """[A] the value of each action; [1] in prediction."""
  chex.assert_rank([weights, features], 1)
  return dot(weights.reshape(-1, len(features)), features)


def state_value(weights: jax.Array, features: jax.Array) -> jax.Array:
  """The value of a state: in control, that of its best action."""
  if len(weights) == len(features):  # A maximum is dear to differentiate.
    return dot(weights, features)
  return action_values(weights, features).max()


def active_features(
  weights: jax.Array, transition: types.Transition
) -> jax.Array:
  """The transition's features, placed in its action's block of the weights."""
  blocks = len(weights) // len(transition.features)
  if blocks == 1:
    return transition.features
  block = jax.nn.one_hot(transition.action, blocks, dtype=weights.dtype)
  return jnp.outer(block, transition.features).ravel()


def prediction(weights: jax.Array, transition: types.Transition) -> jax.Array:
  """The value of the state, or state and action, that a transition left."""
  return dot(weights, active_features(weights, transition))


def td_error(
  weights: jax.Array, transition: types.Transition, discount: types.Array
) -> jax.Array:
  """The one-step TD error, differentiable in its target too."""
  return rlax.td_learning(
    prediction(weights, transition),
    jnp.float32(transition.reward),
    jnp.float32(discount * transition.discount),
    state_value(weights, transition.next_features),
    stop_target_gradients=False,  # SynthDyna trains its model through this.
  )


def td(
  weights: jax.Array,
  transition: types.Transition,
  discount: types.Array,
  step_size: types.Array,
) -> jax.Array:
  """Semi-gradient TD(0) with an importance ratio; in control, Q-learning."""
  error = transition.ratio * td_error(weights, transition, discount)
  return weights + step_size * error * active_features(weights, transition)


def bounded_td(
  weights: jax.Array,
  transition: types.Transition,
  discount: types.Array,
  step_size: types.Array,
) -> jax.Array:
  """TD(0), with the step shortened where it could overshoot its target."""

  def squared(vector: jax.Array) -> jax.Array:
    return dot(vector, vector)

  features = active_features(weights, transition)
  bootstrap = discount * transition.discount * transition.next_features
  if len(bootstrap) == len(features):
    change = squared(bootstrap - features)
  else:  # Whichever action is best, the change is at most this.
    change = 2 * (squared(bootstrap) + squared(features))
  excess = jnp.maximum(
    1, (step_size * squared(features)) * (step_size * change)
  )
  return td(weights, transition, discount, step_size * jax.lax.rsqrt(excess))
