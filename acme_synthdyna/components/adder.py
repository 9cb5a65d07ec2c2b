"""Turns Acme's timesteps into checked transitions."""

from collections.abc import Callable
from typing import Any

import acme
from acme import adders
import dm_env
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import features as features_lib
from acme_synthdyna import policies
from acme_synthdyna import types

_MAX_REWARD = 1e18  # Its square must fit in float32.


class TransitionAdder(adders.Adder):
  """Runs the features and policies on the host, and passes copies on."""

  def __init__(
    self,
    sink: Callable[[types.Transition], None],
    spec: acme.specs.EnvironmentSpec,
    features: features_lib.Checked,
    behaviour: Callable[[Any], policies.Distribution] | None = None,
    target: Callable[[Any], policies.Distribution] | None = None,
    onlooker: Callable[[Any, np.ndarray], None] | None = None,
  ):
    """Builds the adder.

    Args:
      sink: receives each transition, in order.
      spec: the environment's spec.
      features: the feature function.
      behaviour: the policy that acts, if known. Otherwise each action taken
        stands as a sample of it.
      target: the policy whose values are wanted, if it is another.
      onlooker: is shown each observation acted from, with its features.
    """
    if target and not behaviour:
      raise errors.InputError(
        'A target_policy needs the behaviour as `policy` too, for the ratios.'
      )
    self._sink = sink
    self._features = features
    self._behaviour = behaviour
    self._target = target
    self._onlooker = onlooker
    self._actions = types.whole_numbers(spec.actions)
    self._one_hot = list(np.eye(len(self._actions) or 1, dtype=np.float32))
    # What is known of the latest observation, until an action completes it.
    self._in_episode = self._first = False
    self._observation: Any = None
    self._vector = np.zeros(features.size, np.float32)
    self._target_probabilities = np.zeros_like(self._one_hot[0])
    self._behaviour_probabilities = self._target_probabilities

  def reset(self) -> None:
    self._in_episode = False

  def add_first(self, timestep: dm_env.TimeStep) -> None:
    vector = self._features(timestep.observation)
    self._arrive(timestep.observation, vector)
    self._vector, self._in_episode, self._first = vector, True, True

  def features(self, observation: Any) -> np.ndarray:
    """An observation's features, which are found only once for the latest."""
    if observation is self._observation and self._in_episode:
      return self._vector
    return self._features(observation)

  def add(
    self, action: Any, next_timestep: dm_env.TimeStep, extras: Any = ()
  ) -> None:
    step_type, reward, discount, observation = next_timestep
    if not self._in_episode or step_type == dm_env.StepType.FIRST:
      raise errors.InputError(
        'Each episode must begin with observe_first (add_first, on an adder).'
      )
    reward = _number('reward', reward, -_MAX_REWARD, _MAX_REWARD)
    discount = _number('discount', discount, 0, 1)
    index = self._index(action)
    ratio, probabilities = 1.0, self._target_probabilities
    if not self._behaviour:
      probabilities = self._one_hot[index]
    elif self._target:
      if not self._behaviour_probabilities[index]:
        raise errors.InputError(
          f'Action {action} was taken, but `policy` gives it no probability.'
        )
      ratio = probabilities[index] / self._behaviour_probabilities[index]
    last = step_type == dm_env.StepType.LAST
    vector = self._features(observation)
    transition = types.Transition(
      self._vector,
      reward,
      discount,
      vector,
      index,
      ratio,
      self._first,
      last,
      probabilities,
    )
    if not last:
      self._arrive(observation, vector)
    self._vector, self._in_episode, self._first = vector, not last, False
    self._sink(transition)

  def _index(self, action: Any) -> int:
    if not self._actions:
      return 0
    if int(action) not in self._actions:
      raise errors.InputError(
        f'The action is {action}, but its spec says {self._actions[0]} to '
        f'{self._actions[-1]}.'
      )
    return int(action) - self._actions[0]

  def _arrive(self, observation: Any, vector: np.ndarray) -> None:
    self._consult_policies(observation)
    self._observation = observation
    if self._onlooker:
      self._onlooker(observation, vector)

  def _consult_policies(self, observation: Any) -> None:
    if not self._behaviour:
      return
    behaviour = target = self._behaviour(observation)
    if self._target:
      target = self._target(observation)
      policies.check_coverage(behaviour, target)
    self._behaviour_probabilities = behaviour.array
    self._target_probabilities = target.array

  def save(self) -> dict[str, Any]:
    """The step in progress."""
    return {
      'in_episode': self._in_episode,
      'first': self._first,
      'features': self._vector,
      'behaviour': self._behaviour_probabilities,
      'target': self._target_probabilities,
    }

  def restore(self, state: dict[str, Any]) -> None:
    """Continues from what `save` returned."""
    self._in_episode, self._first = (
      bool(state['in_episode']),
      bool(state['first']),
    )
    self._observation, self._vector = None, state['features']
    self._behaviour_probabilities = state['behaviour']
    self._target_probabilities = state['target']


def _number(name: str, value: Any, low: float, high: float) -> float:
  number = types.number(name, value)
  if not low <= number <= high:
    raise errors.InputError(
      f'The {name} must be one number from {low:g} to {high:g}, not {value}.'
    )
  return number
