"""Resumes an environment that cannot be saved, by taking its actions again."""

import array
from typing import Any
import zlib

import dm_env
import numpy as np
import tree

from acme_synthdyna import errors
from acme_synthdyna import types

_RESET = -1


class Replayed(dm_env.Environment):
  """Keeps every action, and a checksum of rewards and of episodes' ends."""

  def __init__(self, environment: dm_env.Environment):
    self._environment = environment
    spec = environment.action_spec()
    self._actions, self._action_type = (
      types.whole_numbers(spec),
      spec.dtype.type,
    )
    self._taken, self._checksum = array.array('i'), 0

  def reset(self) -> dm_env.TimeStep:
    self._taken.append(_RESET)
    return self._noted(self._environment.reset())

  def step(self, action: Any) -> dm_env.TimeStep:
    self._taken.append(int(action) - self._actions[0])
    return self._noted(self._environment.step(action))

  def _noted(self, timestep: dm_env.TimeStep) -> dm_env.TimeStep:
    shown = () if timestep.mid() else tree.flatten(timestep.observation)
    for part in map(np.asarray, (timestep.reward, *shown)):
      if not part.dtype.hasobject:
        self._checksum = zlib.crc32(part.tobytes(), self._checksum)
    return timestep

  def save(self) -> dict[str, Any]:
    """All that it takes to bring a new environment to this state."""
    return {'taken': np.array(self._taken), 'checksum': self._checksum}

  def restore(self, state: dict[str, Any]) -> None:
    """Does that to this one, which must be new, and have the same seed."""
    for index in state['taken'].tolist():
      if index == _RESET:
        self.reset()
      else:
        self.step(self._action_type(self._actions[index]))
    if self._checksum != state['checksum']:
      raise errors.UnrepeatableError(
        'The environment gave other results for the same seed and actions.'
      )

  def observation_spec(self) -> types.Tree:
    return self._environment.observation_spec()

  def action_spec(self) -> types.Tree:
    return self._environment.action_spec()

  def reward_spec(self) -> types.Tree:
    return self._environment.reward_spec()

  def discount_spec(self) -> types.Tree:
    return self._environment.discount_spec()

  def close(self) -> None:
    self._environment.close()

  def __getattr__(self, name: str) -> Any:
    return getattr(self._environment, name)
