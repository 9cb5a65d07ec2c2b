"""Agents with networks, as users meet them."""

import copy

import acme
import dm_env
from dm_env import specs
import haiku as hk
import jax
import numpy as np
import pytest

from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna.agents import presets
from acme_synthdyna.components import wiring
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import overrides
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.planning import loop
from tests import support

slow = pytest.mark.slow
CORNERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]], float)


class Xor(dm_env.Environment):
  """One step, whose reward no linear function of the observation predicts.

  Action 1 pays the product of the two numbers shown, and action 0 its negative.
  """

  def __init__(self, unit=1.0, reward_unit=1.0):
    self.unit, self.reward_unit = unit, reward_unit
    self.random = np.random.default_rng(0)

  def reset(self):
    self.corner = self.random.choice(CORNERS)
    return dm_env.restart(self.unit * self.corner)

  def step(self, action):
    reward = self.reward_unit * (2 * action - 1) * self.corner.prod()
    return dm_env.termination(reward, np.zeros(2))

  def observation_spec(self):
    return specs.Array((2,), float)

  def action_spec(self):
    return specs.DiscreteArray(2)


def small(observation):
  return hk.nets.MLP([32], activate_final=True, name='mine')(observation)


def fitted(name, observations, settings=None, **keywords):
  spec = acme.make_environment_spec(Xor())._replace(observations=observations)
  kind = presets.load(name).agent
  config = kind.config_type(**settings or {})
  return wiring.Wiring(kind.algorithm_type, spec, config, **keywords).algorithm


@pytest.mark.parametrize(
  'name',
  [
    'replay_dyna_q',
    *(
      pytest.param(x, marks=slow)
      for x in support.CONTROLLERS
      if 'replay' not in x
    ),
  ],
)
def test_control_learns_xor_and_continues_exactly_from_a_checkpoint(
  name, tmp_path
):
  env = Xor()
  agent = support.train(env, support.make(name, env), num_steps=3_000)
  values = agent.values(CORNERS, per_action=True)
  np.testing.assert_allclose(
    values, np.outer(CORNERS.prod(1), [-1, 1]), atol=0.25
  )
  np.testing.assert_allclose(
    values[2], agent.action_values(CORNERS[2]), atol=1e-5
  )

  agent.save_to(tmp_path / 'agent.npz')
  again = type(agent).load(
    tmp_path / 'agent.npz', acme.make_environment_spec(env)
  )
  for one in agent, again:
    support.train(copy.deepcopy(env), one, num_steps=90)
  jax.tree_util.tree_map(
    np.testing.assert_array_equal, agent.learner.save(), again.learner.save()
  )


@pytest.mark.parametrize(
  'name',
  [
    'td',
    *(
      pytest.param(x, marks=slow)
      for x in support.PREDICTORS[1:]
      if 'linear' not in x
    ),
  ],
)
def test_prediction_trains_the_users_network_off_policy(name):
  env = Xor()
  agent = support.make(
    name, env, network=small, target_policy=lambda _: [0.1, 0.9]
  )
  before = jax.tree_util.tree_leaves_with_path(support.weights(agent))
  support.train(env, agent, num_steps=6_000)
  np.testing.assert_allclose(
    agent.values(CORNERS), 0.8 * CORNERS.prod(1), atol=0.25
  )
  after = jax.tree_util.tree_leaves(support.weights(agent))
  moved = [
    (x != y).any()
    for (path, x), y in zip(before, after, strict=True)
    if 'mine' in str(path)
  ]
  assert moved == [True, True]


def test_no_value_is_more_than_the_rewards_could_give():
  env = Xor()
  agent = support.make('replay_dyna_q', env, {'discount': 0.0})
  support.train(env, agent, num_steps=600)
  points = np.random.default_rng(0).uniform(-1.5, 1.5, (500, 2))
  values = agent.values(points, per_action=True)
  assert values.max() == pytest.approx(1, abs=1e-6)
  assert np.ptp(values, axis=1).max() > 1.5  # The gaps are not flattened.


def test_units_change_nothing():
  def learned(unit, reward_unit):
    env = Xor(unit, reward_unit)
    agent = support.train(
      env, support.make('replay_dyna_q', env), num_steps=300
    )
    return agent.values(unit * CORNERS, per_action=True) / reward_unit

  usual = learned(1, 1)
  assert np.ptp(usual) > 1
  np.testing.assert_array_equal(
    learned(np.array([2**12, 2**-12]), 2**-10), usual
  )


VECTOR, IMAGE = specs.Array((4,), float), specs.Array((84, 84, 4), np.uint8)


