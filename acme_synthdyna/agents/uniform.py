"""Uniform actions: the floor that any control agent should be above."""

import acme

from acme_synthdyna import components
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.agents import presets
from acme_synthdyna.runtime import streams


class Uniform(components.Actor):
  """Takes each discrete action equally often."""

  def __init__(self, spec: acme.specs.EnvironmentSpec, seed: int):
    policy = policies.checked(None, len(types.whole_numbers(spec.actions)) or 1)
    super().__init__(spec, policy, streams.Reader(seed, streams.Stream.POLICY))
    draws = streams.Reader(seed, streams.Stream.EVALUATION)
    self._twin = components.Actor(spec, policy, draws)

  def evaluation_actor(self) -> acme.Actor:
    """The same policy, with random draws of its own."""
    return self._twin


PRESET = presets.Preset(Uniform, 'Uniform actions, as a floor', driver='actor')
