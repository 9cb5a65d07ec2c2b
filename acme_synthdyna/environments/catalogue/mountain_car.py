"""Mountain Car, as an off-policy prediction task."""

import math
from typing import Any

import dm_env
from dm_env import specs
import numpy as np

from acme_synthdyna import features
from acme_synthdyna.environments import tasks
from acme_synthdyna.runtime import streams

_LOW, _HIGH = (-1.2, -0.07), (0.5, 0.07)


class MountainCar(dm_env.Environment):
  """A weak car in a valley, paid -1 a step until it reaches the right hilltop.

  It observes its position and velocity, and pushes left, not at all, or right.
  With chance `slip` the push is replaced by a random one.
  """

  def __init__(self, *, seed: int = 0, slip: float = 0.3):
    self._slip = slip
    self._draws = streams.Reader(seed, streams.Stream.DYNAMICS)
    self._position, self._velocity = _HIGH[0], 0.0

  def reset(self) -> dm_env.TimeStep:
    self._position, self._velocity = -0.6 + 0.2 * self._draws.draw()[0], 0.0
    return dm_env.restart(self._observation())

  def step(self, action: Any) -> dm_env.TimeStep:
    if self._position >= _HIGH[0]:
      return self.reset()
    slip_draw, action_draw = self._draws.draw()
    push = int(3 * action_draw if slip_draw < self._slip else action) - 1
    force = 0.001 * push - 0.0025 * math.cos(3 * self._position)
    self._velocity = min(max(self._velocity + force, _LOW[1]), _HIGH[1])
    self._position = min(self._position + self._velocity, _HIGH[0])
    if self._position <= _LOW[0]:
      self._position, self._velocity = _LOW[0], 0.0
    if self._position == _HIGH[0]:
      return dm_env.termination(-1.0, self._observation())
    return dm_env.transition(-1.0, self._observation())

  def _observation(self) -> np.ndarray:
    return np.array([self._position, self._velocity])

  def observation_spec(self) -> specs.BoundedArray:
    return specs.BoundedArray((2,), float, _LOW, _HIGH, 'observation')

  def action_spec(self) -> specs.DiscreteArray:
    return specs.DiscreteArray(3, name='action')

  def save(self) -> dict[str, Any]:
    """Everything that changes as the environment runs."""
    return {'car': self._observation(), 'draws': self._draws.save()}

  def restore(self, state: dict[str, Any]) -> None:
    """Continues from what `save` returned."""
    self._position, self._velocity = state['car'].tolist()
    self._draws.restore(state['draws'])


def _pump(observation: np.ndarray) -> np.ndarray:
  """Pushes the way the car is moving."""
  return np.array([1.0, 0, 0] if observation[1] < 0 else [0, 0, 1.0])


def task() -> tasks.Task:
  """Off policy: learn energy pumping's values from half-random driving."""
  return tasks.Task(
    lambda seed: MountainCar(seed=seed),
    discount=0.9,
    features=features.tile_coding(_LOW, _HIGH, tilings=4, tiles=8),
    policy=lambda observation: _pump(observation) / 2 + 1 / 6,
    target_policy=_pump,
    metric='lstd_loss',
    steps=50_000,
  )
