"""Wrappers that fit any environment to a run."""

from typing import Any

import dm_env
from dm_env import specs
import numpy as np
import tree

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.features import checking


class CutEpisodes(dm_env.Environment):
  """Cuts long episodes into ones that bootstrap, and carries on from there.

  Attributes:
    environment: the wrapped environment.
  """

  def __init__(self, environment: dm_env.Environment, limit: int):
    if limit < 1:
      raise errors.InputError(f'episode_limit must be at least 1, not {limit}.')
    self.environment = environment
    self._limit = limit
    self._steps = 0
    self._ended = True
    self._cut_at: Any = None

  @property
  def was_cut(self) -> bool:
    """Whether the latest episode was cut, and so has yet to really end."""
    return self._cut_at is not None

  def reset(self) -> dm_env.TimeStep:
    observation, self._cut_at = self._cut_at, None
    self._steps, self._ended = 0, False
    if observation is None:
      return self.environment.reset()
    return dm_env.restart(observation)

  def step(self, action: Any) -> dm_env.TimeStep:
    if self._ended:
      return self.reset()
    timestep = self.environment.step(action)
    self._steps += 1
    if self._steps == self._limit and not timestep.last():
      self._cut_at = timestep.observation
      timestep = timestep._replace(step_type=dm_env.StepType.LAST)
    self._ended = timestep.last()
    return timestep

  def observation_spec(self) -> types.Tree:
    return self.environment.observation_spec()

  def action_spec(self) -> types.Tree:
    return self.environment.action_spec()

  def reward_spec(self) -> types.Tree:
    return self.environment.reward_spec()

  def discount_spec(self) -> types.Tree:
    return self.environment.discount_spec()

  def close(self) -> None:
    self.environment.close()

  def save(self) -> dict[str, Any]:
    """The state, where the wrapped environment can save its own."""
    return {
      'environment': self.environment.save(),
      'steps': self._steps,
      'ended': self._ended,
      'cut_at': self._cut_at
      if self.was_cut
      else tree.map_structure(lambda _: np.zeros(0), self.observation_spec()),
    }

  def restore(self, state: dict[str, Any]) -> None:
    """Continues from what `save` returned."""
    self.environment.restore(state['environment'])
    self._steps, self._ended = int(state['steps']), bool(state['ended'])
    was_cut = any(map(np.size, tree.flatten(state['cut_at'])))
    self._cut_at = state['cut_at'] if was_cut else None


class AsFeatures(dm_env.Environment):
  """Shows another's agent the features that ours see, all in float32."""

  def __init__(
    self, environment: dm_env.Environment, features: checking.Checked
  ):
    self._environment, self._features = environment, features.fresh()
    self._actions = types.whole_numbers(environment.action_spec())

  def reset(self) -> dm_env.TimeStep:
    return dm_env.restart(
      self._features.advance(None, self._environment.reset())
    )

  def step(self, action: Any) -> dm_env.TimeStep:
    action = self._actions[int(action)] if self._actions else action
    timestep = self._environment.step(action)
    return timestep._replace(
      reward=np.float32(types.number('reward', timestep.reward)),
      discount=np.float32(timestep.discount),
      observation=self._features.advance(action, timestep),
    )

  def observation_spec(self) -> specs.Array:
    return specs.Array((self._features.size,), np.float32)

  def action_spec(self) -> types.Tree:
    count = len(self._actions)
    return (
      specs.DiscreteArray(count) if count else self._environment.action_spec()
    )

  def reward_spec(self) -> specs.Array:
    return specs.Array((), np.float32)

  def discount_spec(self) -> specs.BoundedArray:
    return specs.BoundedArray((), np.float32, 0, 1)
