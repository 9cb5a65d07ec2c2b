import dataclasses

import acme
from acme.utils import counting
from acme.utils import loggers
import dm_env
from dm_env import specs
import numpy as np
import pytest

from acme_synthdyna import components
from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna.agents import td
from tests import support


class Always(acme.Actor):
  """Someone else's actor."""

  def __init__(self, action):
    self.action = action

  def select_action(self, observation):
    return self.action

  def observe_first(self, timestep):
    pass

  def observe(self, action, next_timestep):
    pass

  def update(self, wait=False):
    pass


class Continuous(support.Loop):
  def action_spec(self):
    return specs.BoundedArray((2,), float, -1, 1)


def test_every_episode_is_logged_and_counted():
  env, log, counter = (
    environments.WindyHallway(switch_period=1),
    support.Rows(),
    counting.Counter(),
  )
  with support.make(
    'td',
    env,
    {'step_size': 0},
    logger=log,
    counter=counter,
    true_value=env.true_value,
  ) as agent:
    acme.EnvironmentLoop(env, agent, counter, loggers.NoOpLogger()).run(
      num_episodes=333
    )
  assert log.closed
  assert log.column('learner_episodes').tolist() == list(range(1, 334))
  assert counter.get_counts() == {
    'episodes': 333,
    'steps': 1665,
    'learner_episodes': 333,
    'learner_steps': 1665,
  }
  # With zero weights, the error is the mean squared true value along the path.
  twin = environments.WindyHallway(switch_period=1)
  actor, timestep, squares = support.make('td', twin), None, []
  for _ in range(1665):
    if timestep is None or timestep.last():
      timestep = twin.reset()
    squares.append(twin.true_value(timestep.observation) ** 2)
    timestep = twin.step(actor.select_action(timestep.observation))
  np.testing.assert_allclose(
    log.column('value_error'), np.reshape(squares, (-1, 5)).mean(1)
  )


def test_return_error_by_hand():
  for terminates, returns in (True, [1.9, 1]), (False, [1 + 0.9 * 2.8, 2.8]):
    env, log = support.Loop(length=2, terminates=terminates), support.Rows()
    agent = support.make(
      'td', env, {'step_size': 0}, initial_weights=[1, 1], logger=log
    )
    support.train(env, agent, num_episodes=1).close()
    assert log.column('return_error') == pytest.approx(
      np.mean((np.array(returns) - 2) ** 2)
    )


def test_no_trace_or_transition_spans_an_abandoned_episode():
  env, log = environments.WindyHallway(), support.Rows()
  agent = support.make('td_lambda', env, {'trace_decay': 1}, logger=log)
  cell = np.eye(15)
  agent.observe_first(dm_env.restart(cell[0]))
  agent.observe(0, dm_env.transition(0.0, cell[1]))
  agent.observe_first(dm_env.restart(cell[2]))
  agent.observe(0, dm_env.termination(1.0, cell[3]))
  agent.update()
  assert np.flatnonzero(support.weights(agent)).tolist() == [2]
  assert log.column('episode_length').tolist() == [1, 1]


def test_reading_often_changes_nothing():
  def learned(reads):
    env = environments.WindyHallway()
    agent, timestep = (
      support.make('synthdyna', env, {'planning_step_size': 0.1}),
      None,
    )
    for count in reads:
      timestep = support.step(env, agent, timestep, count)
      agent.value(timestep.observation)
    return support.weights(agent)

  np.testing.assert_allclose(
    learned([1, 3, 9, 2, 585]), learned([600]), atol=1e-5
  )


def test_nothing_is_learned_without_update():
  env = support.Loop()
  agent = support.make('td', env)
  acme.EnvironmentLoop(
    env, agent, logger=loggers.NoOpLogger(), should_update=False
  ).run(num_episodes=3)
  assert agent.value(env.observation) == 0


@pytest.mark.parametrize('name', ['td', 'gradient_dyna'])
def test_learns_the_values_of_someone_elses_actor(name):
  env = environments.WindyHallway(wind=0, regimes=[{0: 1}])
  agent = support.make(name, env)
  support.train(
    env, components.Attached(Always(0), agent.make_adder()), num_episodes=600
  )
  assert agent.value(env.reset().observation) == pytest.approx(0.9**4, abs=0.01)


@pytest.mark.parametrize('name', ['td', 'replay_dyna', 'synthdyna'])
def test_continuous_actions_from_another_actor(name):
  env = Continuous()
  agent = support.make(name, env)
  support.train(
    env,
    components.Attached(Always(np.zeros(2)), agent.make_adder()),
    num_steps=2_000,
  )
  assert agent.value(env.observation) == pytest.approx(10, rel=0.05)
  with pytest.raises(errors.InputError, match='not discrete'):
    agent.select_action(env.observation)


@pytest.mark.parametrize('name', ['replay_dyna_q', 'gradient_dyna_control'])
def test_evaluation_leaves_training_unchanged(name):
  def returns(evaluate):
    env, log = environments.SteerableHallway(), support.Rows()
    agent = support.make(name, env, logger=log)
    evaluator = agent.evaluation_actor()
    for _ in range(8):
      support.train(env, agent, num_episodes=10)
      support.train(
        environments.SteerableHallway(seed=9), evaluator, num_episodes=evaluate
      )
    return support.weights(agent).tolist(), log.rows

  assert returns(3) == returns(0)


