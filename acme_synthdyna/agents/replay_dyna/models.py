"""Sample models: the protocol, replay, and a replay that forgets locally."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.agents.replay_dyna import config as config_lib
from acme_synthdyna.planning import memory
from acme_synthdyna.planning import places
from acme_synthdyna.planning import search_control


class SampleModel(Protocol):
  """Supplies transitions to plan with. Built as `Model(config, problem)`."""

  def init(self) -> Any:
    """Returns the first state, a pytree of arrays."""

  def observe(self, state: Any, transition: types.Transition) -> Any:
    """Returns the state after a real transition."""

  def sample(self, state: Any, draw: jax.Array) -> types.Transition:
    """Returns one transition, given one uniform number."""


class Replay:
  """Samples stored transitions uniformly."""

  def __init__(self, config: config_lib.Config, problem: types.Problem):
    self._replay_terminal = config.replay_terminal
    self._memory = memory.Memory(problem.blank(), config.memory_capacity)

  def init(self) -> memory.MemoryState:
    return self._memory.init()

  def observe(
    self, state: memory.MemoryState, transition: types.Transition
  ) -> memory.MemoryState:
    keep = self._replay_terminal | (transition.discount > 0)
    return self._memory.add(state, transition, keep)

  def sample(
    self, state: memory.MemoryState, draw: jax.Array
  ) -> types.Transition:
    # An empty memory gives zeros, which change no weight.
    return self._memory.sample(state, draw)


class Outcomes(NamedTuple):
  """What has lately followed each place, which is a state and an action.

  Attributes:
    slots: where each place is kept.
    rows: [places * kept, d + 3] rewards, discounts, ratios and next features.
    counts: [places] how many each has ever had.
  """

  slots: places.Index
  rows: jax.Array
  counts: jax.Array


class LocalReplay:
  """A new step replaces only an old one from the same place.

  So the rest of the task is remembered, however long the agent stays in a part
  that has changed (Rahimi-Kalahroudi et al., 2023).
  """

  def __init__(self, config: config_lib.Config, problem: types.Problem):
    self._config, self._width = config, problem.num_features + 3
    self._kept = min(config.outcomes_kept, config.memory_capacity)
    self.num_places = config.memory_capacity // self._kept

  def init(self) -> Outcomes:
    return Outcomes(
      places.Index.empty(self.num_places),
      jnp.zeros((self.num_places * self._kept, self._width), jnp.float32),
      jnp.zeros(self.num_places, jnp.int32),
    )

  def observe(self, state: Outcomes, real: types.Transition) -> Outcomes:
    index, slot, is_new = state.slots.add(
      places.key(real.features, real.action)
    )
    count = ~is_new * state.counts[slot]
    numbers = jnp.stack(
      list(map(jnp.float32, (real.reward, real.discount, real.ratio)))
    )
    row = slot * self._kept + count % self._kept
    return Outcomes(
      index,
      places.put(state.rows, row, jnp.append(numbers, real.next_features)),
      places.put(state.counts, slot, count + 1),
    )

  def expect(
    self,
    state: Outcomes,
    start: search_control.Start,
    value: Callable[[jax.Array], jax.Array],
    forgetting: types.Scalar = 0.0,
  ) -> types.Transition:
    """A terminal transition that pays the mean target of a place's outcomes.

    Args:
      state: the memory.
      start: the place. With no outcomes it stays put, as in Dyna-Q+, and is
        learned from only if it has a bonus.
      value: maps features to their state's value.
      forgetting: an outcome counts less by this share for each later one.

    Returns:
      The transition.
    """
    slot = state.slots.find(places.key(start.features, start.action))
    is_known, discount = slot >= 0, self._config.discount
    rows = jax.lax.dynamic_slice_in_dim(
      state.rows, jnp.maximum(slot, 0) * self._kept, self._kept
    )
    ages = (state.counts[slot] - 1 - jnp.arange(self._kept)) % self._kept
    held = (ages < state.counts[slot]) * jnp.exp(
      ages * jnp.log1p(-jnp.float32(forgetting))
    )
    targets = rows[:, 0] + discount * rows[:, 1] * jax.vmap(value)(rows[:, 3:])
    target, ratio = (
      (x * held).sum() / jnp.maximum(held.sum(), 1)
      for x in (targets, rows[:, 2])
    )
    return types.Transition(
      features=start.features,
      reward=start.bonus
      + jnp.where(
        is_known, target, discount * value(jnp.asarray(start.features))
      ),
      discount=jnp.float32(0),
      next_features=jnp.zeros_like(start.features),
      action=start.action,
      ratio=start.is_wanted * jnp.where(is_known, ratio, start.bonus > 0),
    )
