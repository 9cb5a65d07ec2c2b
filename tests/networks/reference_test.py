"""The networks' updates, beside plain NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna.planning import algorithm
from tests import support

DISCOUNT, DECAY, RATE = 0.9, 0.7, 0.01


def reference(steps, actions, decay, has_target):
  """The head after each update, over a torso with no parameters."""
  head = np.zeros((len(steps[0].features) + 1, 1 + actions))
  mix = np.vstack([np.ones(actions), 0.3 * (np.eye(actions) - 1 / actions)])
  target, trace, mean, square = head, head, head, head

  def features(x):
    return np.append(x / np.sqrt(1 + np.mean(x**2)), np.float64(1))

  def expand(y):  # Every reward is -1, 0 or 1, so the unit is 1.
    return y + 2.5 * y * abs(y)

  for count, one in enumerate(steps, 1):
    action, discount = one.action % actions, DISCOUNT * one.discount
    outputs = features(one.features) @ head @ mix
    later = features(one.next_features) @ (target if has_target else head) @ mix
    error = (
      one.reward + discount * expand(later.max()) - expand(outputs[action])
    )
    error /= 1 + 5 * abs(outputs[action])
    runs_on = not one.first and outputs[action] == outputs.max()
    trace = one.ratio * (
      runs_on * trace + np.outer(features(one.features), mix[:, action])
    )
    mean = 0.9 * mean + 0.1 * error * trace
    square = 0.999 * square + 0.001 * (error * trace) ** 2
    adam = (
      mean / (1 - 0.9**count) / (np.sqrt(square / (1 - 0.999**count)) + 1e-8)
    )
    head = head + RATE * (adam - has_target * 0.05 * head)
    target, trace = target + 0.06 * (head - target), discount * decay * trace
  return head


@pytest.mark.parametrize(
  ('name', 'settings'),
  [
    ('td', {'network_trace_decay': DECAY}),
    ('q_learning', {'network_trace_decay': DECAY}),
    ('replay_dyna_q', {'planning_steps': 0}),
  ],
)
def test_the_head_follows_the_reference(name, settings):
  env = environments.SteerableHallway(seed=1)
  steps = support.record(env, 150, target_policy=lambda _: [0.3, 0.7])
  agent = support.make(
    name,
    env,
    settings | {'standardize': False, 'network_step_size': RATE},
    network=lambda x: x,
  )
  for one in steps:
    agent.learner.add(one)
  head = agent.get_variables(['model'])[0].params['head']
  is_replay = 'replay' in name
  expected = reference(
    steps, 1 if name == 'td' else 2, DECAY * (not is_replay), is_replay
  )
  assert abs(expected).max() > 0.05
  np.testing.assert_allclose(
    np.vstack([head['w'], head['b']]), expected, atol=2e-4
  )


@pytest.mark.slow
def test_the_loss_over_learned_features_follows_the_reference():
  env, window, draws = environments.SteerableHallway(seed=1), 12, [0.1, 0.8]
  steps = support.record(env, 200)
  settings = {
    'standardize': False,
    'planning_steps': 0,
    'window': window,
    'batch_size': len(draws),
    'network_step_size': RATE,
  }
  agent = support.make('synthdyna_q', env, settings, network=lambda x: x)
  for one in steps:
    agent.learner.add(one)
  state = agent.learner.save()
  network = state.model.network

  def table(params, x):
    """[A, 1 + size] base values and features."""
    hidden = x / np.sqrt(1 + np.mean(x**2))

    def duelling(layer, gain):
      shared, *own = np.tensordot(hidden, layer['w'], 1) + layer['b']
      return shared + gain * (own - np.mean(own, 0))

    base = duelling(params['head'], 0.3)
    features = np.tanh(duelling(params['features'], 1))
    return np.column_stack([base + 2.5 * base * abs(base), features])

  # The memory has a row for each observation, and no step leads to a first.
  leaving = []
  for one in steps:
    leaving += [one] + [None] * bool(one.last)
  held = len(leaving) + (leaving[-1] is not None)

  def loss(draw):
    start = held - 2 - int(draw**1.7 * (held - 1))
    start += leaving[start] is None
    fast, scored = state.memory.fast[start], []
    for row, one in enumerate(leaving[start : start + window], start):
      if one is None:
        scored.append(None)
        continue
      now = table(network.params, one.features)[one.action]
      then = table(network.target, one.next_features)
      then = then[np.argmax(then @ [1, *state.memory.fast[row]])]
      value, later = now @ [1, *fast], then @ [1, *fast]
      scored.append((value, one.reward, DISCOUNT * one.discount, later))
      step = 0.2 / max(1, 0.2 * now[1:] @ now[1:])
      error = one.reward + DISCOUNT * one.discount * later - value
      fast = fast + step * error * now[1:]
    total, following = 0, None
    for entry in reversed(scored):
      if entry is None:
        following = None
        continue
      value, reward, discount, later = entry
      if following is not None:
        later = 0.3 * later + 0.7 * following
      following = reward + discount * later
      total += (following - value) ** 2
    return total / window

  found = agent.learner.algorithm.loss(
    (network.params, state.model.generator.params),
    jax.tree_util.tree_map(jnp.asarray, state),
    algorithm.Noise(jnp.array(draws), None),
  )
  assert abs(state.weights.fast).max() > 0.01
  assert found == pytest.approx(np.mean([loss(x) for x in draws]), rel=1e-3)
