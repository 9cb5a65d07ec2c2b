"""Presents Gymnasium's environments as the `dm_env`s that agents expect."""

import copy
import dataclasses
from typing import Any

import dm_env
from dm_env import specs
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import plugins
from acme_synthdyna import types
from acme_synthdyna.features import observations


class FromGymnasium(dm_env.Environment):
  """A Gymnasium environment, seeded once, whose truncations bootstrap."""

  def __init__(self, environment: Any, *, seed: int = 0):
    if type(environment.action_space).__module__.startswith('gym.'):
      raise errors.InputError(
        'This environment is from Gym, not Gymnasium. Port it to Gymnasium or, '
        'beside Acme 0.4.0, make it a dm_env with acme.wrappers.GymWrapper.'
      )
    vector = plugins.extra('gymnasium.vector', 'gymnasium')
    if isinstance(environment, vector.VectorEnv):
      raise errors.InputError(
        'This is a vector of environments, and an agent acts in one. Use '
        'gymnasium.make, not make_vec.'
      )
    self._environment = environment
    self._seed = int(seed)
    self._ended = True
    self._first: Any = None
    self._unused: list[Any] = []
    self._observation_spec = _to_spec(environment.observation_space)
    self._action_spec = _to_spec(environment.action_space)

  def first_observation(self) -> Any:
    """What the first `reset` shows. Asking early adds no episode."""
    if self._first is None:
      # An environment may sample from its own spaces, which `reset` leaves be.
      seeds = np.random.SeedSequence(self._seed).generate_state(2).tolist()
      for layer in self._environment, self._environment.unwrapped:
        layer.observation_space.seed(seeds[0])
        layer.action_space.seed(seeds[1])
      self._unused = [self._environment.reset(seed=self._seed)[0]]
      self._first = copy.deepcopy(self._unused)
    return self._first[0]

  def reset(self) -> dm_env.TimeStep:
    self.first_observation()
    self._ended = False
    if self._unused:
      return dm_env.restart(self._unused.pop())
    return dm_env.restart(self._environment.reset()[0])

  def step(self, action: Any) -> dm_env.TimeStep:
    if self._ended:
      return self.reset()
    if np.ndim(action) == 0:
      action = np.asarray(action).item()
    observation, reward, terminated, truncated, _ = self._environment.step(
      action
    )
    self._ended, reward = (
      terminated or truncated,
      types.number('reward', reward),
    )
    if terminated:
      return dm_env.termination(reward, observation)
    make = dm_env.truncation if truncated else dm_env.transition
    return make(reward, observation)

  def observation_spec(self) -> types.Tree:
    observations.offer_example(self._observation_spec, self)
    return self._observation_spec

  def action_spec(self) -> types.Tree:
    return self._action_spec

  def render(self) -> np.ndarray | None:
    """[height, width, 3] pixels, if its `render_mode` is 'rgb_array'."""
    can_render = self._environment.render_mode == 'rgb_array'
    return self._environment.render() if can_render else None

  def close(self) -> None:
    self._environment.close()


def registration(identifier: str) -> Any:
  """An id's `EnvSpec`, with which any process can make the environment."""
  gymnasium = plugins.extra('gymnasium', 'gymnasium')
  if identifier not in gymnasium.registry:  # It names a module, or no version.
    with _made(identifier) as environment:
      identifier = environment.spec.id
  found = gymnasium.spec(identifier)
  if not isinstance(found.entry_point, str):
    return found
  # A name in the caller's script would mean nothing to a worker.
  entry_point = plugins.resolve('environment', found.entry_point, {})
  return dataclasses.replace(found, entry_point=entry_point)


def make(registered: Any, seed: int) -> FromGymnasium:
  """The environment for what `registration` returned."""
  return FromGymnasium(_made(registered), seed=seed)


def _made(registered: Any) -> Any:
  gymnasium = plugins.extra('gymnasium', 'gymnasium')
  try:
    return gymnasium.make(registered)
  except (gymnasium.error.Error, ImportError) as error:
    name = getattr(registered, 'id', registered)
    raise errors.InputError(
      f'Gymnasium cannot make {name!r}: {error}'
    ) from error


def _to_spec(space: Any) -> types.Tree:
  spaces = plugins.extra('gymnasium.spaces', 'gymnasium')
  match space:
    case spaces.Discrete(start=0):
      return specs.DiscreteArray(int(space.n), space.dtype)
    case spaces.Discrete(n=sizes) | spaces.MultiDiscrete(nvec=sizes):
      high = space.start + (sizes - 1)
      return observations.Categories(
        space.shape, space.dtype, space.start, high
      )
    case spaces.Box():
      return specs.BoundedArray(space.shape, space.dtype, space.low, space.high)
    case spaces.MultiBinary():
      return specs.BoundedArray(space.shape, space.dtype, 0, 1)
    case spaces.Tuple():
      return tuple(map(_to_spec, space.spaces))
    case spaces.Dict():
      return {key: _to_spec(part) for key, part in space.spaces.items()}
  # Text, graphs and the like are for the user's own features to read or ignore.
  return specs.Array((), object, type(space).__name__)
