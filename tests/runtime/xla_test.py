"""Fusing changes no result, and passes over what XLA would abort on."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import experiments
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.drivers import compiled
from acme_synthdyna.runtime import products
from acme_synthdyna.runtime import xla
from tests import support

VALUES = np.array([3, 1, 2], np.float32)


def repeat(step, carry, *inputs):
  def loop(carry, count, *inputs):
    return jax.lax.fori_loop(0, count, lambda _, x: step(x, *inputs), carry)

  return xla.jit(lambda *args: xla.fused(loop, *args))(carry, 2, *inputs)


@pytest.mark.parametrize(
  ('step', 'expected'),
  [
    (lambda x: 2 * x, [12, 4, 8]),
    (jnp.sort, [1, 2, 3]),
    (lambda x: x.at[jnp.array([0, 0, 1])].add(x), [17, 5, 2]),
    (lambda x: jnp.linalg.solve(jnp.diag(x), x), [1, 1, 1]),
    (lambda x: (jnp.diag(x) @ jnp.diag(x)).sum(0), [81, 1, 16]),
    (lambda x: jax.lax.top_k(x, 3)[0], [3, 2, 1]),
    (lambda x: jax.pure_callback(np.negative, x, x), [3, 1, 2]),
  ],
)
def test_any_operation_gives_its_result(step, expected):
  np.testing.assert_allclose(repeat(step, VALUES), expected)


@pytest.mark.parametrize('spare', [np.ones(2), np.ones(0)])
def test_arguments_may_be_unread_or_empty(spare):
  def step(carry, unread):
    return carry[0] + 1, carry[1]

  values, kept = repeat(step, (VALUES, spare), spare)
  assert values.tolist() == [5, 3, 4] and kept.tolist() == spare.tolist()


def test_a_carry_may_hold_a_typed_key():
  key = jax.random.key(0)
  twice = jax.random.fold_in(jax.random.fold_in(key, 1), 1)
  assert repeat(lambda key: jax.random.fold_in(key, 1), key) == twice


@pytest.mark.skipif(not xla._is_cpu_since(0, 10), reason='JAX cannot fuse here')
@pytest.mark.parametrize(
  'name', ['td', 'replay_dyna_q', 'gradient_dyna', 'synthdyna']
)
def test_a_learners_whole_call_is_one_kernel(name):
  learner = support.make(name, environments.WindyHallway()).learner
  request = np.zeros(16 + 4 * learner._layout.width, np.float32)
  text = (
    learner._compiled.advance.lower(learner._carry, request).compile().as_text()
  )
  entry = text[text.index('\nENTRY') :]
  assert 'xla_cpu_small_call="true"' in entry and ' while(' not in entry


def learned():
  env = environments.SteerableHallway()
  agent = support.make(
    'gradient_dyna_control', env, {'epsilon': 1, 'model': 'mlp'}
  )
  return support.weights(support.train(env, agent, num_episodes=40))


@pytest.mark.slow
def test_the_switch_turns_every_trick_off_and_changes_no_result(monkeypatch):
  monkeypatch.setenv('SYNTHDYNA_PLAIN', '1')
  status, output, problems = support.launch(module='tests.runtime.xla_test')
  assert status == 0, problems
  assert np.abs(learned()).max() > 0.01
  np.testing.assert_allclose(json.loads(output), learned(), atol=1e-4)


if __name__ == '__main__':
  assert xla.prompt_device() is None
  program = xla.jit(
    lambda x: xla.fused(lambda y: products.mix(y, jnp.eye(3)), x)
  )
  text = program.lower(VALUES).as_text()
  assert 'small_call' not in text and 'dot_general' in text
  print(learned().tolist())


@pytest.mark.parametrize('name', ['gradient_dyna_mlp', 'gradient_dyna_control'])
def test_a_second_call_needs_no_second_compile(name):
  setup = experiments.Setup('random_mdp')
  driver = compiled.CompiledDriver(
    comparisons.make_runs(setup, experiments.Entry(name), {}, [0])
  )
  inputs = driver._carry, driver._inputs, driver._tables, 1
  before, after = (
    [(x.dtype, x.weak_type) for x in jax.tree_util.tree_leaves(carry)]
    for carry in (driver._carry, jax.eval_shape(driver._advance, *inputs)[0])
  )
  assert before == after
