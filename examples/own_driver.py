"""Compares with code that has a loop of its own, through your own driver.

synthdyna run --agent=examples.own_driver:PRESET --env=steerable_hallway
"""

import numpy as np

from acme_synthdyna import experiments
from acme_synthdyna.agents import presets


def play(environment, action=0):
  """Someone else's loop: an episode of one action; its length and return."""
  timestep, rewards = environment.reset(), []
  while not timestep.last():
    timestep = environment.step(action)
    rewards.append(timestep.reward)
  return len(rewards), sum(rewards)


class PlayDriver(experiments.Driver):
  """A driver needs only `advance`, which adds episodes to its run's curve."""

  def __init__(self, runs):
    super().__init__(runs)
    (self.run,) = runs
    self.environment = self.run.setup.load().make_environment(self.run.seed)

  def advance(self):
    length, score = play(self.environment, self.run.config.action)
    cut = self.environment.was_cut
    self.curves[0].extend(*(np.array([x]) for x in (length, score, cut)))


PRESET = presets.Preset(play, grid={'action': [0, 1]}, driver=PlayDriver)
