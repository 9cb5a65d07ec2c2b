"""Q-learning on one-hot observations as an Acme actor: one call a step."""

import functools
from typing import Any

import acme
import dm_env
import jax
import jax.numpy as jnp
import numpy as np

DISCOUNT, EPSILON, STEP_SIZE = 0.9, 0.1, 0.1


@functools.partial(jax.jit, donate_argnums=0)
def _learn(weights: jax.Array, row: jax.Array) -> tuple[jax.Array, jax.Array]:
  """The weights after a step that is packed in a row, and the next values."""
  size = weights.shape[1]
  here, there, (action, reward, discount) = jnp.split(row, [size, 2 * size])
  taken = jax.nn.one_hot(jnp.int32(action), len(weights))
  target = reward + DISCOUNT * discount * (weights @ there).max()
  error = target - taken @ weights @ here
  weights += STEP_SIZE * error * jnp.outer(taken, here)
  return weights, weights @ there


class QLearning(acme.Actor):
  """Epsilon-greedy, with NumPy's random numbers."""

  def __init__(self, spec: acme.specs.EnvironmentSpec):
    self._num_actions = spec.actions.num_values
    self._weights = jnp.zeros((self._num_actions, *spec.observations.shape))
    self._random = np.random.default_rng(0)
    self._values: Any = None
    self._here: Any = None

  def select_action(self, observation: np.ndarray) -> int:
    if self._random.random() < EPSILON:
      return int(self._random.integers(self._num_actions))
    return int(self._values.argmax())

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    self._here = timestep.observation
    self._values = np.array(self._weights) @ self._here

  def observe(self, action: int, next_timestep: dm_env.TimeStep) -> None:
    _, reward, discount, there = next_timestep
    row = np.concatenate(
      [self._here, there, (action, reward, discount)], dtype=np.float32
    )
    self._weights, values = _learn(self._weights, row)
    self._values, self._here = np.asarray(values), there

  def update(self, wait: bool = False) -> None:
    """Does nothing: `observe` has already learned."""
