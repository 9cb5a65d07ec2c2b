"""What needs Acme 0.4.0 or its development branch; skipped elsewhere."""

import importlib.util
import inspect
import os

import acme
import numpy as np
import psutil
import pytest

from acme_synthdyna import components
from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna.agents import acme_dqn
from acme_synthdyna.agents import presets
from tests import support
from tests.launchers import interruption_test

needs_observers = pytest.mark.skipif(
  'observers' not in inspect.signature(acme.EnvironmentLoop).parameters,
  reason='needs Acme 0.4.0 or later',
)
needs_dqn = pytest.mark.skipif(
  not acme_dqn.is_installed(), reason='needs the released full environment'
)
needs_run_experiment = pytest.mark.skipif(
  not (
    importlib.util.find_spec('reverb')
    and importlib.util.find_spec('acme.jax.experiments')
  ),
  reason="needs Acme's development branch",
)


@needs_observers
def test_the_observer_matches_the_agents_own_log():
  env, ours, loops = (
    environments.WindyHallway(switch_period=9),
    support.Rows(),
    support.Rows(),
  )
  with support.make('td', env, logger=ours, true_value=env.true_value) as agent:
    observer = components.ValueErrorObserver(agent.value, type(env).true_value)
    acme.EnvironmentLoop(env, agent, logger=loops, observers=[observer]).run(
      num_episodes=30
    )
  np.testing.assert_allclose(
    loops.column('value_error'), ours.column('value_error'), rtol=1e-5
  )


@needs_dqn
def test_acmes_dqn_learns(tmp_path):
  # These settings hang a DQN that trains before its first episodes are flushed.
  settings = {'min_replay_size': 100, 'max_replay_size': 120, 'n_step': 1}
  dqn = experiments.Entry('acme_dqn', settings)
  experiments.run(
    [dqn],
    experiments.Setup('steerable_hallway', episodes=280),
    tmp_path,
    seeds=[0],
  )
  # A random policy returns 0.17.
  assert experiments.load_curves(tmp_path)['score'][-100:].mean() > 0.5


@needs_dqn
def test_a_hung_dqn_is_stopped(tmp_path):
  dqn = experiments.Entry('acme_dqn', {'stall_seconds': 3})
  with pytest.raises(errors.StalledError, match='was stopped'):
    experiments.run(
      [dqn], experiments.Setup('tests.support:hanging'), tmp_path, seeds=[0]
    )


@needs_dqn
@pytest.mark.parametrize('ending', ['kill', 'terminate'])
def test_dqn_has_its_own_network_and_ends_with_its_parent(ending, tmp_path):
  env = f'--env={interruption_test.HERE}:holding_the_lock'
  flags = '--agent=acme_dqn', env, '--seeds=1', '--output_dir=out'
  process = support.start('run', *flags, cwd=tmp_path)
  try:
    support.wait_until(lambda: list(tmp_path.glob('*.stuck')), process)
    (child,) = psutil.Process(process.pid).children()
    theirs = f'/proc/{child.pid}'
    assert os.readlink(f'{theirs}/ns/net') != os.readlink('/proc/self/ns/net')
    getattr(process, ending)()
    interruption_test.assert_all_end([child])
    assert 'Starting a child process' in process.communicate(timeout=20)[1]
  finally:
    process.kill()


def run_experiment(builder, make_env, steps, **options):
  from acme.jax import experiments as acme_experiments

  logs = {}
  acme_experiments.run_experiment(
    acme_experiments.ExperimentConfig(
      builder=builder,
      network_factory=lambda spec: None,
      environment_factory=make_env,
      logger_factory=lambda label, *_: logs.setdefault(label, support.Rows()),
      max_num_actor_steps=steps,
      seed=0,
      **{'checkpointing': None} | options.pop('config', {}),
    ),
    **options,
  )
  builder.learner.flush()
  return logs


@needs_run_experiment
@pytest.mark.parametrize(
  'name', ['td_lambda', 'gradient_dyna', 'contextual_synthdyna']
)
def test_the_builder_keeps_the_order_of_steps(name):
  from acme_synthdyna.components import builder as builder_lib

  agent = presets.load(name).agent
  builder = builder_lib.Builder(agent, agent.config_type(discount=0.9))
  logs = run_experiment(
    builder,
    lambda seed: environments.WindyHallway(seed=seed),
    1_000,
    num_eval_episodes=0,
  )
  acted, learned = (
    logs[x].column('episode_return') for x in ('actor', 'learner')
  )
  assert len(learned) >= 199 and (learned == acted[: len(learned)]).all()
  assert builder.value(np.eye(15)[12]) > 0.1


@needs_run_experiment
@pytest.mark.parametrize('name', support.CONTROLLERS)
def test_the_builder_trains_and_evaluates_control(name, tmp_path):
  from acme.jax import experiments as acme_experiments

  from acme_synthdyna.components import builder as builder_lib

  logs = run_experiment(
    builder_lib.Builder(presets.load(name).agent),
    lambda seed: environments.SteerableHallway(seed=seed, regimes=[{0: 1}]),
    2_400,
    eval_every=600,
    num_eval_episodes=40,
    config={
      'checkpointing': acme_experiments.CheckpointingConfig(
        directory=str(tmp_path)
      )
    },
  )
  assert logs['evaluator'].column('episode_return')[-40:].mean() > 0.6


@needs_run_experiment
def test_the_run_experiment_example():
  from examples import run_experiment as example

  errors = [row['value_error'] for row in example.main()]
  assert np.mean(errors[-50:]) < np.mean(errors[:10]) / 3
