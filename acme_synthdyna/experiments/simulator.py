"""Steps a finite task's tables under `jit`, as `FiniteEnvironment` does."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import environments
from acme_synthdyna import policies
from acme_synthdyna import streams
from acme_synthdyna import types
from acme_synthdyna.environments import mdp as mdp_lib
from acme_synthdyna.experiments import metrics
from acme_synthdyna.planning import loop
from acme_synthdyna.planning import settings


class Tables(NamedTuple):
  """A task as arrays, so that tasks of one size share a compilation."""

  start_totals: types.Array  # [S]
  outcome_totals: types.Array  # [R, S, A, K]
  next_states: types.Array  # [R, S, A, K]
  rewards: types.Array  # [R, S, A, K]
  features: types.Array  # [S + 1, d]
  action_totals: types.Array  # [S, A]
  ratios: types.Array  # [S, A]
  target: types.Array  # [S, A]
  episode_limit: types.Array


class World(NamedTuple):
  """The environment's state."""

  state: types.Array  # S between episodes.
  regime: types.Array
  resets: types.Array
  age: types.Array  # Steps since the episode began.


class Draws(NamedTuple):
  """The uniform numbers that one step may need."""

  start: types.Array
  switch: types.Array
  action: types.Array
  outcome: types.Array


def tabulate(task: environments.Task) -> Tables:
  """A finite task's arrays, on the device."""
  mdp, (features, behaviour, target) = task.mdp, task.tables
  return jax.device_put(
    Tables(
      start_totals=np.float32(policies.cumulative(mdp.start)),
      outcome_totals=np.float32(policies.cumulative(mdp.probabilities)),
      next_states=np.int32(mdp.next_states),
      rewards=np.float32(mdp.rewards),
      features=features,
      action_totals=policies.cumulative(behaviour),
      ratios=target / np.where(behaviour > 0, behaviour, np.float32(1)),
      target=target,
      episode_limit=np.int32(min(task.episode_limit, 2**31 - 1)),
    )
  )


def first_world(tables: Tables) -> World:
  """The state before the first episode."""
  zero = jnp.int32(0)
  return World(zero + len(tables.start_totals), zero, zero, zero)


def source(
  algorithm: loop.Algorithm,
  tables: Tables,
  true_values: types.Array,
  switching: mdp_lib.Switching,
  state: loop.State,
  world: World,
  size: int,
) -> loop.Source:
  """The experience of the next `size` steps, from `state` and `world` on."""
  kinds = (
    streams.Stream.DYNAMICS,
    streams.Stream.POLICY,
    streams.Stream.EPISODES,
  )
  dynamics, policy, episodes = jax.vmap(
    lambda stream, first: streams.uniform(state.seed, stream, first, size, 2)
  )(jnp.array(kinds), jnp.stack([state.step, state.step, world.resets]))

  def next_step(now: World, learner: loop.State, index: jax.Array) -> tuple:
    start, switch = episodes[now.resets - world.resets]
    draws = Draws(start, switch, policy[index, 0], dynamics[index, 0])
    return step(algorithm, tables, true_values, switching, now, learner, draws)

  return next_step


def step(
  algorithm: loop.Algorithm,
  tables: Tables,
  true_values: types.Array,
  switching: mdp_lib.Switching,
  world: World,
  learner: loop.State,
  draws: Draws,
) -> tuple[World, types.Transition, metrics.Facts]:
  """Resets if the episode has terminated, and then acts once."""
  num_regimes, terminal = tables.rewards.shape[:2]
  resets = world.state == terminal
  switched = switching.regime(
    num_regimes, world.regime, world.resets, draws.switch
  )
  regime = jnp.where(resets, jnp.int32(switched), world.regime)
  here = jnp.where(
    resets, policies.choose(tables.start_totals, draws.start), world.state
  )
  features = tables.features[here]

  if isinstance(algorithm.config, settings.ControlConfig):
    values = algorithm.action_values(learner, features)
    chances = policies.epsilon_greedy(values, algorithm.config.epsilon)
    action = policies.choose(policies.cumulative(chances), draws.action)
    ratio, target = (
      jnp.float32(1),
      jax.nn.one_hot(action, len(values), dtype=jnp.float32),
    )
  else:
    action = policies.choose(tables.action_totals[here], draws.action)
    ratio, target = tables.ratios[here, action], tables.target[here]

  taken = regime, here, action
  outcome = (
    *taken,
    policies.choose(tables.outcome_totals[taken], draws.outcome),
  )
  there = tables.next_states[outcome]
  last = (there == terminal) | (world.age + 1 == tables.episode_limit)
  transition = types.Transition(
    features=features,
    reward=tables.rewards[outcome],
    discount=jnp.float32(there != terminal),
    next_features=tables.features[there],
    action=action,
    ratio=ratio,
    first=world.age == 0,
    last=last,
    target_probabilities=target,
  )
  after = World(
    there, regime, world.resets + resets, jnp.where(last, 0, world.age + 1)
  )
  cut = last & (there != terminal)
  return (
    after,
    transition,
    metrics.Facts(true_values[regime, here], regime, cut),
  )