def test_epsilon_of_zero_and_the_evaluation_actor_are_greedy():
  env = support.Loop()

  def agent(epsilon):
    return support.make(
      'q_learning', env, {'epsilon': epsilon}, initial_weights=[0, 0, 0, 1]
    )

  def actions(actor):
    return {int(actor.select_action(env.observation)) for _ in range(200)}

  assert actions(agent(0)) == actions(agent(1).evaluation_actor()) == {1}
  assert actions(agent(1)) == {0, 1}


def test_divergence_is_never_silent():
  env, log = support.Loop(), support.Rows()
  agent = support.make('td', env, {'step_size': 100}, logger=log)
  with pytest.warns(errors.DivergenceWarning):
    assert support.train(env, agent, num_episodes=50).diverged
  assert len(log.rows) == 50 and log.rows[-1]['diverged']
  for read in (
    lambda: agent.value(env.observation),
    lambda: support.weights(agent),
  ):
    with pytest.raises(errors.DivergenceError, match='step sizes'):
      read()


@pytest.mark.parametrize(
  ('field', 'value', 'message'),
  [
    ('reward', np.nan, 'reward must be one number'),
    ('reward', np.inf, 'reward must be one number'),
    ('reward', None, 'reward must be one number'),
    ('discount', 2.0, 'discount must be one number from 0 to 1'),
    ('observation', np.array([np.nan]), 'NaN'),
    ('observation', np.array([-np.inf]), 'infinity'),
    ('observation', np.ones(2), r'shape \(2,\)'),
  ],
)
def test_a_bad_step_is_refused_and_the_log_is_kept(field, value, message):
  env, log = support.Loop(), support.Rows()
  with support.make('td', env, logger=log) as agent:
    support.step(env, agent, None, 12)
    with pytest.raises(errors.InputError, match=message):
      agent.observe(0, env.step(0)._replace(**{field: value}))
    assert 0 < agent.value(env.observation) < 10
  assert len(log.rows) == 2


@pytest.mark.parametrize(
  ('name', 'env', 'keywords', 'message'),
  [
    ('gradient_dyna', Continuous(), {}, 'action spec'),
    ('q_learning', Continuous(), {}, 'action spec'),
    (
      'q_learning',
      support.Loop(),
      {'policy': lambda _: [1, 0]},
      'takes no policy',
    ),
    (
      'td',
      support.Loop(),
      {'policy': lambda _: 1},
      'must return 2 probabilities',
    ),
    (
      'td',
      support.Loop(),
      {'policy': lambda _: [1, 0], 'target_policy': lambda _: [0.5, 0.5]},
      'behaviour policy never',
    ),
    (
      'td',
      support.Loop(),
      {'initial_weights': [1, 2, 3]},
      '1 or 2 finite numbers',
    ),
    ('td', support.Loop(), {'seed': 0.5}, 'seed must be'),
    (
      'replay_dyna',
      support.Loop(),
      {'features': lambda _: np.ones(10_000)},
      r'5\.6 GiB.*memory_capacity',
    ),
  ],
)
def test_refuses_by_name(name, env, keywords, message):
  with pytest.raises(errors.InputError, match=message):
    support.train(env, support.make(name, env, **keywords), num_episodes=1)


def test_refuses_another_agents_config():
  spec = acme.make_environment_spec(support.Loop())
  with pytest.raises(errors.InputError, match='takes a TDConfig'):
    td.TD(spec, td.QLearningConfig(), seed=0)


def test_an_empty_memory_plans_nothing():
  env = support.Loop(length=1, terminates=True)
  agent = support.make('stable_experience_dyna', env, {'step_size': 0.25})
  assert support.train(env, agent, num_episodes=1).value(env.observation) == 0.5


@pytest.mark.parametrize('name', ['replay_dyna', 'gradient_dyna'])
def test_every_setting_that_may_be_zero_can_be(name):
  env = support.Loop()
  defaults = dataclasses.asdict(support.make(name, env).config)
  zeros = {
    k: 0 for k in defaults if 'step' in k or k in ('discount', 'warm_up')
  }
  del zeros['return_steps']  # A return has a step at least.
  agent = support.make(name, env, zeros, initial_weights=3)
  assert support.train(env, agent, num_episodes=4).value(env.observation) == 6


def test_automatic_steps_in_control_stay_large_for_a_rare_action():
  env, random = support.Loop(), np.random.default_rng(0)
  agent = support.make('q_learning', env, features=lambda _: [2.0])

  def pay(action, reward):
    agent.observe_first(env.reset())
    agent.observe(action, dm_env.termination(reward, env.observation))
    agent.update()
    return agent.action_values(env.observation)[action]

  values = [pay(0, reward) for reward in 1 + random.normal(size=3_000)]
  assert np.abs(np.diff(values[-500:])).mean() < 0.03
  assert [pay(1, 5.0) for _ in range(30)][-1] > 4
