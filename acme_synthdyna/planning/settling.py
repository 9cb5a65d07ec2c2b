"""Ours: averages the weights, for as long as the task shows no change.

Steps that can wake at any time are also woken by runs of luck. An average of
the weights (Polyak and Juditsky, 1992) has none of that noise. It starts again
whenever the latest weights clearly predict better. In prediction it is used
only once it has outlasted any before it. Learning goes on from the latest.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.planning import mixture

_STRICT = mixture.Caution(floor=1e-5, temperature=4.0, common=1.0)
_TRUSTING = np.array([_STRICT.floor, 1 - _STRICT.floor], np.float32)
_RECENCY = 2  # The average forgets at this rate, over its age.
_SHORTEST = 2_000  # It lasts this many steps, at least, before it is used.


class Settling(NamedTuple):
  """An average of the weights, on trial against the latest ones.

  Attributes:
    gap: the average less the latest.
    age: the steps since it started.
    longest: the greatest age at which an earlier one was given up.
    judge: the standing of the latest weights, and of the average.
  """

  gap: types.Tree
  age: jax.Array
  longest: jax.Array
  judge: mixture.Judge


def first(weights: types.Tree) -> Settling:
  """The state before any experience."""
  return Settling(
    jax.tree_util.tree_map(jnp.zeros_like, weights),
    jnp.float32(0),
    jnp.float32(_SHORTEST),
    mixture.first(2)._replace(shares=jnp.array(_TRUSTING)),
  )


def latest(state: Settling, shown: types.Tree) -> types.Tree:
  """The weights that learning goes on from, given those that are shown."""
  return _moved(shown, state.gap, -_trust(state))


def follow(
  state: Settling,
  before: types.Tree,
  after: types.Tree,
  real: types.Transition,
  discount: types.Scalar,
  td_error: Callable[[types.Tree, types.Transition, types.Tree], jax.Array],
  is_wary: bool = True,
) -> tuple[Settling, types.Tree]:
  """Takes in one update of the latest weights.

  Args:
    state: the average so far.
    before: the latest weights before the update.
    after: those after it.
    real: the transition that they learned from.
    discount: the agent's.
    td_error: as `Algorithm.td_error`.
    is_wary: whether an average must outlast the earlier ones to be used.

  Returns:
    The new state, and the weights to show.
  """
  kept = state.age / (state.age + _RECENCY)
  gap = jax.tree_util.tree_map(
    lambda gap, old, new: kept * (gap - (new - old)), state.gap, before, after
  )
  errors = [
    td_error(before, real, after),
    td_error(_moved(before, state.gap), real, _moved(after, gap)),
  ]
  judge, _ = mixture.judge(
    state.judge, jnp.stack(errors), real, discount, 0.0, _STRICT
  )
  stands = judge.shares[1] > judge.shares[0]
  state = Settling(
    jax.tree_util.tree_map(lambda x: jnp.where(stands, x, 0), gap),
    stands * (state.age + 1),
    jnp.maximum(state.longest, (is_wary & ~stands) * state.age),
    judge._replace(
      shares=jnp.where(stands, judge.shares, _TRUSTING),
      errors=jnp.where(stands, judge.errors, judge.errors[0]),
    ),
  )
  return state, _moved(after, state.gap, _trust(state))


def _trust(state: Settling) -> jax.Array:
  """The average's share in the weights that are shown."""
  return jnp.clip(state.age / state.longest - 1, 0, 1) * state.judge.shares[1]


def _moved(
  weights: types.Tree, gap: types.Tree, share: types.Scalar = 1.0
) -> types.Tree:
  return jax.tree_util.tree_map(lambda x, y: x + share * y, weights, gap)
