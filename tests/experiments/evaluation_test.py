"""Worlds written in JAX, and greedy evaluations on every driver."""

import dataclasses

from dm_env import specs
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from acme_synthdyna import components
from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna import features
from acme_synthdyna.agents import presets
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.drivers import driving
from tests import support


def _reset(key):
  return 0, {'time': jnp.int32(0)}


def _step(key, time, action):
  """Action 1 pays 1 or 3, and the third step meets a time limit."""
  reward = action * (1 + 2 * jax.random.bernoulli(key))
  return time + 1, {'time': time + 1}, reward, False, time == 2


WORLD = environments.JaxWorld(
  _reset, _step, 2, {'time': specs.DiscreteArray(4)}
)
SETUP = experiments.Setup(
  'three', steps=600, eval_every=250, task=environments.Task(WORLD)
)
EXPLORER = experiments.Entry('q_learning', {'epsilon': 1.0, 'step_size': 0.1})


def test_a_time_limit_bootstraps_from_the_last_observation():
  env = environments.FromJax(WORLD)
  last = support.step(env, components.Acts(lambda _: 1), None, 3)
  assert (last.last(), last.discount, last.observation) == (
    True,
    1,
    {'time': 3},
  )
  # The last state is never left, so it keeps its first value of 10.
  settings = {'discount': 0.5, 'step_size': 0.02, 'epsilon': 1.0}
  agent = support.make('q_learning', env, settings, initial_weights=10)
  support.train(env, agent, num_steps=3_000)
  assert agent.action_values({'time': 2}) == pytest.approx([5, 7], abs=0.3)


def test_both_drivers_evaluate_greedily_and_leave_training_alone(tmp_path):
  def run(name, **changes):
    setup = dataclasses.replace(SETUP, **changes)
    experiments.run([EXPLORER], setup, tmp_path / name, seeds=[0])
    return experiments.load_curves(tmp_path / name)['score'].tolist()

  assert (
    run('compiled')
    == run('acme', runner='acme')
    == run('plain', eval_every=None)
  )
  compiled, in_acme = (
    experiments.load_evaluations(tmp_path / x) for x in ('compiled', 'acme')
  )
  assert compiled['steps'].tolist() == in_acme['steps'].tolist() == [250, 500]
  np.testing.assert_allclose(
    compiled['evaluation'], in_acme['evaluation'], 1e-6
  )
  row = pd.read_csv(tmp_path / 'compiled' / 'summary.csv').iloc[0]
  assert row['evaluation'] == compiled['evaluation'].iloc[-1]
  assert row['overall'] == pytest.approx(3, abs=0.4)
  assert row['evaluation'] == pytest.approx(6, abs=1.2)


@pytest.mark.parametrize('runner', ['compiled', 'acme'])
def test_an_evaluation_is_in_the_regime_of_training(runner, tmp_path):
  calm = environments.SteerableHallway(wind=0, switch_period=400)
  task = environments.Task(calm.mdp, discount=0.9)
  setup = experiments.Setup(
    'calm', 790, runner=runner, task=task, eval_every=1_950
  )
  entry = experiments.Entry('q_learning', {'epsilon': 1.0, 'step_size': 1.0})
  experiments.run([entry], setup, tmp_path, seeds=[0])
  assert experiments.load_evaluations(tmp_path)['evaluation'].tolist() == [1, 1]


@pytest.mark.parametrize('runner', ['compiled', 'acme'])
def test_a_stopped_run_keeps_its_evaluations(runner, tmp_path):
  setup = dataclasses.replace(
    SETUP, runner=runner, steps=3_000, episode_limit=2
  )
  runs = comparisons.make_runs(setup, EXPLORER, EXPLORER.settings, [0])
  assert (
    driving.drive(runs, tmp_path / 'a.npz', lambda news: news[0].share < 0.3)
    is None
  )
  (resumed,), (whole,) = (
    driving.drive(runs, tmp_path / 'a.npz'),
    driving.drive(runs),
  )
  assert resumed.score.tolist() == whole.score.tolist()
  assert (
    resumed.evaluations[:, ::2].tolist() == whole.evaluations[:, ::2].tolist()
  )
  assert len(whole.evaluations) == 12


def test_a_factory_is_evaluated_by_its_greedy_actor_or_else_as_it_acts(
  tmp_path,
):
  def idle(spec):
    return components.Acts(lambda _: 0)

  def modest(spec):
    actor = idle(spec)
    actor.evaluation_actor = lambda: components.Acts(lambda _: 1)
    return actor

  entries = [
    experiments.Entry(x.__name__, preset=presets.Preset(x, driver='actor'))
    for x in (idle, modest)
  ]
  setup = experiments.Setup(
    'loop', steps=30, eval_every=10, task=environments.Task(WORLD)
  )
  runs = [
    driving.drive(comparisons.make_runs(setup, x, {}, [0]))[0] for x in entries
  ]
  assert not runs[0].evaluations[:, 2].any() and not runs[1].score.any()
  assert runs[1].evaluations[:, 2] == pytest.approx([6] * 3, abs=1.5)


def test_default_features_are_the_same_under_jit():
  spec = {
    'b': specs.Array((2, 2), np.uint8),
    'a': (specs.BoundedArray((), int, -1, 1),),
  }
  seen = {'b': np.uint8([[1, 2], [3, 4]]), 'a': (1,)}
  for part, shown in (spec, seen), (spec['b'], seen['b']):
    traced = jax.jit(features.Inputs.of(part).encode)(shown)
    assert traced.tolist() == features.from_spec(part)(shown).tolist()


def test_a_malformed_world_is_refused():
  world = environments.JaxWorld(_reset, lambda *args: _step(*args)[:4], 2)
  with pytest.raises(errors.InputError, match='terminated, truncated'):
    environments.FromJax(world)


def test_gymnax_ends_its_episodes_as_gymnasium_does():
  pytest.importorskip('gymnax')
  idle = components.Acts(lambda _: 1)
  car = environments.load_task('gymnax:MountainCar-v0').make_environment(0)
  before = support.step(car, idle, None, 199)
  last = support.step(car, idle, before, 1)
  assert (before.last(), last.last(), last.discount) == (False, True, 1)
  assert last.observation[0] == pytest.approx(
    before.observation[0] + last.observation[1]
  )
  with pytest.raises(errors.InputError, match='no discrete action'):
    environments.load_task('gymnax:Pendulum-v1')
