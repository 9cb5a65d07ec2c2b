"""Default agents outlive odd readings, ignore units, and wake to a change."""

import dm_env
from dm_env import specs
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import experiments
from acme_synthdyna import types
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import synthdyna
from acme_synthdyna.environments import mdp
from acme_synthdyna.environments import tasks
from tests import support

SLOW = [
  pytest.param(x, marks=pytest.mark.slow)
  for x in (
    'td_lambda',
    'tdrc',
    'forgetful_lstd',
    'replay_dyna',
    'gradient_dyna',
    'gradient_dyna_mlp',
    'synthdyna',
    'contextual_synthdyna',
  )
]
CELLS = np.eye(6)


class Walk(dm_env.Environment):
  """Cells worth 1/6 to 5/6, which `show` and `pay` may distort at any step."""

  def __init__(self, show=lambda cell, t: CELLS[cell], pay=lambda t: 0):
    self.show, self._pay = show, pay
    self._cell = self._t = 0

  def reset(self):
    self._cell = 2
    return dm_env.restart(self.show(2, -1))

  def step(self, action):
    self._t += 1
    self._cell += 1 if action else -1
    end = dm_env.transition if 0 <= self._cell < 5 else dm_env.termination
    reward = (self._cell == 5) + self._pay(self._t)
    return end(reward, self.show(self._cell % 5, self._t))

  def observation_spec(self):
    return specs.Array((6,), float)

  def action_spec(self):
    return specs.DiscreteArray(2)


def noise(t):
  return np.sin(1e3 * t) ** 2


def glitch(size, start, length=1, where=1):
  return lambda cell, t: (
    CELLS[cell] + where * size * (start <= t < start + length)
  )


FLAWS = {
  'first reading': Walk(glitch(1e6, 1)),
  'informative column': Walk(glitch(-1e5, 9_000, where=CELLS[3])),
  'burst': Walk(glitch(1e4, 5_000, length=8)),
  'loud column': Walk(lambda cell, t: CELLS[cell] + 1e6 * noise(t) * CELLS[5]),
  'tiny units': Walk(lambda cell, t: 1e-4 * CELLS[cell]),
  'mixed units': Walk(lambda cell, t: CELLS[cell] * 10.0 ** np.arange(-3, 3)),
  'radial': Walk(lambda cell, t: np.exp(-2.0 * (np.arange(6) - cell) ** 2)),
  'odd reward': Walk(pay=lambda t: 1e4 * (t == 3_000)),
}


@pytest.mark.parametrize('name', ['td', *SLOW])
@pytest.mark.parametrize('flaw', FLAWS)
def test_a_flaw_is_outlived(name, flaw):
  if (name, flaw) == ('replay_dyna', 'odd reward'):
    pytest.skip('all experience includes that reward')
  env = Walk(FLAWS[flaw].show, FLAWS[flaw]._pay)
  agent = support.train(
    env, support.make(name, env, {'discount': 1}), num_steps=20_000
  )
  values = [agent.value(env.show(cell, -1)) for cell in range(5)]
  # The best constant is out by 0.24.
  error = np.sqrt(np.mean((values - np.arange(1, 6) / 6) ** 2))
  assert error < 0.1


@pytest.mark.parametrize('name', ['td', *SLOW[4:]])
@pytest.mark.parametrize('spread', [0, 0.5])
def test_it_settles_and_then_wakes_however_late(name, spread, tmp_path):
  def outcomes(regime, *_):
    return [mdp.Outcome(0.5, None, regime + x) for x in (-spread, spread)]

  tables = mdp.tabulate(
    outcomes,
    num_states=1,
    num_actions=1,
    start=0,
    num_regimes=2,
    switching=mdp.Switching(100_000),
  )
  setup = experiments.Setup('late', 101_000, task=environments.Task(tables))
  experiments.run(name, setup, tmp_path, seeds=[0])
  errors = experiments.load_curves(tmp_path)['score'].to_numpy()
  # A constant step of 0.01 settles at 0.0013, and is still out by 0.13 there.
  assert errors[50_000:100_000].mean() < 0.0013
  assert errors[100_000] > 0.8 and errors[100_050:100_150].mean() < 0.05


def doubling():
  """The smallest case in which off-policy TD diverges: features 1, then 2."""
  tables = mdp.tabulate(
    lambda _, state, action: [mdp.Outcome(1, action)],
    num_states=2,
    num_actions=2,
    start=0,
  )
  return environments.Task(
    tables,
    discount=0.99,
    features=tasks.lookup([[1], [2]]),
    policy=lambda _: [0.9, 0.1],
    target_policy=lambda _: [0, 1],
    initial_weights=1,
    metric='rmse',
    steps=20_000,
    episode_limit=100,
  )


@pytest.mark.parametrize(
  ('task', 'most'), [(environments.load_task('baird'), 3), (doubling(), 0.01)]
)
@pytest.mark.slow
def test_the_default_planner_is_sound_where_td_planning_diverges(
  task, most, tmp_path
):
  setup = experiments.Setup('off policy', task=task)
  runs = experiments.run(
    ['linear_dyna', 'gradient_dyna'], setup, tmp_path, seeds=range(3)
  )
  assert runs['status'].tolist() == ['diverged'] * 3 + ['ok'] * 3
  # Baird's starts at 5.3, and gradient planners reach a plateau near 2.
  assert runs['final'].max() < most


def test_a_harmful_generator_does_no_harm(tmp_path):
  def generator(config):
    def generate(noise, moment):
      size, ones = len(moment.weights), np.ones(len(noise), np.float32)
      features = np.ones((len(noise), size), np.float32) / size**0.5
      return types.Transition(features, 20 * ones, 0 * ones, 0 * features)

    return generate

  harmful = presets.Preset(synthdyna.SynthDyna, parts={'generator': generator})
  entries = [
    'td',
    experiments.Entry('on trial', preset=harmful),
    experiments.Entry('trusted', {'planning_step_size': 0.5}, preset=harmful),
  ]
  setup = experiments.Setup('walk', task=environments.load_task('random_walk'))
  alone, on_trial, trusted = experiments.run(
    entries, setup, tmp_path, seeds=[0]
  )['overall']
  assert on_trial < 1.1 * alone < trusted / 100
