"""The one actor, and the adder that turns its steps into transitions."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

import acme
from acme import adders
import dm_env
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import features as features_lib
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.runtime import streams

_MAX_REWARD = 1e18  # Its square must fit in float32.
_LEAST_CHANCE = 1e-12


class TransitionAdder(adders.Adder):
  """Runs the features and policies on the host, and passes copies on.

  Attributes:
    features: the features, whose state follows this adder's experience.
    held: the transitions that wait for `release`.
  """

  def __init__(
    self,
    sink: Callable[[types.Transition], None],
    spec: acme.specs.EnvironmentSpec,
    features: features_lib.Checked,
    behaviour: Callable[[Any], policies.Distribution] | None = None,
    target: Callable[[Any], policies.Distribution] | None = None,
    onlookers: Sequence[Callable[[Any, np.ndarray], None]] = (),
    holds: bool = False,
  ):
    """Builds the adder.

    Args:
      sink: receives each transition, in order.
      spec: the environment's spec.
      features: the feature function.
      behaviour: the policy that acts, if known. Otherwise each action taken
        stands as a sample of it.
      target: the policy whose values are wanted, if it is another.
      onlookers: are shown each observation acted from, with its features.
      holds: whether transitions reach `sink` only on `release`.
    """
    self.features = features.fresh()
    self.held: collections.deque[types.Transition] = collections.deque()
    self._sink = sink
    self._keep = self.held.append if holds else sink
    self._behaviour = behaviour
    self._target = target
    self._onlookers = onlookers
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
    vector = self.features.advance(None, timestep)
    self._arrive(timestep.observation, vector)
    self._vector, self._in_episode, self._first = vector, True, True

  def features_of(self, observation: Any) -> np.ndarray:
    """An observation's features, which are found only once for the latest."""
    if observation is self._observation and self._in_episode:
      return self._vector
    return self.features(observation)

  def add(
    self, action: Any, next_timestep: dm_env.TimeStep, extras: Any = ()
  ) -> None:
    self.add_logged(action, next_timestep)

  def add_logged(
    self, action: Any, timestep: dm_env.TimeStep, chance: float | None = None
  ) -> None:
    """`add`, with the probability that the action had, if that was logged."""
    step_type, reward, discount, observation = timestep
    if not self._in_episode or step_type == dm_env.StepType.FIRST:
      raise errors.InputError(
        'Each episode must begin with observe_first (add_first, on an adder).'
      )
    reward = _number('reward', reward, -_MAX_REWARD, _MAX_REWARD)
    discount = _number('discount', discount, 0, 1)
    index = self._index(action)
    ratio: Any = 1.0
    probabilities = self._target_probabilities
    if not (self._behaviour or self._target):
      probabilities = self._one_hot[index]
    elif self._target or chance is not None:
      ratio = probabilities[index] / self._chance(action, chance)
    last = step_type == dm_env.StepType.LAST
    vector = self.features.advance(action, timestep)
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
    self._keep(transition)

  def release(self) -> None:
    """Passes on the transitions that are held."""
    while self.held:
      self._sink(self.held.popleft())

  def _chance(self, action: Any, logged: float | None) -> float:
    """The behaviour's probability of an action that it took."""
    if logged is not None:
      return _number('probability', logged, _LEAST_CHANCE, 1 + 1e-6)
    if not self._behaviour:
      raise errors.InputError(
        "A target_policy needs each action's `probability` or `log_prob` in "
        "the log's extras, or the behaviour as `policy`."
      )
    if not (chance := self._behaviour_probabilities[self._index(action)]):
      raise errors.InputError(
        f'Action {action} was taken, but `policy` gives it no probability.'
      )
    return float(chance)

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
    for onlooker in self._onlookers:
      onlooker(observation, vector)

  def _consult_policies(self, observation: Any) -> None:
    behaviour: Any = self._behaviour and self._behaviour(observation)
    target = self._target(observation) if self._target else behaviour
    if behaviour:
      self._behaviour_probabilities = behaviour.array
    if target:
      self._target_probabilities = target.array
    if behaviour and target is not behaviour:
      policies.check_coverage(behaviour, target)

  def save(self) -> dict[str, Any]:
    """The step in progress."""
    return {
      'in_episode': self._in_episode,
      'first': self._first,
      'features': self._vector,
      'encoder': self.features.state,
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
    self.features.state = state['encoder']
    self._behaviour_probabilities = state['behaviour']
    self._target_probabilities = state['target']


def _number(name: str, value: Any, low: float, high: float) -> float:
  number = types.number(name, value)
  if not low <= number <= high:
    raise errors.InputError(
      f'The {name} must be one number from {low:g} to {high:g}, not {value}.'
    )
  return number


class Actor(acme.Actor):
  """Draws discrete actions from a policy, and shows its steps to an adder."""

  def __init__(
    self,
    spec: acme.specs.EnvironmentSpec,
    policy: Callable[[Any], policies.Distribution],
    draws: streams.Reader,
    adder: TransitionAdder | None = None,
  ):
    self._actions = [
      spec.actions.dtype.type(action)
      for action in types.whole_numbers(spec.actions)
    ]
    self._policy = policy
    self.draws = draws
    self._adder = adder

  def select_action(self, observation: Any) -> np.integer:
    if not self._actions:
      raise errors.InputError(
        'The action spec is not discrete, so another actor must choose the '
        'actions: see components.Attached.'
      )
    return self._actions[self._policy(observation).choose(self.draws.draw()[0])]

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    if self._adder:
      self._adder.add_first(timestep)

  def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
    if self._adder:
      self._adder.add(action, next_timestep)

  def update(self, wait: bool = False) -> None:
    if self._adder:
      self._adder.release()


class Acts(acme.Actor):
  """Takes the actions that a function gives, and learns nothing."""

  def __init__(self, act: Callable[[Any], Any]):
    self._act = act

  def select_action(self, observation: Any) -> Any:
    return self._act(observation)

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    pass

  def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
    pass

  def update(self, wait: bool = False) -> None:
    pass


class Attached(acme.Actor):
  """Acts as `actor` does, and passes what it sees to `adder` as well."""

  def __init__(self, actor: acme.Actor, adder: adders.Adder):
    self._actor = actor
    self._adder = adder

  def select_action(self, observation: Any) -> Any:
    return self._actor.select_action(observation)

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    self._adder.add_first(timestep)
    self._actor.observe_first(timestep)

  def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
    self._adder.add(action, next_timestep)
    self._actor.observe(action, next_timestep)

  def update(self, *args: Any, **kwargs: Any) -> None:
    self._actor.update(*args, **kwargs)
