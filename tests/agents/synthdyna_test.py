import jax
from jax import flatten_util
import jax.numpy as jnp
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import types
from acme_synthdyna.agents.synthdyna import losses
from acme_synthdyna.agents.synthdyna import networks
from acme_synthdyna.planning import loop
from acme_synthdyna.runtime import streams
from tests import support


def trained_loss(name, settings, **parts):
  """A trained agent's generator, and its meta-loss on one fixed batch."""
  env = environments.WindyHallway(seed=0)
  learner = support.train(
    env, support.make(name, env, settings, **parts), num_episodes=200
  ).learner
  algorithm, state = learner.algorithm, jax.device_put(learner.save())
  noise = loop.draw_noise(
    1, streams.Stream.TRAINING, 0, 1, algorithm.train_noise
  )
  noise = jax.tree_util.tree_map(lambda x: x[0], noise)
  return state.model.params, jax.jit(
    lambda params: algorithm.loss(params, state, noise)
  )


def assert_slope_matches(loss, params, mask, size):
  """Along the gradient's masked part, which must not be zero."""
  flat, unravel = flatten_util.ravel_pytree(params)
  gradient = flatten_util.ravel_pytree(jax.jit(jax.grad(loss))(params))[0]
  part = gradient * flatten_util.ravel_pytree(mask)[0]
  slope = jnp.linalg.norm(part)
  ahead, behind = (
    loss(unravel(flat + s * part / slope)) for s in (size, -size)
  )
  assert slope > 1e-5
  assert (ahead - behind) / (2 * size) == pytest.approx(float(slope), rel=0.02)


def test_meta_gradient_reaches_all_three_outputs():
  params, loss = trained_loss(
    'synthdyna', {'planning_step_size': 0.3, 'learning_rate': 3e-3}
  )
  for output in slice(15), slice(15, 16), slice(16, None):
    mask = jax.tree_util.tree_map(np.zeros_like, params)
    mask[max(mask)]['w'][:, output] = 1
    assert_slope_matches(loss, params, mask, 0.01)


def test_window_gradient_matches_finite_differences():
  # The loss holds its targets still, which finite differences cannot. Full
  # returns, less the window's cut-off tail, have no bootstrap to hold.
  def whole_episodes(rehearsal, start, steps):
    ends = jnp.arange(len(steps.reward)) == len(steps.reward) - 1
    return losses.window(
      rehearsal, start, steps._replace(discount=steps.discount * ~ends)
    )

  settings = {'trace_decay': 1, 'window': 12, 'batch_size': 4}
  params, loss = trained_loss(
    'contextual_synthdyna', settings, meta_loss=whole_episodes
  )
  for module in params:
    mask = jax.tree_util.tree_map(np.zeros_like, params)
    mask[module] = jax.tree_util.tree_map(np.ones_like, params[module])
    assert_slope_matches(loss, params, mask, 2e-3)


def test_window_returns_stop_at_a_time_limit():
  env = support.Loop(length=2)
  agent = support.make(
    'contextual_synthdyna', env, {'trace_decay': 1}, features=lambda x: x
  )
  steps = support.record(env, 4, features=lambda x: x)
  steps = jax.tree_util.tree_map(lambda *x: jnp.array(x), *steps)
  start = networks.Moment(jnp.array([2.0]), None, None)
  rehearsal = losses.Rehearsal(
    lambda m, _: m.weights, lambda *_: start, agent.config, 1.0
  )
  # Each episode's returns are 1 + 0.9 * 2.8 and 1 + 0.9 * 2, against 2.
  assert losses.window(rehearsal, start, steps) == pytest.approx(
    (1.52**2 + 0.8**2) / 2
  )


def test_the_future_changes_nothing_before_it():
  steps = support.record(environments.WindyHallway(seed=0), 400)
  altered = steps[:230] + [
    t._replace(reward=50 - t.reward) for t in steps[230:]
  ]

  def errors(transitions):
    log = support.Rows()
    agent = support.make(
      'contextual_synthdyna', environments.WindyHallway(), logger=log
    )
    for transition in transitions:  # All in one block.
      agent.learner.add(transition)
    agent.close()
    return log.column('return_error')

  first, second = errors(steps), errors(altered)
  assert (first[:46] == second[:46]).all() and first[46] != second[46]


def test_a_generators_action_picks_the_value_that_planning_moves():
  def generator(config):
    def generate(noise, moment):
      one, action = jnp.ones(1), jnp.ones(1, int)
      return types.Transition(
        jnp.ones((1, 1)), one, 0 * one, jnp.ones((1, 1)), action
      )

    return generate

  env = support.Loop(length=1, terminates=True)
  settings = {'step_size': 0, 'planning_step_size': 0.5, 'planning_steps': 1}
  agent = support.make(
    'synthdyna_q', env, settings, features=lambda x: x, generator=generator
  )
  support.train(env, agent, num_episodes=2)
  assert agent.action_values(env.observation).tolist() == [0, 0.75]
