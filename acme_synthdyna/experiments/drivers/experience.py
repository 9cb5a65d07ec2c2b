"""Makes transitions from a world under `jit`, as an actor and its adder do."""

from collections.abc import Callable
import operator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import environments
from acme_synthdyna import features as features_lib
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.environments import worlds
from acme_synthdyna.experiments import metrics
from acme_synthdyna.planning import loop
from acme_synthdyna.runtime import streams

Partial = jax.tree_util.Partial


class Tables(NamedTuple):
  """A world, and a task's functions of each observation that it can show."""

  world: worlds.World
  features: Callable[[types.Tree], types.Array]  # A pytree.
  behaviour: types.Array  # [S, A]
  target: types.Array  # [S, A]
  ratios: types.Array  # [S, A]
  episode_limit: types.Scalar


class Episode(NamedTuple):
  """Where the experience has got to."""

  world: types.Tree
  observation: types.Tree
  ended: jax.Array
  resets: jax.Array
  age: jax.Array  # Steps since it began, or was cut.


def tabulate(task: environments.Task, has_network: bool = False) -> Tables:
  """A task's world and arrays, on the device."""
  world: Any = task.environment
  if task.is_finite:
    table, behaviour, target = task.tables
    world, features = worlds.Tables(world), Partial(operator.getitem, table)
  else:
    inputs = features_lib.Inputs.of(task.spec.observations)
    features = Partial(inputs.pack if has_network else inputs.encode)
    behaviour = target = np.full(
      (1, world.num_actions), 1 / world.num_actions, np.float32
    )
  ratios = target / np.where(behaviour > 0, behaviour, np.float32(1))
  limit = np.int32(min(task.episode_limit, 2**31 - 1))
  return jax.device_put(
    Tables(world, features, behaviour, target, ratios, limit)
  )


def first(tables: Tables) -> Episode:
  """The state before the first episode."""
  return Episode(
    *tables.world.init(), jnp.bool_(True), jnp.int32(0), jnp.int32(0)
  )


def source(
  algorithm: loop.Algorithm,
  tables: Tables,
  true_values: types.Array,
  state: loop.State,
  start: Episode,
  size: int,
) -> loop.Source:
  """The experience of the next `size` steps, from `state` and `start` on."""
  kinds = (
    streams.Stream.DYNAMICS,
    streams.Stream.POLICY,
    streams.Stream.EPISODES,
  )
  dynamics, policy, episodes = jax.vmap(
    lambda stream, first: streams.uniform(state.seed, stream, first, size, 2)
  )(jnp.array(kinds), jnp.stack([state.step, state.step, start.resets]))

  def next_step(now: Episode, learner: loop.State, index: jax.Array) -> tuple:
    draws = episodes[now.resets - start.resets], policy[index], dynamics[index]
    return step(algorithm, tables, true_values, now, learner, *draws)

  return next_step


def step(
  algorithm: loop.Algorithm,
  tables: Tables,
  true_values: types.Array,
  now: Episode,
  learner: loop.State,
  *draws: jax.Array,
) -> tuple[Episode, types.Transition, metrics.Facts]:
  """Resets if the episode has ended, and acts; each draw is a pair."""
  reset_draws, action_draws, step_draws = draws
  state, seen = jax.tree_util.tree_map(
    lambda new, old: jnp.where(now.ended, new, old),
    tables.world.reset(now.world, reset_draws),
    (now.world, now.observation),
  )
  features, (regime, here) = tables.features(seen), tables.world.place(state)
  chances = algorithm.behaviour(learner, features, tables.behaviour[here])
  action = policies.choose(policies.cumulative(chances), action_draws[0])
  state, seen, reward, discount, ended = tables.world.step(
    state, action, step_draws
  )
  last = ended | (now.age + 1 == tables.episode_limit)
  target = tables.target[here]
  if algorithm.is_control:  # As in the adder, the action stands for its policy.
    target = jax.nn.one_hot(action, len(chances), dtype=jnp.float32)
  transition = types.Transition(
    features=features,
    reward=reward,
    discount=discount,
    next_features=tables.features(seen),
    action=action,
    ratio=1.0 if algorithm.is_control else tables.ratios[here, action],
    first=now.age == 0,
    last=last,
    target_probabilities=target,
  )
  age = jnp.where(last, 0, now.age + 1)
  return (
    Episode(state, seen, ended, now.resets + now.ended, age),
    transition,
    metrics.Facts(true_values[regime, here], regime, last & ~ended),
  )
