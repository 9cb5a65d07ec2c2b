"""Planners: how one expected transition changes the value weights.

The two gradient planners descend the model-based mean squared projected Bellman
error, E[delta phi]^T E[phi phi^T]^-1 E[delta phi], of Wan et al. (2019).
"""

from collections.abc import Callable
import functools
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.planning import mixture
from acme_synthdyna.planning import value_updates
from acme_synthdyna.runtime import lookups
from acme_synthdyna.runtime import products


class Planner(NamedTuple):
  """A planning update and its own weights.

  Attributes:
    init: maps the value weights to the planner's first weights.
    update: maps (weights, its own weights, transition, discount, step size,
      auxiliary step size) to both new sets of weights.
    review: if given, maps (weights, its own weights, the expected transition
      from each real state, discount) to both anew, before planning.
  """

  init: Callable[[jax.Array], Any]
  update: Callable[..., tuple[jax.Array, Any]]
  review: Callable[..., tuple[jax.Array, Any]] | None = None


def _matrix_update(
  weights: jax.Array,
  matrix: jax.Array,
  transition: types.Transition,
  discount: types.Scalar,
  step_size: types.Scalar,
  auxiliary_step_size: types.Scalar,
  one_hot: bool = False,
) -> tuple[jax.Array, jax.Array]:
  """The paper's: V tracks E[(discount x - phi) phi^T] E[phi phi^T]^-1.

  `matrix` is V transposed, so that both of its uses run along rows.
  """
  features = transition.features
  chex.assert_rank([weights, features, matrix], [1, 1, 2])
  error = value_updates.td_error(weights, transition, discount)
  expected = (lookups.hot_row if one_hot else products.mix)(features, matrix)
  surprise = jnp.subtract(
    discount * transition.next_features - features, expected
  )
  add_outer = lookups.add_hot_outer if one_hot else products.add_outer
  return (
    weights - step_size * error * expected,
    add_outer(matrix, auxiliary_step_size * features, surprise),
  )


def _vector_update(
  weights: jax.Array,
  vector: jax.Array,
  transition: types.Transition,
  discount: types.Scalar,
  step_size: types.Scalar,
  auxiliary_step_size: types.Scalar,
) -> tuple[jax.Array, jax.Array]:
  """GTD2 (Sutton et al., 2009): h tracks E[phi phi^T]^-1 E[delta phi]."""
  features = transition.features
  chex.assert_rank([weights, features, vector], 1)
  error = value_updates.td_error(weights, transition, discount)
  expected = products.dot(vector, features)
  direction = features - discount * transition.next_features
  return (
    weights + step_size * expected * direction,
    vector + auxiliary_step_size * (error - expected) * features,
  )


def _td_update(
  weights: jax.Array,
  nothing: tuple,
  transition: types.Transition,
  discount: types.Scalar,
  step_size: types.Scalar,
  _: types.Scalar,
) -> tuple[jax.Array, tuple]:
  return value_updates.td(weights, transition, discount, step_size), nothing


# TD(0) rejoins the mix when it is behind. GTD2 never does, and so stays sound.
_EAGERNESS = np.array([1, 0], np.float32)
# The states visited say nothing of those far away, where GTD2 is slow to catch
# up. So in control it pays a toll at each step, and errors that are small
# beside the values count for little.
_TOLL, _LEAST_NOISE = np.array([1, 0.95], np.float32), 0.3
_GRADIENT_PACE = 0.4  # GTD2's step, over TD(0)'s.


class _Pair(NamedTuple):
  """[2, d] TD's and GTD2's distances from their mix, GTD2's h, and a Judge."""

  offsets: jax.Array
  vector: jax.Array
  judge: mixture.Judge


def _guarded_init(weights: jax.Array) -> _Pair:
  zeros = jnp.zeros_like(weights)
  return _Pair(jnp.stack([zeros, zeros]), zeros, mixture.first(2))


def _guarded_update(
  weights: jax.Array,
  pair: _Pair,
  transition: types.Transition,
  discount: types.Scalar,
  step_size: types.Scalar,
  auxiliary_step_size: types.Scalar,
) -> tuple[jax.Array, _Pair]:
  """Ours: the fast TD(0) beside the sound GTD2, which `review` weighs."""
  fast, sound = weights[None] + pair.offsets
  fast = value_updates.td(fast, transition, discount, step_size)
  sound, vector = _vector_update(
    sound,
    pair.vector,
    transition,
    discount,
    _GRADIENT_PACE * step_size,
    auxiliary_step_size,
  )
  moved = jnp.stack([fast, sound]) - weights[None]
  move = products.row_sum(pair.judge.shares[:, None] * moved)
  return weights + move, _Pair(moved - move[None], vector, pair.judge)


def _guarded_review(
  weights: jax.Array,
  pair: _Pair,
  transition: types.Transition,
  discount: types.Scalar,
) -> tuple[jax.Array, _Pair]:
  errors = jax.vmap(lambda w: value_updates.td_error(w, transition, discount))(
    weights[None] + pair.offsets
  )
  judge, pulls = mixture.judge(
    pair.judge, errors, transition, discount, _EAGERNESS
  )
  move, offsets = mixture.blend(pair.offsets, judge.shares, pulls)
  return weights + move, _Pair(offsets, pair.vector, judge)


def _review_in_control(
  weights: jax.Array,
  pair: _Pair,
  transition: types.Transition,
  discount: types.Scalar,
) -> tuple[jax.Array, _Pair]:
  sound = products.dot(weights + pair.offsets[1], transition.features)
  least = _LEAST_NOISE * (jnp.square(sound) + jnp.square(transition.reward))
  judge = pair.judge._replace(
    shares=pair.judge.shares * _TOLL, noise=jnp.maximum(pair.judge.noise, least)
  )
  return _guarded_review(
    weights, pair._replace(judge=judge), transition, discount
  )


_PLANNERS = {
  'guarded': Planner(_guarded_init, _guarded_update, _guarded_review),
  'matrix': Planner(lambda w: jnp.zeros(2 * w.shape, w.dtype), _matrix_update),
  'vector': Planner(jnp.zeros_like, _vector_update),
  'td': Planner(lambda _: (), _td_update),
}


def named(
  name: str, is_control: bool = False, one_hot: bool = False
) -> Planner:
  """A built-in planner, which may count on `one_hot` features."""
  planner = _PLANNERS[name]
  if name == 'guarded' and is_control:
    return planner._replace(review=_review_in_control)
  if name == 'matrix' and one_hot:
    return planner._replace(
      update=functools.partial(_matrix_update, one_hot=True)
    )
  return planner
