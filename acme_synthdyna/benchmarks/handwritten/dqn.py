"""DQN on a gymnax task, with our network, batch and one update a step."""

from collections.abc import Callable
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import optax

from acme_synthdyna import plugins

DISCOUNT, EPSILON, CAPACITY, TARGET_PACE = 0.99, 0.1, 75_000, 0.06


def _network(observations: jax.Array, num_actions: int) -> jax.Array:
  hidden, widths = observations, [64, 64]
  if observations.ndim == 4:
    hidden, widths = hk.Conv2D(16, 3, padding='VALID')(hidden), [128]
    hidden = _activate(hk.Flatten()(hidden))
  for width in widths:
    hidden = _activate(hk.Linear(width)(hidden))
  return hk.Linear(num_actions)(hidden)


def _activate(hidden: jax.Array) -> jax.Array:
  return jax.nn.relu(jax.nn.standardize(hidden))


def program(environment: Any, params: Any, batch: int, steps: int) -> Callable:
  """`jit(vmap(scan))`, from seeds to each step's reward."""
  num_actions = environment.action_space(params).n
  network: Any = hk.without_apply_rng(
    hk.transform(lambda x: _network(x, num_actions))
  )
  optimizer = optax.adamw(1e-3)

  def loss(weights: Any, target: Any, sampled: tuple) -> jax.Array:
    before, action, reward, discount, after = sampled
    goal = reward + discount * network.apply(target, after).max(1)
    taken = network.apply(weights, before) * jax.nn.one_hot(action, num_actions)
    return optax.l2_loss(taken.sum(1), goal).mean()

  def interact(carry: tuple, inputs: tuple) -> tuple:
    (weights, target, moments, memory, state, before), (index, key) = (
      carry,
      inputs,
    )
    key, noise = jax.random.split(key)
    draws = jax.random.uniform(noise, (2 + batch,))
    greedy = network.apply(weights, before[None])[0].argmax()
    action = jnp.where(
      draws[0] < EPSILON, jnp.int32(draws[1] * num_actions), greedy
    )
    after, state, reward, ended, *_ = environment.step(
      key, state, action, params
    )
    step = before, action, reward, DISCOUNT * (1 - ended), after
    memory = jax.tree_util.tree_map(
      lambda rows, x: rows.at[index % CAPACITY].set(x), memory, step
    )
    picked = jnp.int32(draws[2:] * jnp.minimum(index + 1, CAPACITY))
    sampled = jax.tree_util.tree_map(lambda rows: rows[picked], memory)
    gradient = jax.grad(loss)(weights, target, sampled)
    updates, moments = optimizer.update(gradient, moments, weights)
    weights = optax.apply_updates(weights, updates)
    target = optax.incremental_update(weights, target, TARGET_PACE)
    return (weights, target, moments, memory, state, after), reward

  def run(seed: jax.Array) -> jax.Array:
    first, start, rest = jax.random.split(jax.random.PRNGKey(seed), 3)
    seen, state = environment.reset(first, params)
    weights, number = network.init(start, seen[None]), jnp.float32(0)
    memory = tuple(
      jnp.zeros((min(CAPACITY, steps), *x.shape), x.dtype)
      for x in (seen, jnp.int32(0), number, number, seen)
    )
    carry = weights, weights, optimizer.init(weights), memory, state, seen
    inputs = jnp.arange(steps), jax.random.split(rest, steps)
    return jax.lax.scan(interact, carry, inputs)[1]

  return jax.jit(jax.vmap(run))


class _OneEnding:
  """A gymnax task whose step says only that it ended, as rejax expects."""

  def __init__(self, environment: Any):
    self._environment = environment

  def step(self, *arguments: Any) -> tuple:
    *rest, terminated, truncated, facts = self._environment.step(*arguments)
    return *rest, terminated | truncated, facts

  def __getattr__(self, name: str) -> Any:
    return getattr(object.__getattribute__(self, '_environment'), name)


def rejax_program(
  environment: Any, params: Any, batch: int, steps: int
) -> Callable:
  """The same by rejax, whose layers are not normalised."""
  algorithm = (
    plugins.resolve('peer', 'rejax:DQN', {})
    .create(
      env=_OneEnding(environment),
      env_params=params,
      agent_kwargs={'activation': 'relu'},  # Its two layers have 64 units.
      total_timesteps=steps,
      eval_freq=steps,
      fill_buffer=0,
      batch_size=batch,
      buffer_size=min(CAPACITY, steps),
      ddqn=False,
      polyak=1 - TARGET_PACE,
    )
    .replace(eval_callback=lambda *_: ())
  )

  def run(seed: jax.Array) -> Any:
    return algorithm.train(jax.random.PRNGKey(seed))[0].q_ts.params

  return jax.jit(jax.vmap(run))


def operations(shape: tuple[int, ...], num_actions: int, batch: int) -> int:
  """The floating-point operations in one step's matrix products."""
  if len(shape) == 3:
    cells = (shape[0] - 2) * (shape[1] - 2)
    layers = [cells * 9 * shape[2] * 16, cells * 16 * 128, 128 * num_actions]
  else:
    layers = [shape[0] * 64, 64 * 64, 64 * num_actions]
  # Two passes forward and two back, of which the first layer needs one.
  return 2 * (batch * (4 * sum(layers) - layers[0]) + sum(layers))
