"""A value-error observer for Acme 0.4's `EnvironmentLoop(observers=...)`."""

from collections.abc import Callable
from typing import Any

import dm_env


class ValueErrorObserver:
  """Adds each episode's mean squared value error to the loop's own log row.

  It has the methods of Acme's `EnvLoopObserver`, which older releases lack.
  """

  def __init__(
    self,
    value: Callable[[Any], float],
    true_value: Callable[[dm_env.Environment, Any], float],
  ):
    """Builds the observer.

    Args:
      value: the learned value of an observation, such as `agent.value`.
      true_value: its true value, given the environment and the observation.
    """
    self._value = value
    self._true_value = true_value
    self._total, self._count = 0.0, 0

  def observe_first(
    self, env: dm_env.Environment, timestep: dm_env.TimeStep
  ) -> None:
    """Starts an episode."""
    self._total, self._count = 0.0, 0
    self.observe(env, timestep, None)

  def observe(
    self, env: dm_env.Environment, timestep: dm_env.TimeStep, action: Any
  ) -> None:
    """Scores the prediction for the state that will be acted from next."""
    del action
    if not timestep.last():
      observation = timestep.observation
      error = self._value(observation) - self._true_value(env, observation)
      self._total += error**2
      self._count += 1

  def get_metrics(self) -> dict[str, float]:
    """The episode's `value_error`."""
    return {'value_error': self._total / self._count}
