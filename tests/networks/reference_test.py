"""The networks' updates, beside plain NumPy."""

import numpy as np
import pytest

from acme_synthdyna import environments
from tests import support

DISCOUNT, DECAY, RATE = 0.9, 0.7, 0.01


def reference(steps, actions, decay, has_target):
  """The head after each update, over a torso with no parameters."""
  head = np.zeros((len(steps[0].features) + 1, 1 + actions))
  mix = np.vstack([np.ones(actions), 0.3 * (np.eye(actions) - 1 / actions)])
  target, trace, mean, square = head, head, head, head

  def features(x):
    return np.append(x / np.sqrt(1 + np.mean(x**2)), 1)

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
