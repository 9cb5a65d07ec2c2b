"""Each part can be replaced from one file outside the package."""

import acme
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import synthdyna
from acme_synthdyna.agents import td
from acme_synthdyna.agents.synthdyna import losses
from acme_synthdyna.planning import acting
from examples import own_step_rule
from examples import own_value_function
from tests import support

STEERABLE = experiments.Setup('steerable_hallway', episodes=200)


def test_a_value_function_learns_alike_on_both_drivers(tmp_path):
  name = 'examples.own_value_function:PRESET'
  first, second = (
    experiments.run(
      name,
      experiments.Setup('random_walk', 500, runner=x),
      tmp_path / x,
      seeds=[0],
    )
    for x in ('compiled', 'acme')
  )
  # The best constant's error is 0.04.
  assert first['final'].item() < 0.01
  assert first['overall'].item() == pytest.approx(
    second['overall'].item(), rel=1e-3
  )


def test_a_value_function_serves_control_replay_and_checkpoints(tmp_path):
  env = environments.SteerableHallway(regimes=[{0: 1}])
  parts = {'value_function': own_value_function.HiddenLayer()}
  agent = support.make('replay_dyna_q', env, {'step_size': 0.1}, **parts)
  support.train(env, agent, num_episodes=200).save_to(tmp_path / 'a.npz')
  again = type(agent).load(
    tmp_path / 'a.npz', acme.make_environment_spec(env), **parts
  )
  assert support.weights(again)['outer'].shape == (16, 2)
  north, south = again.action_values(np.eye(30)[25])
  assert north > 0.7 and south < 0.3
  with pytest.raises(errors.InputError, match='needs linear values'):
    support.make('td_lambda', env, **parts)


def test_a_step_rule_of_one_over_n_gives_the_mean_reward():
  env, rule = (
    support.Loop(length=1, terminates=True),
    own_step_rule.OneOverVisits,
  )
  agent = support.make('td', env, features=lambda x: x, step_rule=rule)
  for env.reward in 2, 4, 9:
    support.train(env, agent, num_episodes=1)
  assert agent.value(env.observation) == pytest.approx(5)
  with pytest.raises(errors.InputError, match='only where step_size is None'):
    support.make('td', env, {'step_size': 0.1}, step_rule=rule)


@pytest.mark.parametrize('runner', ['compiled', 'acme'])
def test_both_drivers_draw_from_the_acting_part(runner, tmp_path):
  class AlwaysNorth(acting.EpsilonGreedy):
    def behaviour(self, values, given):
      return np.float32([1, 0])

  preset = presets.Preset(td.QLearning, parts={'acting': AlwaysNorth})
  calm = environments.SteerableHallway(wind=0, switch_period=2)
  setup = experiments.Setup(
    'calm', 4, runner=runner, task=environments.Task(calm.mdp)
  )
  experiments.run(
    [experiments.Entry('north', preset=preset)], setup, tmp_path, seeds=[0]
  )
  assert experiments.load_curves(tmp_path)['score'].tolist() == [1, 1, 0, 0]


class Clock:
  """An encoder that counts the steps of an episode."""

  def init(self):
    return np.int32(0)

  def observe(self, state, action, timestep):
    return np.int32(0) if timestep.first() else state + 1

  def encode(self, state, observation):
    return np.eye(4)[state]


@pytest.mark.parametrize('name', ['td', 'q_learning'])
def test_features_with_a_state_see_each_step_and_are_saved(name, tmp_path):
  env = support.Loop(length=3, terminates=True)
  agent = support.make(name, env, {'step_size': 1}, features=Clock())
  support.step(env, agent, None, 301)
  agent.save_to(tmp_path / 'a.npz')
  again = type(agent).load(
    tmp_path / 'a.npz', acme.make_environment_spec(env), features=Clock()
  )
  # Two steps are left, however often that is asked.
  assert [
    x.value(env.observation) for x in (agent, agent, again)
  ] == pytest.approx([1.9] * 3)


@pytest.mark.slow
def test_a_driver_is_swept_stored_and_reported(tmp_path):
  name = 'examples.own_driver:PRESET'
  winners, runs = experiments.sweep(
    name, STEERABLE, tmp_path, seeds=[0], tuning_seeds=[1]
  )
  assert winners[name].settings == {'action': 0}
  assert runs['episodes'].item() == 200 and runs['overall'].item() > 0.8


def q_learning(spec, seed, discount, step_size=0.4):
  config = td.QLearningConfig(discount=discount, step_size=step_size)
  return td.QLearning(spec, config, seed=seed)


@pytest.mark.parametrize('changes', [{}, {'step_size': 0.1}, {'step_size': 50}])
def test_a_factory_gets_the_same_seed_task_and_settings_as_ours(
  changes, tmp_path
):
  ours, theirs = (
    experiments.run(
      [experiments.Entry(name, changes)], STEERABLE, tmp_path, seeds=[3]
    )
    for name in ('q_learning', 'tests.parts_test:q_learning')
  )
  columns = ['status', 'metric', 'final', 'overall']
  assert ours[columns].equals(theirs[columns])


def test_random_earns_the_uniform_policys_value(tmp_path):
  setup = experiments.Setup('random_walk', episodes=2_000)
  runs = experiments.run('random', setup, tmp_path, seeds=[0])
  assert runs['overall'].item() == pytest.approx(0.5, abs=0.04)


def test_a_parts_keywords_are_settings(tmp_path):
  def scaled(rehearsal, start, steps, gain=1.0, window=3):
    return gain * losses.one_step(rehearsal, start, steps)

  preset = presets.Preset(synthdyna.SynthDyna, parts={'meta_loss': scaled})
  config = preset.config_type(gain=0, meta_loss_window=4, window=2)
  own, parts = preset.configured(config)
  assert type(own) is synthdyna.SynthDynaConfig and own.window == 2
  assert dict(parts['meta_loss'].values) == {'gain': 0, 'window': 4}
  assert parts == preset.configured(config)[1]
  with pytest.raises(errors.InputError, match='gain must be a number'):
    preset.config_type(gain='high')


def test_a_mistyped_keyword_names_the_class_and_its_keywords():
  env = support.Loop()
  with pytest.raises(
    TypeError, match=r"^ReplayDynaQ .* 'search'.*search_control"
  ):
    support.make('replay_dyna_q', env, search=None)
  with pytest.raises(errors.InputError, match='Settings go in a TDConfig'):
    support.make('td', env, step_size=0.1)
  with pytest.raises(
    errors.InputError, match=r"^TDConfig .* 'step'.*step_size"
  ):
    support.make('td', env, {'step': 0.1})
  with pytest.raises(errors.InputError, match=r"^Setup .* 'step'.*steps"):
    experiments.Setup(step=3)
