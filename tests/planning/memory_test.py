import jax
import jax.numpy as jnp
import numpy as np
import pytest

from acme_synthdyna import types
from acme_synthdyna.planning import memory as memory_lib
from acme_synthdyna.planning import value_updates
from acme_synthdyna.runtime import streams


def test_keeps_the_latest_wanted_records_in_order():
  memory = memory_lib.Memory(np.int32(0), capacity=3)
  state = memory.init()
  assert memory.sample(state, jnp.float32(0.9)) == 0
  for number in range(1, 9):
    state = memory.add(state, number, keep=number not in (6, 8))
  assert memory.read(state, jnp.arange(3)).tolist() == [4, 5, 7]


def test_a_reservoir_is_uniform_over_history():
  memory = memory_lib.Memory(np.int32(0), capacity=1_000)
  state, _ = jax.lax.scan(
    lambda state, pair: (memory.add_to_reservoir(state, *pair), None),
    memory.init(),
    (jnp.arange(10_000), streams.uniform(0, 0, 0, 10_000, 1)[:, 0]),
  )
  held = memory.read(state, jnp.arange(1_000))
  np.testing.assert_allclose(np.bincount(held // 2_500), 250, atol=50)


@pytest.mark.parametrize('wrap', [lambda f: f, jax.jit])
def test_updates_by_hand(wrap):
  step = types.Transition(
    jnp.array([1.0, 2]), 1.0, 1.0, jnp.array([0.0, 2]), 1, 2.0
  )
  weights = jnp.array([1.0, 1])
  # The error is 1 + 0.5 * 2 - 3, and the ratio doubles it.
  np.testing.assert_allclose(
    wrap(value_updates.td)(weights, step, 0.5, 0.1), [0.8, 0.6], rtol=1e-6
  )
  # The bound is 1 / (|phi| |discount phi' - phi|) = 1 / sqrt(10).
  np.testing.assert_allclose(
    wrap(value_updates.bounded_td)(weights, step, 0.5, 9.0),
    1 - 2 * np.array([1, 2]) / 10**0.5,
    rtol=1e-5,
  )
  # Action 1 is worth 3, and the best next action 8: the error is 1 + 4 - 3.
  np.testing.assert_allclose(
    wrap(value_updates.td)(jnp.array([0.0, 4, 1, 1]), step, 0.5, 0.1),
    [0, 4, 1.4, 1.8],
    rtol=1e-6,
  )
