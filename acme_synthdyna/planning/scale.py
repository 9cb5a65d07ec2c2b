"""The magnitudes that an agent has seen, which free its defaults of units."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.planning import value_updates


class Scale(NamedTuple):
  """What has been seen so far.

  Attributes:
    feature: the largest norm of a feature vector.
    reward: the largest absolute reward.
    ratio: the largest importance ratio, and at least 1.
    initial_weight: the largest absolute starting weight.
    endings: how many episodes have terminated.
    visits: in control, [A, d] each feature's share in the steps that took each
      action; otherwise empty.
  """

  feature: jax.Array
  reward: jax.Array
  ratio: jax.Array
  initial_weight: jax.Array
  endings: jax.Array
  visits: Any = ()

  @property
  def feature_unit(self) -> jax.Array:
    return jnp.where(self.feature > 0, self.feature, 1)

  @property
  def reward_unit(self) -> jax.Array:
    return jnp.where(self.reward > 0, self.reward, 1)

  def visits_to(self, transition: types.Transition) -> jax.Array:
    """How often its action was taken at such features; exact if one-hot."""
    dot, shares = value_updates.dot, _shares(transition.features)
    seen = dot(self.visits[transition.action], shares)
    return jnp.nan_to_num(seen / dot(shares, shares))


def first(
  weights: jax.Array, problem: types.Problem, is_control: bool
) -> Scale:
  """The scale before any experience."""
  zero, shape = jnp.float32(0), (problem.num_actions, problem.num_features)
  visits = jnp.zeros(shape, jnp.float32) if is_control else ()
  return Scale(zero, zero, zero + 1, jnp.abs(weights).max(), zero, visits)


def widen(scale: Scale, transition: types.Transition) -> Scale:
  """The scale after one more transition."""
  squared_norm = jnp.maximum(
    value_updates.dot(transition.features, transition.features),
    value_updates.dot(transition.next_features, transition.next_features)
    * transition.discount,
  )
  visits = scale.visits
  if isinstance(visits, jax.Array):
    taken = jnp.arange(len(visits))[:, None] == transition.action
    visits += taken * _shares(transition.features)[None]
  return scale._replace(
    feature=jnp.maximum(scale.feature, jnp.sqrt(squared_norm)),
    reward=jnp.maximum(scale.reward, jnp.abs(transition.reward)),
    ratio=jnp.maximum(scale.ratio, transition.ratio),
    endings=scale.endings + (1 - transition.discount),
    visits=visits,
  )


def _shares(features: jax.Array) -> jax.Array:
  """Each feature's share of their squared norm; zeros if that is 0."""
  squares = features**2
  return squares / jnp.maximum(squares.sum(), 1e-30)
