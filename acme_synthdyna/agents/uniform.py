"""Uniform actions: the floor that any control agent should be above."""

import acme

from acme_synthdyna import components
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.agents import presets
from acme_synthdyna.runtime import streams


def make(spec: acme.specs.EnvironmentSpec, seed: int) -> acme.Actor:
  """An actor that takes each discrete action equally often."""
  policy = policies.checked(None, len(types.whole_numbers(spec.actions)) or 1)
  return components.Actor(
    spec, policy, streams.Reader(seed, streams.Stream.POLICY)
  )


PRESET = presets.Preset(make, 'Uniform actions, as a floor', driver='actor')
