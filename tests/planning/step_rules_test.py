"""The parts of the self-tuning step, against values worked out by hand."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from acme_synthdyna import types
from acme_synthdyna.planning import mixture
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.planning import settling
from tests import support


def step(features=(1.0,), later=None, **fields):
  features = jnp.array(features)
  later = features if later is None else jnp.array(later)
  return types.Transition(features, 0.0, 1.0, later)._replace(**fields)


def test_the_judge_scores_each_prediction_against_its_whole_return():
  rewards, discount = np.array([1.0, 0, 2]), 0.5
  values = np.array(
    [[0.0, 1, 1, 0], [2, 0, 3, 0]]
  )  # Two learners' predictions.
  returns = np.array([1.5, 1, 2])
  # With so large a noise, it stays put and the shares show the plain losses.
  state = mixture.first(2)._replace(
    noise=jnp.float32(100), steps=jnp.float32(1e6)
  )
  for t in range(3):
    errors = rewards[t] + discount * values[:, t + 1] - values[:, t]
    state, _ = mixture.judge(state, jnp.float32(errors), step(), discount)
  losses = ((values[:, :3] - returns) ** 2).sum(1)
  assert losses.tolist() == [3.25, 2.25]
  odds = np.log(state.shares[1] / state.shares[0])
  assert odds == pytest.approx((losses[0] - losses[1]) / 200, rel=0.01)


def test_a_lost_learner_starts_again_from_the_mix():
  state, pulls = mixture.judge(
    mixture.first(3), jnp.array([1.0, 1, jnp.nan]), step(), 0.9
  )
  mix, offsets = mixture.blend(
    jnp.array([1.0, 3, jnp.nan]), state.shares, pulls
  )
  assert mix == pytest.approx(2)
  np.testing.assert_allclose(offsets, [-1, 1, 0], atol=1e-3)


def test_a_scale_barely_moves_for_one_odd_reading_and_then_forgets_it():
  size = scale_lib.Size(jnp.float32(2), jnp.float32(1e6)).follow(1e9)
  assert size.value == 3
  assert size.follow(0.0).value == 3
  for _ in range(406):  # 0.999 ** 406 is just under 2 / 3.
    size = size.follow(2.0)
  assert size.value == 2


def test_steps_close_the_same_share_in_each_column_and_are_bounded():
  usual = step([1.0, 1_000])
  scale = scale_lib.follow(scale_lib.first(jnp.zeros(2), 2), usual)
  np.testing.assert_allclose(scale.steps(0.5, usual) * usual.features**2, 0.25)
  odd, weighty = step([1e4, 0]), usual._replace(ratio=50.0)
  assert scale.steps(0.5, odd) @ odd.features**2 == pytest.approx(0.5)
  assert 50 * scale.steps(0.5, weighty) @ usual.features**2 == pytest.approx(1)


def test_swifts_rule_by_hand():
  env = support.Loop(length=1, terminates=True)
  settings = {'first_step': 0.25, 'largest_step': 0.9, 'meta_step': 1}
  agent = support.make('swift_td', env, settings, features=lambda x: x)
  # The errors are 1 and 3/4, and the slope is 1/4 after the first.
  third = 0.25 * np.exp(1 / 0.25 * 0.75 * 0.25)
  support.train(env, agent, num_episodes=3)
  assert agent.value(env.observation) == pytest.approx(
    1 - 0.75**2 * (1 - third)
  )


def settle(latest, rewards):
  """The weights shown, for one state whose latest values are given."""

  def follow(state, inputs):
    before, after, reward = inputs
    real = step(reward=reward, discount=0.0, first=True)
    return settling.follow(
      state, before, after, real, 0.9, lambda w, real, _: real.reward - w
    )

  latest, rewards = jnp.float32(latest), jnp.float32(rewards)
  inputs = jnp.append(0.0, latest[:-1]), latest, rewards
  return jax.lax.scan(follow, settling.first(jnp.float32(0)), inputs)[1]


def test_noisy_weights_are_averaged_until_the_task_changes():
  noise, rewards = np.random.default_rng(0).normal(size=(2, 6_000))
  changed = np.arange(6_000) >= 5_000
  latest = 0.3 * noise + 5 * changed
  shown = settle(latest, rewards + 5 * changed)
  np.testing.assert_array_equal(shown[:2_000], np.float32(latest[:2_000]))
  # Rates of 2 / (t + 2) weight step t by t + 1.
  t = np.arange(5_000)
  mean = np.average(latest[:5_000], weights=t + 1)
  assert shown[4_999] == pytest.approx(mean, abs=1e-3)
  np.testing.assert_array_equal(shown[5_030:], np.float32(latest[5_030:]))
