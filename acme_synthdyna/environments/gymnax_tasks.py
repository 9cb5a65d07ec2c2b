"""Presents gymnax's environments as worlds."""

import dataclasses
from typing import Any

from dm_env import specs
import jax
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import plugins
from acme_synthdyna.environments import jax_tasks


def find(identifier: str) -> tuple:
  """An id's environment, and its default parameters."""
  gymnax = plugins.extra('gymnax', 'gymnax')
  if identifier not in gymnax.registered_envs:
    raise errors.unknown('gymnax task', identifier, gymnax.registered_envs)
  return gymnax.make(identifier)


def from_gymnax(environment: Any, params: Any = None) -> jax_tasks.JaxWorld:
  """The world of what `gymnax.make` returned. Its time limit bootstraps."""
  spaces = plugins.extra('gymnax.environments.spaces', 'gymnax')
  params = environment.default_params if params is None else params
  actions = environment.action_space(params)
  if not isinstance(actions, spaces.Discrete):
    raise errors.InputError(f'{environment.name} has no discrete action.')

  def reset(key: jax.Array) -> tuple:
    return environment.reset_env(key, params)[::-1]

  def step(key: jax.Array, state: Any, action: jax.Array) -> tuple:
    # Unlike `step`, this does not reset by itself.
    observation, state, reward, terminated, _ = environment.step_env(
      key, state, action, params
    )
    truncated = environment.is_truncated(state, params)
    return state, observation, reward, terminated, truncated

  world = jax_tasks.JaxWorld(reset, step, int(actions.n))
  space, spec = environment.observation_space(params), world.observation_spec
  if isinstance(space, spaces.Discrete) and spec.shape == ():
    spec = specs.DiscreteArray(int(space.n), spec.dtype)
  elif isinstance(space, spaces.Box) and tuple(space.shape) == spec.shape:
    bounds = np.asarray(space.low), np.asarray(space.high)
    spec = specs.BoundedArray(spec.shape, spec.dtype, *bounds)
  return dataclasses.replace(world, observations=spec)
