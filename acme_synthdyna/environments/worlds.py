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


@jax.tree_util.register_pytree_node_class
class Tables:
  """A finite task, stepped as in `FiniteEnvironment`, and seen as an index."""

  def __init__(self, mdp: mdp_lib.FiniteMdp):
    self._switching = mdp.switching
    self._arrays: tuple = (
      np.float32(policies.cumulative(mdp.start)),
      np.float32(policies.cumulative(mdp.probabilities)),
      np.int32(mdp.next_states),
      np.float32(mdp.rewards),
    )

  def tree_flatten(self) -> tuple:
    return self._arrays, self._switching

  @classmethod
  def tree_unflatten(
    cls, switching: mdp_lib.Switching, arrays: tuple
  ) -> 'Tables':
    world = object.__new__(cls)
    world._switching, world._arrays = switching, tuple(arrays)
    return world

  def init(self) -> tuple[_Place, jax.Array]:
    zero = jnp.int32(0)
    return _Place(zero, zero, zero), zero

  def reset(
    self, state: _Place, draws: jax.Array, may_switch: bool = True
  ) -> tuple:
    start, totals, *_ = self._arrays
    regime: types.Scalar = state.regime
    if may_switch:
      regime = self._switching.regime(
        len(totals), state.regime, state.episodes, draws[1]
      )
    here = policies.choose(start, draws[0])
    return _Place(here, jnp.int32(regime), state.episodes + 1), here

  def step(self, state: _Place, action: types.Array, draws: jax.Array) -> tuple:
    start, totals, next_states, rewards = self._arrays
    taken = state.regime, state.state, action
    outcome = *taken, policies.choose(totals[taken], draws[0])
    there = next_states[outcome]
    ended = there == len(start)
    reward, discount = rewards[outcome], jnp.float32(~ended)
    return state._replace(state=there), there, reward, discount, ended

  def place(self, state: _Place) -> tuple:
    return state.regime, state.state
