"""The one actor, and a way to learn from someone else's."""

from collections.abc import Callable
from typing import Any

import acme
from acme import adders
import dm_env
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import policies
from acme_synthdyna import streams
from acme_synthdyna import types


class Actor(acme.Actor):
  """Draws discrete actions from a policy, and shows its steps to an adder."""

  def __init__(
    self,
    spec: acme.specs.EnvironmentSpec,
    policy: Callable[[Any], policies.Distribution],
    draws: streams.Reader,
    adder: adders.Adder | None = None,
  ):
    self._actions = [
      spec.actions.dtype.type(action)
      for action in types.whole_numbers(spec.actions)
    ]
    self._policy = policy
    self._draws = draws
    self._adder = adder

  def select_action(self, observation: Any) -> np.integer:
    if not self._actions:
      raise errors.InputError(
        'The action spec is not discrete, so another actor must choose the '
        'actions: see components.Attached.'
      )
    return self._actions[
      self._policy(observation).choose(self._draws.draw()[0])
    ]

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    if self._adder:
      self._adder.add_first(timestep)

  def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
    if self._adder:
      self._adder.add(action, next_timestep)

  def update(self, wait: bool = False) -> None:
    """Does nothing: the policy reads the learner afresh at every step."""

  def save(self) -> tuple[int, int]:
    """The place in the stream of random draws."""
    return self._draws.save()

  def restore(self, state: tuple[int, int]) -> None:
    """Continues from what `save` returned."""
    self._draws.restore(state)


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
