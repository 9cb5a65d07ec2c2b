"""The builder's parts, joined by hand as `run_experiment` joins them."""

import contextlib

import acme
from acme.utils import counting
import haiku as hk
import jax
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna.agents import acme_dqn
from acme_synthdyna.agents import presets
from acme_synthdyna.runtime import loopback
from tests import support

reverb = pytest.importorskip('reverb')
KEY = jax.random.PRNGKey(0)


@pytest.fixture
def builder_lib():
  try:
    loopback.check()
  except errors.InputError:
    pytest.skip('Reverb needs a network with only loopback')
  if acme_dqn.is_installed():
    acme_dqn.patch_jax()
  from acme_synthdyna.components import builder

  return builder


def train(builder, env, steps, networks=None):
  """Returns the learner's log, after a step of it for each of the actor's."""
  spec, log = acme.make_environment_spec(env), support.Rows()
  policy = builder.make_policy(networks, spec)
  server = reverb.Server(builder.make_replay_tables(spec, policy))
  with contextlib.ExitStack() as stack:
    stack.callback(server.stop)
    client = server.localhost_client()
    learner = builder.make_learner(
      KEY,
      networks,
      builder.make_dataset_iterator(client),
      lambda _: log,
      spec,
      counter=counting.Counter(prefix='learner'),
    )
    actor = builder.make_actor(
      KEY, policy, spec, learner, builder.make_adder(client, spec, policy)
    )
    timestep = None
    for _ in range(steps):
      timestep = support.step(env, actor, timestep, 1)
      learner.step()
  learner.flush()
  return log


@pytest.mark.parametrize('name', ['td_lambda', 'synthdyna', 'replay_dyna_q'])
def test_it_learns_what_the_agent_learns(builder_lib, name):
  kind = presets.load(name).agent
  config = kind.config_type(discount=0.9, step_size=0.2)
  keywords = {'features': lambda x: x[::-1], 'initial_weights': 0.1}
  builder = builder_lib.Builder(kind, config, **keywords)
  with pytest.raises(errors.InputError, match='no learner'):
    builder.value(np.eye(15)[0])
  log = train(builder, environments.WindyHallway(), 300)

  env, own_log = environments.WindyHallway(), support.Rows()
  spec, seed = acme.make_environment_spec(env), builder_lib._seed(KEY)
  with kind(spec, config, seed=seed, logger=own_log, **keywords) as agent:
    support.step(env, agent, None, 300)
  values = [[x.value(cell) for cell in np.eye(15)] for x in (builder, agent)]
  np.testing.assert_allclose(*values, atol=1e-5)
  assert np.ptp(values) > 0.3
  for column in 'episode_return', 'learner_steps':
    assert log.column(column).tolist() == own_log.column(column).tolist()


def test_its_evaluation_actor_is_greedy(builder_lib):
  kind, env = presets.load('q_learning').agent, support.Loop()
  builder = builder_lib.Builder(
    kind, kind.config_type(epsilon=1), initial_weights=[0, 0, 0, 1]
  )
  train(builder, env, 0)
  spec = acme.make_environment_spec(env)
  for evaluation, expected in (True, {1}), (False, {0, 1}):
    policy = builder.make_policy(None, spec, evaluation)
    actor = builder.make_actor(KEY, policy, spec, builder.learner)
    assert {actor.select_action(env.observation) for _ in range(50)} == expected


def test_it_trains_the_factorys_network_and_serves_it(builder_lib):
  from acme.jax import variable_utils

  def network(observation):
    return hk.Linear(7, name='mine')(observation)

  kind = presets.load('q_learning').agent
  builder = builder_lib.Builder(kind, kind.config_type(network_step_size=0.01))
  env = support.Loop(length=1, terminates=True, reward=3.0)
  train(builder, env, 600, network)
  assert builder.value(env.observation) == pytest.approx(3, rel=0.15)
  client = variable_utils.VariableClient(builder.learner, 'policy')
  assert client.params.params['torso']['mine']['w'].shape == (1, 7)
