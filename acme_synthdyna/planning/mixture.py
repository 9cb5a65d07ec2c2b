"""Ours: weighs several learners by how well each has predicted the returns.

The shares are exponential weights with a floor (Herbster and Warmuth, 1998), so
they settle where nothing changes, and can still move however late it does.
"""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.runtime import products

# The noise is a running mean, which forgets faster over its first steps.
_NOISE_RATE, _FIRST_STEPS = 1e-3, 4
_ODD = 300.0  # A squared error counts as at most this many times the noise.
_LONGEST_TRACE, _FEWEST_RETURNS = 0.999, 1.5
# The most that one step moves the log of a share; and, in units of the noise,
# how far behind the best a learner is when it starts again from the mix.
_MOST_EVIDENCE, _LOST = 10.0, 100.0


class Caution(NamedTuple):
  """How slow a judge is to change its mind.

  Attributes:
    floor: the share that is spread evenly again at each step.
    temperature: divides the evidence.
    common: 1 allows for luck that moves all values together, and 0 does not.
  """

  floor: float
  temperature: float
  common: float = 0.0


_USUAL = Caution(floor=1.5e-4, temperature=2.0)


class Judge(NamedTuple):
  """The standing of k learners.

  Attributes:
    shares: [k] each one's weight in the mix.
    errors: [k] its errors so far, against the returns that are still open.
    open_returns: the weight of those returns.
    carry: the discount from them to the next step.
    noise: the usual size of one step's squared error.
    steps: how many have been judged.
  """

  shares: jax.Array
  errors: jax.Array
  open_returns: jax.Array
  carry: jax.Array
  noise: jax.Array
  steps: jax.Array


def first(count: int) -> Judge:
  """Equal shares for `count` learners."""
  zeros, zero = jnp.zeros(count, jnp.float32), jnp.float32(0)
  return Judge(zeros + 1 / count, zeros, zero, zero, zero, zero)


def judge(
  state: Judge,
  td_errors: jax.Array,
  real: types.Transition,
  discount: types.Scalar,
  eagerness: types.Scalar = 1.0,
  caution: Caution = _USUAL,
) -> tuple[Judge, jax.Array]:
  """Takes one step's evidence.

  An earlier prediction's error against its return is the discounted sum of the
  TD errors since. So one trace keeps the squared errors of them all up to date.

  Args:
    state: the standing so far.
    td_errors: [k] each learner's, with the next state valued after its update.
    real: the transition.
    discount: the agent's.
    eagerness: how readily each learner that has fallen behind rejoins the mix.
      At 0 it never does.
    caution: how much evidence it takes.

  Returns:
    The new standing, and [k] how much of the way to the mix each is to go.
  """
  chex.assert_equal_shape([td_errors, state.shares])
  carry = jnp.where(real.first, 0, state.carry)
  errors, opened = carry * state.errors, carry**2 * state.open_returns
  # No sound learner is this far out, and the squares must fit in float32.
  td_errors = jnp.clip(jnp.nan_to_num(td_errors, nan=1e12), -1e12, 1e12)
  # An odd step that surprises them all must not deafen the judge for long.
  surprise = jnp.square(td_errors).min() / (_ODD * state.noise + 1e-35)
  td_errors /= jnp.where(
    state.noise > 0, jnp.sqrt(jnp.clip(surprise, 1, 1e30)), 1
  )
  weighted = real.ratio * td_errors
  losses = weighted * (2 * errors + weighted * opened + td_errors)
  errors, opened = errors + weighted * (opened + 1), opened + real.ratio

  reach = opened * (1 + caution.common * carry)
  squares = jnp.square(weighted * jnp.maximum(reach, _FEWEST_RETURNS))
  usual = jnp.minimum(
    products.dot(state.shares, squares), _ODD * (state.noise + squares.min())
  )
  # Steps with no error, as between sparse rewards, say nothing of the noise.
  steps = state.steps + (usual > 0)
  rate = (usual > 0) * jnp.maximum(
    _NOISE_RATE, _FIRST_STEPS / jnp.maximum(steps, _FIRST_STEPS)
  )
  noise = state.noise + rate * (usual - state.noise)
  unit = caution.temperature * noise + 1e-35
  evidence = (losses[state.shares.argmax()] - losses) / unit
  lost = squares - squares.min() > _LOST * (unit + squares.min())
  shares = state.shares * jnp.exp(
    jnp.clip(evidence, -_MOST_EVIDENCE, _MOST_EVIDENCE)
  )
  shares = jnp.where(lost, 0, shares)
  shares /= shares.sum()

  floor = caution.floor / len(shares)
  floored = (1 - caution.floor) * shares + floor
  pulls = jnp.where(lost, jnp.sign(eagerness), eagerness * floor / floored)
  errors += pulls * (products.dot(shares, errors) - errors)
  # A weak type here would make the next call compile again.
  carry = jnp.float32(jnp.minimum(discount * real.discount, _LONGEST_TRACE))
  return Judge(floored, errors, opened, carry, noise, steps), pulls


def blend(
  members: types.Tree, shares: jax.Array, pulls: jax.Array
) -> tuple[types.Tree, types.Tree]:
  """The mix of [k, ...] learners, and their distances from it once pulled."""

  def column(values: jax.Array, like: jax.Array) -> jax.Array:
    return values.reshape(-1, *[1] * (like.ndim - 1))

  def kept(x: jax.Array) -> jax.Array:  # A lost learner may hold NaN.
    return jnp.where(column(pulls, x) < 1, x, 0)

  shares = jnp.where(pulls < 1, shares, 0)
  shares /= shares.sum()
  mix = jax.tree_util.tree_map(
    lambda x: products.row_sum(column(shares, x) * kept(x)), members
  )
  return mix, jax.tree_util.tree_map(
    lambda x, mean: column(1 - pulls, x) * (kept(x) - mean[None]), members, mix
  )
