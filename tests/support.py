"""Environments and helpers that the tests share."""

import os
import pathlib
import subprocess
import sys
import time

import acme
from acme.utils import loggers
import dm_env
from dm_env import specs
import numpy as np

from acme_synthdyna.agents import presets
from acme_synthdyna.environments import exact

ROOT = pathlib.Path(__file__).parents[1]
PREDICTORS = [
  'td',
  'td_lambda',
  'tdrc',
  'forgetful_lstd',
  'replay_dyna',
  'gradient_dyna',
  'gradient_dyna_mlp',
  'linear_dyna',
  'synthdyna',
  'contextual_synthdyna',
]
CONTROLLERS = [
  'q_learning',
  'replay_dyna_q',
  'gradient_dyna_control',
  'synthdyna_q',
]


class Rows(loggers.Logger):
  def __init__(self):
    self.rows, self.closed = [], False

  def write(self, data):
    self.rows.append(dict(data))

  def close(self):
    self.closed = True

  def column(self, name):
    return np.array([row[name] for row in self.rows])


class Loop(dm_env.Environment):
  """One state, whose episodes end after `length` steps; never, if that is 0."""

  def __init__(self, length=5, terminates=False, reward=1.0, observation=1.0):
    self.length, self.terminates, self.reward = length, terminates, reward
    self.observation = np.full(1, observation)
    self.steps = self.resets = 0

  def reset(self):
    self.steps, self.resets = 0, self.resets + 1
    return dm_env.restart(self.observation)

  def step(self, action):
    self.steps += 1
    if self.steps != self.length:
      return dm_env.transition(self.reward, self.observation)
    end = dm_env.termination if self.terminates else dm_env.truncation
    return end(self.reward, self.observation)

  def observation_spec(self):
    return specs.Array((1,), float)

  def action_spec(self):
    return specs.DiscreteArray(2)


def endless():
  return Loop(length=0)


def one_step():
  return Loop(length=1, terminates=True)


def _breaking(change):
  """Makes environments whose third step, on seed 1 only, is `change`d."""

  def make_environment(seed):
    class Breaking(Loop):
      def step(self, action):
        timestep = super().step(action)
        return change(timestep) if (seed, self.steps) == (1, 3) else timestep

    return Breaking()

  return make_environment


def _fall_over(_):
  raise OSError('the robot fell over')


faulty = _breaking(_fall_over)
nan_reward = _breaking(lambda t: t._replace(reward=np.nan))
infinite_observation = _breaking(lambda t: t._replace(observation=[np.inf]))
changing_shape = _breaking(lambda t: t._replace(observation=np.ones(3)))


def wrapped_gym():
  """A dm_env that, like Acme's GymWrapper, shows a Gym attribute."""
  environment = Loop()
  environment.observation_space = object()
  return environment


def hanging():
  class Hanging(Loop):
    def step(self, action):
      time.sleep(3600)

  return Hanging()


def make(name, env, settings=None, *, seed=0, **keywords):
  """The named agent, at discount 0.9 unless `settings` says otherwise."""
  preset = presets.load(name)
  values = {'discount': 0.9, **preset.settings, **(settings or {})}
  config = preset.agent.config_type(**values)
  return preset.agent(
    acme.make_environment_spec(env), config, seed=seed, **keywords
  )


def train(env, agent, **length):
  acme.EnvironmentLoop(env, agent, logger=loggers.NoOpLogger()).run(**length)
  return agent


def step(env, agent, timestep, count):
  """Takes `count` steps on from `timestep`, or from a reset if that is None."""
  for _ in range(count):
    if timestep is None or timestep.last():
      timestep = env.reset()
      agent.observe_first(timestep)
    action = agent.select_action(timestep.observation)
    timestep = env.step(action)
    agent.observe(action, next_timestep=timestep)
    agent.update()
  return timestep


def weights(agent):
  return agent.get_variables(['weights'])[0]


def record(env, count, seed=0, **keywords):
  """Transitions from a random walk, with the steps that an agent would see."""
  transitions = []
  agent = make('td', env, seed=seed, **keywords)
  agent._adder._sink = transitions.append
  step(env, agent, None, count)
  return transitions


def feed(agent, transitions):
  """Applies transitions one by one, and returns the weights after each."""
  history = []
  for transition in transitions:
    agent.learner.add(transition)
    history.append(weights(agent))
  return np.array(history)


def start(*arguments, module='acme_synthdyna.launchers.main', **options):
  """Starts Python on a module, able to import the tests and the examples."""
  path = os.pathsep.join([str(ROOT), os.environ.get('PYTHONPATH', '')])
  return subprocess.Popen(
    [sys.executable, '-m', module, *map(str, arguments)],
    env=os.environ | {'PYTHONPATH': path},
    text=True,
    **{'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE} | options,
  )


def launch(*arguments, **options):
  """Runs a command to its end, and returns its status, output and errors."""
  process = start(*arguments, **options)
  output, errors = process.communicate()
  return process.returncode, output, errors


def wait_until(condition, process):
  deadline = time.monotonic() + 120
  while not condition():
    assert process.poll() is None, process.communicate()
    assert time.monotonic() < deadline
    time.sleep(0.005)


def spread(task, values):
  """The squared error of the best constant, on a task with one regime."""
  (shares,) = exact.state_distribution(task.mdp, task.tables.behaviour)
  return shares @ (values[0] - shares @ values[0]) ** 2
