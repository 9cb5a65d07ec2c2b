import numpy as np

from acme_synthdyna import types
from acme_synthdyna.planning import exploration

GREEDY = np.float32([0, 0, 1])


def after(rewards, action=0):
  state = exploration.first()
  for reward in rewards:
    one = types.Transition(GREEDY, reward, 1.0, GREEDY, action)
    state = exploration.follow(state, one, 20)
  return exploration.mixed(state, GREEDY, 20)


def test_it_starts_uniform_and_then_holds_its_action():
  np.testing.assert_allclose(after([]), [1 / 3] * 3, atol=1e-6)
  np.testing.assert_allclose(
    after([-1] * 3), [10 / 12, 1 / 12, 1 / 12], atol=1e-6
  )


def test_it_lasts_for_as_long_as_nothing_happens():
  np.testing.assert_allclose(
    after([-1] * 40), [28 / 30, 1 / 30, 1 / 30], atol=1e-6
  )


def test_it_ends_on_time_where_rewards_vary():
  assert after([0, 1] * 10)[2] < 1 == after([0, 1] * 11)[2]
