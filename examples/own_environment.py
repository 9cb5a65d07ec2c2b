"""Learns the values of your own `dm_env`.

python examples/own_environment.py
synthdyna run --agent=td,q_learning --env=examples.own_environment:Corridor
"""

import acme
from acme.utils import loggers
import dm_env
from dm_env import specs
import numpy as np

from acme_synthdyna.agents import synthdyna


class Corridor(dm_env.Environment):
  """Five cells with a door at each end; the right one pays 1,000."""

  def __init__(self, seed=0):
    self._random = np.random.default_rng(seed)
    self._cell = 2

  def _observe(self):
    return {'cell': self._cell % 5, 'draught': self._random.uniform(size=2)}

  def reset(self):
    self._cell = 2
    return dm_env.restart(self._observe())

  def step(self, action):
    self._cell += 1 if action else -1
    if 0 <= self._cell < 5:
      return dm_env.transition(0.0, self._observe())
    return dm_env.termination(1_000.0 * (self._cell == 5), self._observe())

  def observation_spec(self):
    return {'cell': specs.DiscreteArray(5), 'draught': specs.Array((2,), float)}

  def action_spec(self):
    return specs.DiscreteArray(2)


def main():
  """Returns the learned value of the start, whose true value is 500."""
  env = Corridor()
  spec = acme.make_environment_spec(env)
  agent = synthdyna.SynthDyna(
    spec, synthdyna.SynthDynaConfig(discount=1), seed=0
  )
  acme.EnvironmentLoop(env, agent, logger=loggers.NoOpLogger()).run(
    num_episodes=4_000
  )
  return agent.value(env.reset().observation)


if __name__ == '__main__':
  print(main())
