"""Sparse features give the dense ones' numbers, without their cost."""

import re

import gymnasium
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna import features
from acme_synthdyna.environments import exact
from acme_synthdyna.environments.catalogue import random_tasks
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.drivers import compiled
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.planning import loop
from tests import support

GIVEN = {'step_size': 0.05}
PLANS = {'planning_step_size': 0.3, 'window': 4, 'train_period': 10}


def car():
  return environments.FromGymnasium(gymnasium.make('MountainCar-v0'))


def tiles(side=6):
  return features.tile_coding([-1.2, -0.07], [0.6, 0.07], 4, side)


@pytest.mark.parametrize(
  ('name', 'settings'),
  [
    ('td', GIVEN),
    ('td_lambda', GIVEN),
    ('replay_dyna', GIVEN),
    ('q_learning', GIVEN),
    ('replay_dyna_q', GIVEN | {'search_control': 'uniform'}),
    ('gradient_dyna', GIVEN | {'model_step_size': 0.1}),
  ],
)
def test_given_steps_learn_the_same_weights(name, settings):
  env, random = car(), np.random.default_rng(0)
  off_policy = (
    {} if 'q' in name else {'target_policy': lambda _: [0.4, 0.3, 0.3]}
  )
  first = random.uniform(size=144 * (3 if 'q' in name else 1))
  agents = [
    support.make(
      name,
      env,
      settings,
      features=tiles(),
      sparse=x,
      initial_weights=first,
      **off_policy,
    )
    for x in (True, False)
  ]
  for _ in range(2):
    timestep = env.reset()
    for agent in agents:
      agent.observe_first(timestep)
    while not timestep.last():
      timestep = env.step(action := random.integers(3))
      for agent in agents:
        agent.observe(action, timestep)
        agent.update()
  few, every = agents
  assert few.learner.algorithm.is_sparse or few.learner.algorithm.active == 4
  assert abs(support.weights(every) - first).max() > 1
  np.testing.assert_allclose(
    support.weights(few), support.weights(every), atol=2e-4
  )


@pytest.mark.parametrize(
  'name', ['td', 'td_lambda', 'replay_dyna', 'gradient_dyna']
)
@pytest.mark.slow
def test_defaults_learn_a_large_table_and_follow_its_change(name, tmp_path):
  task = random_tasks.layered(0, width=16, num_regimes=2, period=6_000)
  setup = experiments.Setup('wide', 12_000, task=task)
  settings = {'memory_capacity': 5_000} if 'replay' in name else {}
  experiments.run(
    [experiments.Entry(name, settings)], setup, tmp_path, seeds=[0]
  )
  scores = experiments.load_curves(tmp_path)['score']
  spread = exact.values(task.mdp, 0.9).var(1).mean()
  assert scores[5_000:6_000].mean() < 0.5 * spread
  assert scores[11_000:].mean() < 0.5 * spread


@pytest.mark.parametrize(
  ('name', 'env', 'chosen'),
  [
    ('td', 'gymnax:MountainCar-v0', 'tiles:4x8'),
    ('q_learning', 'gymnax:Acrobot-v1', 'tiles:4x20'),
    ('q_learning', 'loca', None),
  ],
)
def test_both_drivers_agree(name, env, chosen):
  pytest.importorskip('gymnax')
  scores = []
  for runner in 'compiled', 'acme':
    setup = experiments.Setup(env, steps=600, runner=runner, features=chosen)
    (run,) = comparisons.make_runs(setup, experiments.Entry(name), {}, [0])
    assert run.wiring().algorithm.is_sparse
    assert (driving.driver_type(run) is compiled.CompiledDriver) == (
      runner != 'acme'
    )
    scores.append(driving.drive([run])[0].score)
  np.testing.assert_allclose(*scores, rtol=1e-3)


def test_a_million_features_are_never_copied():
  pytest.importorskip('gymnax')
  setup = experiments.Setup('gymnax:MountainCar-v0', features='tiles:16x250')
  (run,) = comparisons.make_runs(
    setup, experiments.Entry('replay_dyna_q'), {}, [0]
  )
  assert loop.state_bytes(run.wiring().algorithm) < 2**27
  driver = compiled.CompiledDriver([run])
  program = driver._advance.lower(
    driver._carry, driver._inputs, driver._tables, 1
  )
  text = program.compile().as_text()
  assert '[3000003,6]' in text
  assert not re.search(r'\[(3000003|75001)\S* copy\(', text)


@pytest.mark.parametrize(
  ('name', 'settings'),
  [
    ('gradient_dyna', {'planner': 'matrix'}),
    ('contextual_synthdyna', PLANS),
    pytest.param('synthdyna_q', PLANS, marks=pytest.mark.slow),
  ],
)
def test_looking_up_a_one_hot_state_changes_no_weight(name, settings):
  env = environments.SteerableHallway(seed=0)
  steps = support.record(env, 120)
  settings = GIVEN | settings
  looked_up, multiplied = (
    support.make(name, env, settings, sparse=x) for x in (True, False)
  )
  assert looked_up.learner.algorithm.one_hot
  assert not multiplied.learner.algorithm.one_hot
  expected = support.feed(multiplied, steps)
  assert abs(expected).max() > 0.01
  np.testing.assert_allclose(
    support.feed(looked_up, steps), expected, atol=1e-4
  )


@pytest.mark.parametrize(
  ('name', 'task', 'size'),
  [('td', 'loca', 100), ('gradient_dyna', 'hallway', 15)],
)
def test_an_observation_that_is_not_one_hot_is_refused(name, task, size):
  env = environments.load_task(task).make_environment(0)
  with pytest.raises(errors.InputError, match='at most one 1'):
    support.make(name, env).value(np.full(size, 0.01))


def test_a_large_table_is_kept_in_a_small_file(tmp_path):
  pytest.importorskip('gymnax')
  setup = experiments.Setup('gymnax:MountainCar-v0', 5, features='tiles:4x200')
  experiments.run(
    [experiments.Entry('q_learning', GIVEN)], setup, tmp_path, seeds=[0]
  )
  agent = experiments.load_agent(tmp_path, 'q_learning')
  # Each step moves four weights by a twentieth of an error of about -1.
  assert support.weights(agent).sum() == pytest.approx(-200, rel=0.15)
  assert next(tmp_path.glob('agents/*')).stat().st_size < 30_000
