"""Makes transitions from a world under `jit`, as an actor and its adder do."""

from collections.abc import Callable
import dataclasses
import operator
from typing import Any, NamedTuple

import dm_env
import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import environments
from acme_synthdyna import features as features_lib
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.environments import worlds
from acme_synthdyna.experiments import metrics
from acme_synthdyna.features import defaults
from acme_synthdyna.features import sparse
from acme_synthdyna.planning import loop
from acme_synthdyna.runtime import streams

Partial = jax.tree_util.Partial


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Memory:
  """The history that a task adds to its features, if there is one."""

  history: features_lib.History | None

  def observe(self, state: Any, action: Any, timestep: dm_env.TimeStep) -> Any:
    """Its state after a step, or a reset, whose action is None."""
    if not self.history:
      return state
    new = self.history.observe(state, action, timestep)
    return jax.tree_util.tree_map(
      lambda x, old: x.astype(old.dtype), new, state
    )

  def encode(self, state: Any, vector: types.Array) -> types.Array:
    """The features, given its state and those of the observation alone."""
    return (
      jnp.float32(self.history.encode(state, vector))
      if self.history
      else vector
    )


class Tables(NamedTuple):
  """A world, and a task's functions of each observation that it can show."""

  world: worlds.World
  features: Callable[[types.Tree], types.Array]  # A pytree.
  behaviour: types.Array  # [S, A]
  target: types.Array  # [S, A]
  ratios: types.Array  # [S, A]
  episode_limit: types.Scalar
  memory: Memory
  first_memory: types.Tree


class Episode(NamedTuple):
  """Where the experience has got to."""

  world: types.Tree
  observation: types.Tree
  ended: jax.Array
  resets: jax.Array
  age: jax.Array  # Steps since it began, or was cut.
  memory: types.Tree


def tabulate(
  task: environments.Task, has_network: bool = False, is_sparse: bool = False
) -> Tables:
  """A task's world and arrays, on the device."""
  world: Any = task.environment
  history = (
    task.features if isinstance(task.features, features_lib.History) else None
  )
  is_unencoded = has_network and task.features is None
  few: Any = is_sparse and sparse.of(task.spec.observations, task.features)
  if task.is_finite:
    _, behaviour, target = task.tables
    alone: Any = task.checked_features.base or task.checked_features
    if is_unencoded:
      alone = defaults.unencoded(task.spec.observations)
    alone = few.on_host if few else alone
    table = np.array(list(map(alone, task.mdp.observations())), np.float32)
    world, features = worlds.Tables(world), Partial(operator.getitem, table)
  else:
    inputs = features_lib.Inputs.of(task.spec.observations)
    given: Any = history.base if history else task.features
    default = inputs.pack if is_unencoded else inputs.encode
    features = Partial((few or given).traced if given or few else default)
    behaviour = target = np.full(
      (1, world.num_actions), 1 / world.num_actions, np.float32
    )
  ratios = target / np.where(behaviour > 0, behaviour, np.float32(1))
  limit = np.int32(min(task.episode_limit, 2**31 - 1))
  return jax.device_put(
    Tables(
      world,
      features,
      behaviour,
      target,
      ratios,
      limit,
      Memory(history),
      task.checked_features.state if history else (),
    )
  )


def restart(vector: types.Array) -> dm_env.TimeStep:
  """What a history is shown of a reset."""
  return dm_env.restart(vector)._replace(reward=0)


def following(
  vector: types.Array, reward: jax.Array, discount: jax.Array, last: jax.Array
) -> dm_env.TimeStep:
  """What it is shown of a step."""
  kind = jnp.where(last, dm_env.StepType.LAST, dm_env.StepType.MID)
  return dm_env.TimeStep(kind, reward, discount, vector)


def first(tables: Tables) -> Episode:
  """The state before the first episode."""
  return Episode(
    *tables.world.init(),
    jnp.bool_(True),
    jnp.int32(0),
    jnp.int32(0),
    tables.first_memory,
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
  vector, (regime, here) = tables.features(seen), tables.world.place(state)
  memory = jax.tree_util.tree_map(
    lambda new, old: jnp.where(now.age == 0, new, old),
    tables.memory.observe(now.memory, None, restart(vector)),
    now.memory,
  )
  features = tables.memory.encode(memory, vector)
  chances = algorithm.behaviour(learner, features, tables.behaviour[here])
  action = policies.choose(policies.cumulative(chances), action_draws[0])
  state, seen, reward, discount, ended = tables.world.step(
    state, action, step_draws
  )
  last = ended | (now.age + 1 == tables.episode_limit)
  arrival = following(tables.features(seen), reward, discount, last)
  memory = tables.memory.observe(memory, action, arrival)
  target = tables.target[here]
  if algorithm.is_control:  # As in the adder, the action stands for its policy.
    target = jax.nn.one_hot(action, len(chances), dtype=jnp.float32)
  transition = types.Transition(
    features=features,
    reward=reward,
    discount=discount,
    next_features=tables.memory.encode(memory, arrival.observation),
    action=action,
    ratio=1.0 if algorithm.is_control else tables.ratios[here, action],
    first=now.age == 0,
    last=last,
    target_probabilities=target,
  )
  age = jnp.where(last, 0, now.age + 1)
  return (
    Episode(state, seen, ended, now.resets + now.ended, age, memory),
    transition,
    metrics.Facts(true_values[regime, here], regime, last & ~ended),
  )
