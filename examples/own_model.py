"""Plans with your own model: the many-hot one of the paper's Theorem 1.

Twenty states each end the episode and pay 1. The true dynamics update one of
them a call. A model that treats them as one state is wrong, and updates all.
"""

import acme
from acme.utils import loggers
import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import environments
from acme_synthdyna import types
from acme_synthdyna.agents import replay_dyna
from acme_synthdyna.environments import mdp

STATES = 20


class TrueDynamics:
  """A sample model needs these three methods; this one learns nothing."""

  def __init__(self, config, problem):
    self.size = problem.num_features

  def init(self):
    return ()

  def observe(self, state, transition):
    return state

  def sample(self, state, draw):
    features = jax.nn.one_hot(jnp.int32(draw * self.size), self.size)
    return types.Transition(features, 1.0, 0.0, jnp.zeros(self.size))


class ManyHot(TrueDynamics):
  """Every state at once, scaled to the same length as one state."""

  def sample(self, state, draw):
    root = self.size**0.5
    return types.Transition(
      jnp.ones(self.size) / root, root, 0.0, jnp.zeros(self.size)
    )


def calls_needed(model):
  """How many calls of `model` bring every value within 1% of its limit."""
  env = environments.FiniteEnvironment(
    mdp.tabulate(
      lambda *_: [mdp.Outcome(1.0, None, reward=1.0)],
      num_states=STATES,
      num_actions=1,
      start=np.full(STATES, 1 / STATES),
    )
  )
  # No real update and one call a step, so that the model does all the work.
  config = replay_dyna.ReplayDynaConfig(
    step_size=0, planning_step_size=0.5, planning_steps=1
  )
  agent = replay_dyna.ReplayDyna(
    acme.make_environment_spec(env), config, seed=0, model=model
  )
  loop = acme.EnvironmentLoop(env, agent, logger=loggers.NoOpLogger())
  calls = 0
  while np.abs(agent.get_variables(['weights'])[0] - 1).max() > 0.01:
    loop.run(num_episodes=1)
    calls += 1
  return calls


if __name__ == '__main__':
  for model in TrueDynamics, ManyHot:
    print(model.__name__, calls_needed(model))
