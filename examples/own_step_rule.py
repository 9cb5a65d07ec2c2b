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

  def init(self, learner):
    return jnp.zeros(self.size)

  def update(self, visits, learner, lesson):
    visits += lesson.real.features
    return visits, lesson.learn(learner, self.step(visits, lesson.scale))

  def step(self, visits, scale):
    return lambda transition: 1 / (visits @ transition.features)


PRESET = presets.Preset(td.TD, parts={'step_rule': OneOverVisits})
