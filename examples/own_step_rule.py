"""Learns with your own step rule: here, 1 / n, which averages all targets.

synthdyna run --agent=examples.own_step_rule:PRESET --env=random_walk
"""

import jax.numpy as jnp

from acme_synthdyna.agents import presets
from acme_synthdyna.agents import td


class OneOverVisits:
  """A step rule needs these three methods. This one is for one-hot features."""

  def __init__(self, config, problem):
    self.size = problem.num_features

  def init(self, weights):
    return jnp.zeros(self.size)

  def update(self, visits, real, td_error):
    return visits + real.features

  def step_size(self, visits, scale, step, real):
    return 1 / (visits @ real.features) if real else 0.0


PRESET = presets.Preset(td.TD, parts={'step_rule': OneOverVisits})
