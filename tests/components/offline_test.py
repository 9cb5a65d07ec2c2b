"""Learning from logs, and planning further."""

from acme import types
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna.environments import exact
from acme_synthdyna.environments.catalogue import random_tasks
from tests import support


def logged(env, count, chances):
  """A walk by the policy whose rows are `chances`, as Acme's transitions."""
  random, timestep = np.random.default_rng(0), env.reset()
  for _ in range(count):
    before = env.reset() if timestep.last() else timestep
    row = before.observation @ chances
    action = int(row.cumsum().searchsorted(random.uniform()))
    timestep = env.step(action)
    yield types.Transition(
      before.observation,
      action,
      timestep.reward,
      timestep.discount,
      timestep.observation,
      {'log_prob': np.log(row[action])},
    )


def batch(steps):
  columns = [np.array(x) for x in list(zip(*steps, strict=True))[:5]]
  chances = np.exp([x.extras['log_prob'] for x in steps])
  return types.Transition(*columns, {'probability': chances})


@pytest.mark.parametrize('name', ['td', 'replay_dyna', 'gradient_dyna'])
def test_off_policy_values_from_a_log(name):
  task = random_tasks.layered(
    3, num_regimes=1, dense_rewards=True, off_policy=True
  )
  env = environments.FiniteEnvironment(task.mdp)
  chances = np.random.default_rng(1).dirichlet([8, 8], 20)
  agent = support.make(name, env, target_policy=task.target_policy)
  agent.learn_from(logged(env, 20_000, chances))
  truth = exact.values(task.mdp, 0.9, task.tables.target)[0]
  error = np.sqrt(np.mean((agent.values(np.eye(20)) - truth) ** 2))
  # A model averages over the actions, where sampled ratios add noise.
  assert error < 0.1 * (truth.std() if 'gradient' in name else np.ptp(truth))


def test_a_log_in_batches_teaches_what_acting_does():
  def make():
    env = environments.WindyHallway(seed=0)
    return env, support.make('td_lambda', env, {'step_size': 0.2})

  env, actor = make()
  steps = list(logged(env, 300, np.full((15, env.action_spec().num_values), 1)))
  for index, one in enumerate(steps):
    if index % 5 == 0:
      actor.observe_first(env.reset()._replace(observation=one.observation))
    kind = 2 if one.discount == 0 else 1
    timestep = type(env.reset())(kind, one.reward, one.discount, one[4])
    actor.observe(one.action, timestep)
  actor.update()
  _, reader = make()
  learner = reader.offline_learner([batch(steps[:103]), batch(steps[103:])])
  learner.step()
  learner.run()
  assert abs(support.weights(actor)).max() > 0.1
  np.testing.assert_allclose(
    support.weights(reader), support.weights(actor), 1e-5
  )


@pytest.mark.parametrize(
  ('name', 'settings'),
  [
    ('replay_dyna_q', {}),
    ('replay_dyna_q', {'step_size': 0.5}),
    ('gradient_dyna_control', {'warm_up': 0}),
  ],
)
@pytest.mark.slow
def test_planning_further_reaches_the_best_values(name, settings):
  task = environments.load_task('dyna_maze')
  env = environments.FiniteEnvironment(task.mdp)
  agent = support.make(name, env, settings | {'planning_steps': 1})
  steps = list(logged(env, 6_000, np.full((46, 4), 0.25)))
  # The goal comes last, so that nothing has been planned from it yet.
  agent.learn_from(sorted(steps, key=lambda x: x.reward))
  start = env.reset().observation
  assert agent.value(start) < 0.01
  agent.plan(100_000)
  assert agent.value(start) == pytest.approx(0.9**13, rel=0.05)


@pytest.mark.parametrize(
  ('change', 'message'),
  [
    ({'extras': ()}, "each action's `probability`"),
    ({'extras': {'probability': 0}}, 'probability must be'),
    ({'reward': np.nan}, 'Transition 1 of the log: The reward'),
    ({'action': 7}, 'The action is 7'),
  ],
)
def test_a_bad_log_is_named(change, message):
  env = environments.SteerableHallway(seed=0)
  agent = support.make('td', env, target_policy=lambda _: [0.2, 0.8])
  first, second = logged(env, 2, np.full((30, 2), 0.5))
  with pytest.raises(errors.InputError, match=message):
    agent.learn_from([first, second._replace(**change)])
  with pytest.raises(errors.InputError, match='Only replay and Gradient'):
    agent.plan(1)
