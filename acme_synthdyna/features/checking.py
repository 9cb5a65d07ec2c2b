"""Runs a feature function on the host, and checks what it returns."""

import copy
import math
from typing import Any, NamedTuple, Protocol, runtime_checkable

import dm_env
import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.features import defaults
from acme_synthdyna.features import histories
from acme_synthdyna.features import observations


@runtime_checkable
class Encoder(Protocol):
  """Features that keep a state, which is a nest of arrays."""

  def init(self) -> types.Tree:
    """Returns the first state."""

  def observe(
    self, state: types.Tree, action: Any, timestep: dm_env.TimeStep
  ) -> types.Tree:
    """Returns a new state after a step, or a reset, whose action is None."""

  def encode(self, state: types.Tree, observation: Any) -> npt.ArrayLike:
    """An observation's features. It must not change the state."""


Chosen = observations.Features | Encoder | histories.History


class Stateless(NamedTuple):
  """A plain feature function, as an Encoder."""

  function: observations.Features

  def init(self) -> tuple:
    return ()

  def observe(self, state: tuple, action: Any, timestep: Any) -> tuple:
    return state

  def encode(self, state: tuple, observation: Any) -> npt.ArrayLike:
    return self.function(observation)


class Checked:
  """Runs a feature function, and returns a checked float32 copy of its result.

  Attributes:
    example: the observation from which the size was found.
    example_features: its features.
    size: the number of features.
    state: the encoder's. Each stream of experience needs a `fresh` one.
    base: the features that a History adds to; otherwise None.
  """

  def __init__(
    self,
    spec: types.Tree,
    features: Chosen | None = None,
    example: Any = None,
  ):
    chosen = defaults.from_spec(spec) if features is None else features
    if example is None:
      example = observations.example(spec, real=features is not None)
    self.base: Any = None
    self.encoder: Any = chosen
    if isinstance(chosen, histories.History):
      if isinstance(chosen.base, Encoder):
        raise errors.InputError("A history's base must be a plain function.")
      self.base = Checked(spec, chosen.base, example)
    elif not isinstance(chosen, Encoder):
      self.encoder = Stateless(chosen)
    self.state = self._first_state()
    seen = self.base.example_features if self.base else example
    try:
      with np.errstate(all='ignore'):  # A made-up example may divide by zero.
        vector = np.array(
          self.encoder.encode(self.state, seen), np.float32
        ).ravel()
    except errors.Error:
      raise
    except Exception as error:
      raise errors.InputError(
        f'`features` failed on the observation {example!r}, with {error!r}. If '
        'the environment never shows that one, pass one that it does as '
        '`example_observation`.'
      ) from error
    self.example, self.example_features = example, vector
    self.size = len(vector)
    observations.check_size(self.size)

  def _first_state(self) -> types.Tree:
    return self.encoder.init(*([self.base.size] if self.base else []))

  def fresh(self) -> 'Checked':
    """The same features, before any experience."""
    twin = copy.copy(self)
    twin.state = self._first_state()
    return twin

  def advance(self, action: Any, timestep: dm_env.TimeStep) -> np.ndarray:
    """The features of the next step of experience, which the state takes in."""
    if self.base:
      paid = 0 if action is None else types.number('reward', timestep.reward)
      timestep = timestep._replace(
        observation=self.base(timestep.observation), reward=paid
      )
    state = self.encoder.observe(self.state, action, timestep)
    vector, self.state = self._encode(state, timestep.observation), state
    return vector

  def __call__(self, observation: Any) -> np.ndarray:
    seen = self.base(observation) if self.base else observation
    return self._encode(self.state, seen)

  def _encode(self, state: types.Tree, observation: Any) -> np.ndarray:
    vector = np.array(
      self.encoder.encode(state, observation), np.float32
    ).ravel()
    if len(vector) != self.size:
      raise errors.InputError(
        f'The number of features changed from {self.size} to {len(vector)}.'
      )
    if not math.isfinite(vector.dot(vector)):
      raise errors.InputError(
        'The observation or its features hold NaN, infinity or a number too '
        f'large for float32: {observation!r}.'
      )
    return vector
