"""A value-error observer for Acme 0.4's `EnvironmentLoop(observers=...)`."""

from collections.abc import Callable
import copy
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
    self._waiting: tuple[Any, float] | None = None

  def observe_first(
    self, env: dm_env.Environment, timestep: dm_env.TimeStep
  ) -> None:
    """Starts an episode."""
    self._total, self._count, self._waiting = 0.0, 0, None
    self.observe(env, timestep, None)

  def observe(
    self, env: dm_env.Environment, timestep: dm_env.TimeStep, action: Any
  ) -> None:
    """Scores each state after earlier steps' updates, and before its own."""
    del action
    # The loop calls this before `update`, so a state waits for the next call.
    self._score()
    if not timestep.last():
      observation = copy.deepcopy(timestep.observation)
      self._waiting = observation, self._true_value(env, observation)
    agent = getattr(self._value, '__self__', None)
    if getattr(agent, 'follows_another_actor', False):  # It needs no `update`.
      self._score()

  def _score(self) -> None:
    if self._waiting:
      (observation, true_value), self._waiting = self._waiting, None
      self._total += (self._value(observation) - true_value) ** 2
      self._count += 1

  def get_metrics(self) -> dict[str, float]:
    """The episode's `value_error`."""
    return {'value_error': self._total / self._count}
