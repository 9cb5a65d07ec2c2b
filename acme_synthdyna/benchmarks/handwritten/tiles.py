"""TD, Q-learning and replay over tile coding, by gather and scatter."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

DISCOUNT, EPSILON, CAPACITY = 0.99, 0.1, 75_000


def program(
  environment: Any,
  params: Any,
  *,
  tilings: int,
  tiles: int,
  step_size: float,
  is_control: bool,
  replays: int,
  steps: int,
) -> Callable:
  """`jit(vmap(scan))` on a gymnax task, from seeds to weights and rewards."""
  space = environment.observation_space(params)
  num_actions, count = environment.action_space(params).n, len(space.low)
  offsets = np.outer(range(tilings), range(1, 2 * count, 2)) % tilings / tilings
  cells, strides = tiles**count, tiles ** np.arange(count)
  starts = cells * np.arange(tilings)

  def active(observation: jax.Array) -> jax.Array:
    unit = (observation - space.low) / (space.high - space.low)
    position = unit.clip(0, 1) * (tiles - 1) + offsets
    return starts + position.astype(jnp.int32) @ strides

  def learn(weights: jax.Array, step: tuple) -> tuple[jax.Array, None]:
    here, action, reward, discount, there = step
    target = reward + discount * weights[there].sum(0).max()
    error = target - weights[here, action].sum()
    return weights.at[here, action].add(step_size * error), None

  def interact(carry: tuple, inputs: tuple) -> tuple:
    (weights, memory, state, here), (index, key, draws) = carry, inputs
    action = jnp.int32(draws[0] * num_actions)
    if is_control:
      greedy = weights[here].sum(0).argmax()
      action = jnp.where(draws[1] < EPSILON, action, greedy)
    observation, state, reward, ended, *_ = environment.step(
      key, state, action, params
    )
    there = active(observation)
    step = here, action * is_control, reward, DISCOUNT * (1 - ended), there
    weights, _ = learn(weights, step)
    if replays:
      memory = jax.tree_util.tree_map(
        lambda rows, x: rows.at[index % CAPACITY].set(x), memory, step
      )
      picked = jnp.int32(draws[2:] * jnp.minimum(index + 1, CAPACITY))
      replayed = jax.tree_util.tree_map(lambda rows: rows[picked], memory)
      weights, _ = jax.lax.scan(learn, weights, replayed)
    return (weights, memory, state, there), reward

  def run(seed: jax.Array) -> tuple:
    first, rest, noise = jax.random.split(jax.random.PRNGKey(seed), 3)
    observation, state = environment.reset(first, params)
    here, size = active(observation), min(CAPACITY, steps) * bool(replays)
    memory = tuple(
      jnp.zeros((size, *x.shape), x.dtype)
      for x in (here, here[0], observation[0], observation[0], here)
    )
    weights = jnp.zeros((tilings * cells, num_actions if is_control else 1))
    draws = jax.random.uniform(noise, (steps, 2 + replays))
    inputs = jnp.arange(steps), jax.random.split(rest, steps), draws
    carry: Any = weights, memory, state, here
    ended: Any = jax.lax.scan(interact, carry, inputs)
    return ended[0][0], ended[1]

  return jax.jit(jax.vmap(run))
