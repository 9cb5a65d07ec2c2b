"""Trains SynthDyna's generator on your own meta-loss, and sweeps it.

synthdyna sweep --agent=examples.own_meta_loss:PRESET --env=hallway --seeds=3
"""

import acme
from acme.utils import loggers
import jax
import optax

from acme_synthdyna import environments
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import synthdyna
from acme_synthdyna.planning import value_updates


def huber(rehearsal, start, steps):
  """The paper's loss for one stored sample, with a Huber penalty."""
  real = jax.tree_util.tree_map(lambda field: field[0], steps)
  later = value_updates.state_value(start.weights, real.next_features)
  target = real.reward + rehearsal.config.discount * real.discount * later
  planned = rehearsal.plan(start, 0)
  error = target - value_updates.prediction(planned, real)
  return real.ratio * optax.huber_loss(error, delta=0.5)


PRESET = presets.Preset(
  synthdyna.SynthDyna,
  'SynthDyna with a Huber meta-loss',
  settings={'step_size': 0.3},
  parts={'meta_loss': huber},
  grid={'planning_step_size': [0.03, 0.1, 0.3]},
)


def main():
  """Returns the learned value of the hallway's start, which is 0.23."""
  env = environments.WindyHallway(seed=0)
  config = synthdyna.SynthDynaConfig(
    discount=0.9, step_size=0.05, planning_step_size=0.1
  )
  spec = acme.make_environment_spec(env)
  agent = synthdyna.SynthDyna(spec, config, seed=0, meta_loss=huber)
  acme.EnvironmentLoop(env, agent, logger=loggers.NoOpLogger()).run(
    num_episodes=299
  )
  return agent.value(env.reset().observation)


if __name__ == '__main__':
  print(main())