@pytest.mark.parametrize(
  ('name', 'observations', 'keywords', 'torso'),
  [
    ('q_learning', VECTOR, {}, 'mlp'),
    ('q_learning', specs.Array((10, 5), float), {}, 'mlp'),
    ('q_learning', {'a': specs.DiscreteArray(3), 'b': VECTOR}, {}, 'mlp'),
    ('q_learning', {'a': IMAGE, 'b': VECTOR}, {}, 'conv'),
    ('q_learning', specs.Array((3, 20, 30), float), {}, 'conv'),
    ('q_learning', specs.Array((30, 20), bool), {}, 'conv'),
    ('q_learning', (specs.DiscreteArray(3),) * 2, {}, 'none'),
    ('q_learning', VECTOR, {'features': np.square}, 'none'),
    ('q_learning', VECTOR, {'initial_weights': 1}, 'none'),
    ('td', VECTOR, {}, 'none'),
  ],
)
def test_the_automatic_torso(name, observations, keywords, torso):
  algorithm = fitted(name, observations, **keywords)
  assert algorithm.config.torso == torso
  assert isinstance(loop.state_shapes(algorithm).weights, tuple) == (
    torso != 'none'
  )


def test_a_given_epsilon_holds_from_the_first_step():
  assert fitted('q_learning', VECTOR).exploration_steps == 2_500
  assert fitted('q_learning', VECTOR, {'epsilon': 0.2}).exploration_steps == 0


def test_none_is_the_name_of_a_torso_on_the_command_line():
  flags = ['torso=none', 'td.step_size=none']
  assert overrides.parse_flags(flags, lists=False) == {
    'torso': 'none',
    'td.step_size': None,
  }


def test_the_users_network_sees_the_observation_as_it_is_nested():
  seen = []

  def network(observation):
    seen.append(
      jax.tree_util.tree_map(lambda x: (x.shape, x.dtype.name), observation)
    )
    return small(observation['place'])

  spec = {'place': VECTOR, 'key': specs.DiscreteArray(3), 'view': IMAGE}
  loop.state_shapes(fitted('td', spec, network=network))
  assert seen[-1] == {
    'place': ((4,), 'float32'),
    'key': ((), 'int32'),
    'view': ((84, 84, 4), 'float32'),
  }


@pytest.mark.parametrize(
  ('settings', 'keywords', 'message'),
  [
    ({'torso': 'conv'}, {}, 'needs an image'),
    ({'torso': 'mlp'}, {'network': small}, 'not both'),
    ({'torso': 'mlp'}, {'initial_weights': 1}, 'no initial_weights'),
    ({'torso': 'mlp'}, {'value_update': max}, 'takes no value_update'),
    ({}, {'network': hk.transform(small)}, 'untransformed Haiku function'),
    ({}, {'network': lambda x: x @ np.ones((9, 9))}, 'It failed with'),
  ],
)
def test_what_cannot_work_is_refused(settings, keywords, message):
  with pytest.raises(errors.InputError, match=message):
    loop.state_shapes(fitted('q_learning', VECTOR, settings, **keywords))


@pytest.mark.parametrize('name', support.CONTROLLERS)
def test_default_agents_fit_in_memory_with_large_images(name):
  for dtype in np.uint8, np.float32:
    algorithm = fitted(name, IMAGE.replace(dtype=dtype))
    assert loop.state_bytes(algorithm) < 1.2 * 2**30


@slow
def test_a_convolution_learns_from_large_images():
  class Pictures(Xor):
    def picture(self, corner):
      halves = np.repeat(100 + 50 * corner, 42).astype(np.uint8)
      return np.broadcast_to(halves[:, None, None], IMAGE.shape)

    def reset(self):
      return dm_env.restart(self.picture(super().reset().observation))

    def step(self, action):
      return super().step(action)._replace(observation=IMAGE.generate_value())

    def observation_spec(self):
      return IMAGE

  env = Pictures()
  agent = support.train(env, support.make('replay_dyna_q', env), num_steps=250)
  values = agent.values(list(map(env.picture, CORNERS)), per_action=True)
  assert values.argmax(1).tolist() == [1, 0, 0, 1]


@slow
@pytest.mark.parametrize('name', support.CONTROLLERS)
def test_the_runners_agree_and_pass_jaxs_strict_checks(name):
  pytest.importorskip('gymnax')
  results = []
  for runner in 'compiled', 'acme':
    setup = experiments.Setup(
      'gymnax:CartPole-v1', steps=150, runner=runner, eval_every=75
    )
    runs = comparisons.make_runs(
      setup, experiments.Entry(name), {'exploration_steps': 50}, [0]
    )
    with jax.debug_nans(True), jax.numpy_rank_promotion('raise'):
      (result,) = driving.drive(runs)
    results.append(
      [result.score.tolist(), result.evaluations[:2, 2].round(2).tolist()]
    )
  assert results[0] == results[1]


@slow
def test_exploration_finds_mountain_cars_goal(tmp_path):
  pytest.importorskip('gymnasium')
  setup = experiments.Setup(
    'gymnasium:MountainCar-v0', steps=20_000, eval_every=20_000
  )
  runs = experiments.run('replay_dyna_q', setup, tmp_path, seeds=[20, 21])
  assert (runs['evaluation'] > -155).all()
