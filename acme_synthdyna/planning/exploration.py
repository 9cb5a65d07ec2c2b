"""Ours: early exploration, which lasts until there is something to learn from.

An agent starts by acting at random and holding its actions for a heavy-tailed
time, after Dabney, Ostrovski and Barreto (2021). That fades over a set number
of steps, but only as fast as events are seen. An event is a termination or a
change of reward, so a sparse goal keeps it going until it has been found.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from acme_synthdyna import types

_EVENTS = 10
_STICKIEST = 0.9


class Exploration(NamedTuple):
  """How far early exploration has got.

  Attributes:
    steps: those that have counted towards its end.
    events: how many have been seen.
    reward: the latest reward.
    action: the latest action.
    repeats: the steps in a row that have taken it; 0 before the first.
  """

  steps: jax.Array
  events: jax.Array
  reward: jax.Array
  action: jax.Array
  repeats: jax.Array


def first() -> Exploration:
  """The state before any experience."""
  zero = jnp.float32(0)
  return Exploration(zero, zero, zero, jnp.int32(0), zero)


def follow(
  state: Exploration, real: types.Transition, steps: int
) -> Exploration:
  """The state after a transition, where exploring takes `steps` at least."""
  has_changed = (real.reward != state.reward) & (state.repeats > 0)
  events = jnp.minimum(
    state.events + (has_changed | (real.discount == 0)), _EVENTS
  )
  return Exploration(
    steps=jnp.minimum(state.steps + 1, events / _EVENTS * steps),
    events=events,
    reward=jnp.float32(real.reward),
    action=jnp.int32(real.action),
    repeats=1 + state.repeats * (real.action == state.action),
  )


def mixed(
  state: Exploration, probabilities: types.Array, steps: int
) -> jax.Array:
  """[A] a policy's probabilities, with what is left of early exploration."""
  count, left = len(probabilities), 1 - state.steps / steps
  wider = (1 - left) * probabilities + left / count
  stick = left * jnp.minimum(state.repeats / (1 + state.repeats), _STICKIEST)
  held = jax.nn.one_hot(state.action, count, dtype=jnp.float32)
  return stick * held + (1 - stick) * wider
