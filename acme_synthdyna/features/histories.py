"""Features of the history, as "Should Models Be Accurate?" defines them."""

import abc
import dataclasses
from typing import Any

import dm_env
import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.features import observations


@dataclasses.dataclass(frozen=True)
class History(abc.ABC):
  """Adds a memory to other features. A subclass is a frozen dataclass too.

  Its methods get NumPy's arrays in Acme's loop, and JAX's on the compiled
  runner. So they use operators and array methods, and branch on no value.

  Attributes:
    base: the features of one observation; by default they follow from the spec.
  """

  base: observations.Features | None = dataclasses.field(
    default=None, kw_only=True
  )

  @abc.abstractmethod
  def init(self, size: int) -> types.Tree:
    """Returns the first state, in float32 arrays, for `size` base features."""

  @abc.abstractmethod
  def observe(
    self, state: types.Tree, action: Any, timestep: dm_env.TimeStep
  ) -> types.Tree:
    """Returns a new state after a step, or a reset, whose action is None.

    The timestep's observation is the vector of base features.
    """

  @abc.abstractmethod
  def encode(self, state: types.Tree, vector: types.Array) -> types.Array:
    """The features, were `vector` the latest base features."""

  @staticmethod
  def join(*arrays: types.Array) -> types.Array:
    """One flat vector, in NumPy or in JAX as the arrays are."""
    library = jnp if any(isinstance(x, jax.Array) for x in arrays) else np
    return library.concatenate([x.ravel() for x in arrays])


@dataclasses.dataclass(frozen=True)
class FrameStack(History):
  """The latest `frames` vectors, newest first. Before an episode they are 0."""

  frames: int = 4

  def __post_init__(self) -> None:
    if not isinstance(self.frames, int) or self.frames < 1:
      raise errors.InputError(
        f'frames must be a whole number from 1, not {self.frames!r}.'
      )

  def init(self, size: int) -> np.ndarray:
    observations.check_size(self.frames * size)
    return np.zeros(self.frames * size, np.float32)

  def observe(
    self, state: types.Array, action: Any, timestep: dm_env.TimeStep
  ) -> types.Array:
    vector = timestep.observation
    return self.join(vector, (action is not None) * state[: -len(vector)])

  def encode(self, state: types.Array, vector: types.Array) -> types.Array:
    return self.join(vector, state[len(vector) :])


@dataclasses.dataclass(frozen=True)
class Traces(History):
  """The latest vector, and a mean of the episode's earlier ones that decays."""

  decay: float = 0.9

  def __post_init__(self) -> None:
    if not 0 <= self.decay < 1:
      raise errors.InputError(
        f'decay must be at least 0 and below 1, not {self.decay!r}.'
      )

  def init(self, size: int) -> tuple:
    return (np.zeros(size, np.float32),) * 2

  def observe(
    self, state: tuple, action: Any, timestep: dm_env.TimeStep
  ) -> tuple:
    latest, trace = state
    trace = self.decay * trace + (1 - self.decay) * latest
    return timestep.observation, (action is not None) * trace

  def encode(self, state: tuple, vector: types.Array) -> types.Array:
    return self.join(vector, state[1])


@dataclasses.dataclass(frozen=True)
class LastReward(History):
  """A block of features for each level of the last reward that was not 0.

  It outlasts a reset. A reward counts as the nearest of `levels`.
  """

  levels: tuple[float, ...] = (1.0, -1.0)

  def __post_init__(self) -> None:
    levels = tuple(map(float, np.ravel(self.levels)))
    if len(set(levels)) < 2 or not np.isfinite(levels).all():
      raise errors.InputError(
        f'levels must be two or more different numbers, not {self.levels!r}.'
      )
    object.__setattr__(self, 'levels', levels)

  def init(self, size: int) -> np.ndarray:
    return np.array(self.levels[:1], np.float32)

  def observe(
    self, state: types.Array, action: Any, timestep: dm_env.TimeStep
  ) -> types.Array:
    if action is None:
      return state
    return (timestep.reward == 0) * state + timestep.reward

  def encode(self, state: types.Array, vector: types.Array) -> types.Array:
    nearest = ((state - np.array(self.levels, np.float32)) ** 2).argmin()
    return self.join(
      *((nearest == i) * vector for i in range(len(self.levels)))
    )
