"""A network's replay gives the transitions that were worked out by hand."""

from dm_env import specs
import jax
import numpy as np
import pytest

from acme_synthdyna import features
from acme_synthdyna import types
from acme_synthdyna.agents import replay_dyna
from acme_synthdyna.networks import memory

INPUTS = features.Inputs.of(specs.Array((1,), np.uint8))


def step(here, there, reward, discount=1.0, **fields):
  return types.Transition(
    np.float32([here]), reward, discount, np.float32([there]), **fields
  )


def sampled(steps, **settings):
  """Each distinct (observation, reward, discount, next one, ratio) drawn."""
  settings = {'discount': 0.5, 'memory_capacity': 20} | settings
  replay = memory.StepReplay(replay_dyna.ReplayDynaQConfig(**settings), INPUTS)
  state, observe = replay.init(), jax.jit(replay.observe)
  for one in steps:
    state = observe(state, one)
  assert state.observations[0].dtype == np.uint8
  batch = jax.jit(jax.vmap(replay.sample, (None, 0)))(
    state, np.linspace(0.001, 0.999, 99)
  )
  return set(map(tuple, np.column_stack([*batch[:4], batch.ratio]).tolist()))


def test_returns_stop_at_terminations_time_limits_and_the_present():
  steps = [
    step(1, 2, 4.0, ratio=2.0),
    step(2, 3, 8.0, ratio=3.0),
    step(3, 4, 16.0, 0.0),
    step(4, 5, 1.0, first=True),  # Cut by a time limit, so 5 bootstraps.
    step(6, 7, 2.0, first=True),
  ]
  assert sampled(steps) == {
    (1, 4 + 8 / 2, 0.5, 3, 6),
    (2, 8 + 16 / 2, 0, 4, 3),
    (3, 16, 0, 4, 1),
    (4, 1, 1, 5, 1),
    (6, 2, 1, 7, 1),
  }


def test_steps_from_two_actors_are_not_joined():
  steps = [step(1, 2, 1.0), step(10, 11, 4.0), step(2, 3, 2.0)]
  assert sampled(steps) == {(1, 1, 1, 2, 1), (10, 4, 1, 11, 1), (2, 2, 1, 3, 1)}


def test_only_the_latest_steps_are_kept():
  steps = [step(i, i + 1, float(i)) for i in range(9)]
  found = sampled(steps, memory_capacity=3, return_steps=1)
  assert found == {(i, i, 1, i + 1, 1) for i in (6, 7, 8)}


@pytest.mark.parametrize(
  ('steps', 'expected'),
  [([], (0, 0, 1, 0, 0)), ([step(1, 2, 1.0)], (1, 1, 1, 2, 1))],
)
def test_terminations_can_be_left_out(steps, expected):
  (found,) = sampled([*steps, step(2, 3, 5.0, 0.0)], replay_terminal=False)
  assert found[-1] == expected[-1] and (not steps or found == expected)
