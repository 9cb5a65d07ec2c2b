"""Environments written in JAX, as a world and as a `dm_env`."""

from collections.abc import Callable
import dataclasses
import functools
from typing import Any

import dm_env
from dm_env import specs
import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.runtime import streams


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class JaxWorld:
  """An environment of pure functions, which the compiled runner can run.

  Attributes:
    reset_fn: maps a key to a state and an observation.
    step_fn: maps a key, a state and an action to the next state, observation,
      reward, whether it terminated and whether it was truncated. It never
      resets, so its observation is the episode's last one.
    num_actions: how many actions there are.
    observations: their spec; by default plain arrays, as `reset_fn` gives them.
  """

  reset_fn: Callable[[jax.Array], tuple]
  step_fn: Callable[[jax.Array, Any, jax.Array], tuple]
  num_actions: int
  observations: types.Tree = None

  @functools.cached_property
  def _shapes(self) -> tuple:
    """Of a state and an observation, once a step has settled their dtypes."""

    def first_step() -> tuple:
      key = streams.key(0)
      state, _ = self.reset_fn(key)
      state, observation, *rest = self.step_fn(key, state, jnp.int32(0))
      _, _, _ = (jnp.reshape(x, ()) for x in rest)
      return state, observation

    try:
      with streams.fixed_key_settings():
        return jax.eval_shape(first_step)
    except Exception as error:
      raise errors.InputError(
        'Under jit, reset_fn(key) must give (state, observation), and '
        'step_fn(key, state, action) must give (state, observation, reward, '
        f'terminated, truncated). They failed with {error!r}.'
      ) from error

  @property
  def observation_spec(self) -> types.Tree:
    if self.observations is not None:
      return self.observations
    return jax.tree_util.tree_map(
      lambda x: specs.Array(x.shape, x.dtype), self._shapes[1]
    )

  def init(self) -> tuple:
    return jax.tree_util.tree_map(
      lambda x: jnp.zeros(x.shape, x.dtype), self._shapes
    )

  def reset(
    self, state: types.Tree, draws: jax.Array, may_switch: bool = True
  ) -> tuple:
    return self._typed(*self.reset_fn(_key(draws)))

  def step(
    self, state: types.Tree, action: types.Array, draws: jax.Array
  ) -> tuple:
    state, observation, *rest = self.step_fn(
      _key(draws), state, jnp.int32(action)
    )
    reward, terminated, truncated = (jnp.float32(x).reshape(()) for x in rest)
    ended = terminated + truncated > 0
    return *self._typed(state, observation), reward, 1 - terminated, ended

  def place(self, state: types.Tree) -> tuple:
    return jnp.int32(0), jnp.int32(0)

  def _typed(self, *both: types.Tree) -> tuple:
    return jax.tree_util.tree_map(
      lambda x, like: jnp.asarray(x, like.dtype), both, self._shapes
    )


def _key(draws: jax.Array) -> jax.Array:
  return jnp.uint32(draws * streams.RESOLUTION)


_reset = streams.fixed_key_settings()(jax.jit(JaxWorld.reset))
_step = streams.fixed_key_settings()(jax.jit(JaxWorld.step))


class FromJax(dm_env.Environment):
  """Steps a JaxWorld on the host, with the compiled runner's random numbers."""

  def __init__(self, world: JaxWorld, *, seed: int = 0):
    self._world = world
    self._state, _ = world.init()
    self._ended = True
    self._dynamics = streams.Reader(seed, streams.Stream.DYNAMICS)
    self._episodes = streams.Reader(seed, streams.Stream.EPISODES)

  def reset(self) -> dm_env.TimeStep:
    draws = np.array(self._episodes.draw(), np.float32)
    self._state, observation = _reset(self._world, (), draws)
    self._ended = False
    return dm_env.restart(jax.tree_util.tree_map(np.array, observation))

  def step(self, action: Any) -> dm_env.TimeStep:
    if self._ended:
      return self.reset()
    if int(action) not in range(self._world.num_actions):
      raise errors.InputError(
        f'The action must be 0 to {self._world.num_actions - 1}, not {action}.'
      )
    draws = np.array(self._dynamics.draw(), np.float32)
    self._state, *rest = _step(
      self._world, self._state, np.int32(action), draws
    )
    observation, reward, discount, ended = jax.tree_util.tree_map(
      np.array, rest
    )
    self._ended = bool(ended)
    kind = dm_env.StepType.LAST if ended else dm_env.StepType.MID
    return dm_env.TimeStep(kind, float(reward), float(discount), observation)

  def observation_spec(self) -> types.Tree:
    return self._world.observation_spec

  def action_spec(self) -> specs.DiscreteArray:
    return specs.DiscreteArray(self._world.num_actions)

  def save(self) -> dict[str, Any]:
    """Everything that changes as the environment runs."""
    return {
      'state': jax.device_get(jax.tree_util.tree_leaves(self._state)),
      'ended': self._ended,
      'steps': self._dynamics.save(),
      'episodes': self._episodes.save(),
    }

  def restore(self, state: dict[str, Any]) -> None:
    """Continues from what `save` returned, given the same world."""
    structure: Any = jax.tree_util.tree_structure(self._state)
    self._state = structure.unflatten(state['state'])
    self._ended = bool(state['ended'])
    self._dynamics.restore(state['steps'])
    self._episodes.restore(state['episodes'])
