"""One-step updates of the values, for prediction and for control.

By default the values are linear, and a state is worth its best output. With one
output that is prediction, and with one for each action it is control.
"""

from collections.abc import Callable
from typing import Protocol

import chex
import jax
import jax.numpy as jnp
import rlax

from acme_synthdyna import types
from acme_synthdyna.planning import value_functions
from acme_synthdyna.runtime import products

Backup = Callable[[jax.Array], jax.Array]
ValueFunction = value_functions.ValueFunction
LINEAR = value_functions.LINEAR
dot, mix, action_values = products.dot, products.mix, LINEAR.apply


class ValueUpdate(Protocol):
  """Returns the weights after learning from one transition."""

  def __call__(
    self,
    weights: types.Tree,
    transition: types.Transition,
    discount: types.Scalar,
    step_size: types.Scalar,
  ) -> types.Tree: ...


def state_value(weights: jax.Array, features: types.Array) -> jax.Array:
  """The linear value of a state: in control, that of its best action."""
  return LINEAR.apply(weights, features).max()


def _taken(values: jax.Array, action: types.Scalar) -> jax.Array:
  """[outputs] 1 for the action's output, or for the only one."""
  return jax.nn.one_hot(
    action if len(values) > 1 else 0, len(values), dtype='f4'
  )


def of_action(values: jax.Array, action: types.Scalar) -> jax.Array:
  """[] the action's output, or the only one."""
  return dot(values, _taken(values, action))


def active_features(
  weights: jax.Array, transition: types.Transition
) -> jax.Array:
  """The transition's features, placed in its action's block of the weights."""
  taken = _taken(LINEAR.apply(weights, transition.features), transition.action)
  return products.blocks(taken, transition.features)


def prediction(
  weights: types.Tree,
  transition: types.Transition,
  values: ValueFunction = LINEAR,
) -> jax.Array:
  """The value of the state, or state and action, that a transition left."""
  return of_action(
    values.apply(weights, transition.features), transition.action
  )


def td_error(
  weights: types.Tree,
  transition: types.Transition,
  discount: types.Scalar,
  values: ValueFunction = LINEAR,
  backup: Backup = jnp.max,
) -> jax.Array:
  """The TD error (Sutton, 1988), differentiable in its target too."""
  return rlax.td_learning(
    prediction(weights, transition, values),
    jnp.float32(transition.reward),
    jnp.float32(discount * transition.discount),
    backup(values.apply(weights, transition.next_features)),
    stop_target_gradients=False,  # SynthDyna trains its model through this.
  )


def td(
  weights: types.Tree,
  transition: types.Transition,
  discount: types.Scalar,
  step_size: types.Scalar,
  values: ValueFunction = LINEAR,
  backup: Backup = jnp.max,
) -> types.Tree:
  """Off-policy semi-gradient TD(0) (Sutton and Barto, 2018, section 11.1).

  In control it is Q-learning (Watkins, 1989). Linear values may have a step
  size for each feature.
  """
  chex.assert_rank(list(map(jnp.asarray, transition[:4])), [1, 0, 0, 1])
  error = transition.ratio * td_error(
    weights, transition, discount, values, backup
  )
  taken = _taken(values.apply(weights, transition.features), transition.action)
  if jnp.ndim(step_size):
    steps = jnp.resize(step_size, transition.features.shape)
    return values.update(weights, steps * transition.features, error * taken)
  amounts = jnp.asarray(step_size * error * taken)
  return values.update(weights, transition.features, amounts)


def bounded_td(
  weights: jax.Array,
  transition: types.Transition,
  discount: types.Scalar,
  step_size: types.Scalar,
  backup: Backup = jnp.max,
) -> jax.Array:
  """Ours: linear TD(0), with the step shortened where it could overshoot."""
  features = active_features(weights, transition)
  bootstrap = (
    discount * transition.discount * jnp.asarray(transition.next_features)
  )

  def squared(vector: types.Array) -> jax.Array:
    return dot(jnp.resize(step_size, vector.shape) * vector, vector)

  if bootstrap.shape == features.shape:
    change = squared(bootstrap - features)
  else:  # Whichever action is best, the change is at most this.
    change = 2 * (squared(bootstrap) + squared(features))
  excess = jnp.maximum(1, squared(features) * change)
  step_size = step_size * jax.lax.rsqrt(excess)
  return td(weights, transition, discount, step_size, backup=backup)
