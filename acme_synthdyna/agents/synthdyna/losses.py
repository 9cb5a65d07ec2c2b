"""Meta-losses: how useful planning with the generator would have been."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import chex
import jax
import jax.numpy as jnp
import rlax

from acme_synthdyna import types
from acme_synthdyna.agents.synthdyna import config as config_lib
from acme_synthdyna.agents.synthdyna import networks
from acme_synthdyna.planning import value_updates


class Rehearsal(NamedTuple):
  """The agent's own two updates, differentiable in the generator.

  Attributes:
    plan: maps a Moment, and its index in the window, to the planned weights.
    learn: maps weights and a real transition to the Moment after its update.
    config: the agent's settings.
    largest_ratio: the largest importance ratio seen.
  """

  plan: Callable[[networks.Moment, types.Scalar], jax.Array]
  learn: Callable[[jax.Array, types.Transition], networks.Moment]
  config: config_lib.Config
  largest_ratio: jax.Array


class MetaLoss(Protocol):
  """Scores a stored Moment against the `window` real steps that followed it.

  It returns one scalar in squared units of reward, for one stored sample.
  """

  def __call__(
    self,
    rehearsal: Rehearsal,
    start: networks.Moment,
    steps: types.Transition,
  ) -> jax.Array: ...


def one_step(
  rehearsal: Rehearsal, start: networks.Moment, steps: types.Transition
) -> jax.Array:
  """The paper's Algorithm 1: the next real step's squared TD error.

  The target uses the stored weights, so that the generator cannot move it.
  """
  chex.assert_rank([start.weights, steps.features], [1, 2])
  real = jax.tree_util.tree_map(lambda x: x[0], steps)
  later = value_updates.state_value(start.weights, real.next_features)
  target = real.reward + rehearsal.config.discount * real.discount * later
  planned = rehearsal.plan(start, 0)
  return real.ratio * (target - value_updates.prediction(planned, real)) ** 2


def window(
  rehearsal: Rehearsal, start: networks.Moment, steps: types.Transition
) -> jax.Array:
  """Ours: relives the window, and scores predictions by lambda-returns."""
  chex.assert_rank([start.weights, steps.features], [1, 2])

  def relive(moment: networks.Moment, inputs: tuple) -> tuple:
    index, real = inputs
    weights = rehearsal.plan(moment, index)
    return rehearsal.learn(weights, real), (
      value_updates.prediction(weights, real),
      value_updates.state_value(weights, real.next_features),
    )

  predictions: jax.Array
  later: jax.Array
  _, (predictions, later) = jax.lax.scan(
    relive, start, (jnp.arange(len(steps.features)), steps)
  )
  # A return runs on only within an episode, and as far as the target agrees.
  runs_on = jnp.logical_not(steps.first) * jnp.minimum(
    steps.ratio / rehearsal.largest_ratio, 1
  )
  returns = rlax.lambda_returns(
    steps.reward,
    rehearsal.config.discount * steps.discount,
    later,
    rehearsal.config.trace_decay * jnp.roll(runs_on, -1),
    stop_target_gradients=True,
  )
  return jnp.mean(steps.ratio * (returns - predictions) ** 2)


META_LOSSES: dict[str, MetaLoss] = {'one_step': one_step, 'window': window}
