"""Ours: SynthDyna with a generator that sees what has just happened."""

from collections.abc import Callable
import dataclasses
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.agents.synthdyna import config as config_lib
from acme_synthdyna.agents.synthdyna import learning
from acme_synthdyna.agents.synthdyna import networks
from acme_synthdyna.planning import algorithm
from acme_synthdyna.runtime import products


@dataclasses.dataclass(frozen=True)
class ContextualDyna(learning.SyntheticDyna[config_lib.ContextualConfig]):
  """The same algorithm, with a generator that sees the Moment."""

  generator: Callable[[Any], networks.Generator] = networks.ContextualGenerator

  real_share = None
  uses_one_hot = True

  def _vary(self, starts: networks.Moment) -> networks.Moment:
    return starts._replace(weights=mismatched(starts.weights, self.config))

  def _planner(
    self, state: algorithm.State, step_size: types.Scalar
  ) -> learning.Planner:
    """The same updates, worked out along the k directions alone."""
    if self.generator is not networks.ContextualGenerator:
      return super()._planner(state, step_size)
    config, params, scale = self.config, state.model.params, state.scale
    network: Any = hk.without_apply_rng(
      hk.transform(
        lambda noise, moment: networks.ContextualGenerator(config).directed(
          noise, moment, self.one_hot
        )
      )
    )
    unit, steps = (
      jnp.resize(x, (1, self.num_weights))
      for x in (scale.feature_unit, step_size)
    )
    directions = params['generator']['directions'] * unit
    moves = steps * directions
    # How far a move along each direction changes the value along each other.
    effects = products.dot(moves[:, None], directions[None])
    squares, eye = (
      products.dot(moves, directions),
      np.eye(len(moves), dtype='f4'),
    )
    # As in `value_updates.bounded_td`.
    margin = 2 if self.num_outputs > 1 else 1

    def plan(noise: jax.Array, moment: networks.Moment) -> jax.Array:
      _, gates, rewards = network.apply(
        params, noise, learning.unitless(moment, scale)
      )
      paces = gates
      if config.bound_planning:
        reach = gates**2 * squares
        paces = gates * jax.lax.rsqrt(jnp.maximum(1, margin * reach**2))

      def one(values: jax.Array, inputs: tuple) -> tuple[jax.Array, jax.Array]:
        gated, reward, pace, effect = inputs
        amount = pace * (reward - products.dot(gated, values))
        return values + amount * effect, amount

      _, amounts = jax.lax.scan(
        one,
        products.row_dots(directions, moment.weights),
        (eye * gates[None], rewards * scale.reward_unit, paces, effects),
        unroll=8,
      )
      # Fused with the scan, each weight would work out the amounts again.
      return moment.weights + jnp.matmul(amounts, moves, precision='highest')

    return plan


def mismatched(
  weights: jax.Array, config: config_lib.ContextualConfig
) -> jax.Array:
  """A batch's starting weights, with some of them swapped for a neighbour's."""
  size = config.batch_size
  swapped = jnp.arange(size)[:, None] + 0.5 < config.mismatch * size
  return jnp.where(swapped, jnp.roll(weights, 1, axis=0), weights)
