"""Worlds: environments as pure functions, for the compiled runner."""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.environments import mdp as mdp_lib


class World(Protocol):
  """A pytree with pure methods. Each `draws` is a pair of uniform numbers."""

  def init(self) -> tuple[types.Tree, types.Tree]:
    """A state before the first episode, and an observation shaped as any is."""

  def reset(
    self, state: types.Tree, draws: jax.Array, may_switch: bool = True
  ) -> tuple:
    """Returns the state and the observation as an episode starts."""

  def step(
    self, state: types.Tree, action: types.Array, draws: jax.Array
  ) -> tuple:
    """Returns the state, observation, reward, discount and whether it ended."""

  def place(self, state: types.Tree) -> tuple:
    """The regime and the state's index in a task's tables; zeros if none."""


class _Place(NamedTuple):
  state: types.Array
  regime: jax.Array
  episodes: jax.Array
  steps: jax.Array
  began: jax.Array  # The step at which the episode did.


@jax.tree_util.register_pytree_node_class
class Tables:
  """A finite task, stepped as in `FiniteEnvironment`, and seen as an index."""

  def __init__(self, mdp: mdp_lib.FiniteMdp):
    self._rules = mdp.switching, mdp.time_limit
    self._arrays: tuple = (
      np.float32(policies.cumulative(mdp.starts)),
      np.float32(policies.cumulative(mdp.probabilities)),
      np.int32(mdp.next_states),
      np.float32(mdp.rewards),
    )

  def tree_flatten(self) -> tuple:
    return self._arrays, self._rules

  @classmethod
  def tree_unflatten(cls, rules: tuple, arrays: tuple) -> 'Tables':
    world = object.__new__(cls)
    world._rules, world._arrays = rules, tuple(arrays)
    return world

  def init(self) -> tuple[_Place, jax.Array]:
    zero = jnp.int32(0)
    return _Place(*[zero] * 5), zero

  def reset(
    self, state: _Place, draws: jax.Array, may_switch: bool = True
  ) -> tuple:
    start, totals, *_ = self._arrays
    regime: types.Scalar = state.regime
    if may_switch:
      regime = self._rules[0].regime(
        len(totals), state.regime, state.episodes, draws[1], state.steps
      )
    regime = jnp.int32(regime)
    here = policies.choose(start[regime], draws[0])
    return _Place(here, regime, state.episodes + 1, *[state.steps] * 2), here

  def step(self, state: _Place, action: types.Array, draws: jax.Array) -> tuple:
    start, totals, next_states, rewards = self._arrays
    taken = state.regime, state.state, action
    outcome = *taken, policies.choose(totals[taken], draws[0])
    there = next_states[outcome]
    ended = there == start.shape[1]
    reward, discount = rewards[outcome], jnp.float32(~ended)
    state = state._replace(state=there, steps=state.steps + 1)
    if limit := self._rules[1]:
      ended |= state.steps - state.began == limit
    return state, there, reward, discount, ended

  def place(self, state: _Place) -> tuple:
    return state.regime, state.state
