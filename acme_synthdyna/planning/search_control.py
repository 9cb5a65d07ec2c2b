"""Search control: which states an expectation model is asked about."""

import dataclasses
from typing import Any, NamedTuple, Protocol

import jax

from acme_synthdyna import types
from acme_synthdyna.planning import memory as memory_lib


class Start(NamedTuple):
  """A state to plan from: [d] features and [A] target probabilities."""

  features: types.Array
  target_probabilities: Any


class SearchControl(Protocol):
  """Picks states to plan from. Each `draw` is one uniform number."""

  def init(self) -> Any:
    """Returns the first state, a pytree of arrays."""

  def observe(self, state: Any, start: Start, draw: jax.Array) -> Any:
    """Returns the state after a real visit to `start`."""

  def sample(self, state: Any, draw: jax.Array) -> Start:
    """Returns a state to plan from."""


@dataclasses.dataclass(frozen=True)
class RecentStates:
  """Samples the latest `capacity` states uniformly."""

  problem: types.Problem
  capacity: int

  @property
  def _memory(self) -> memory_lib.Memory:
    blank = self.problem.blank()
    example = Start(blank.features, blank.target_probabilities)
    return memory_lib.Memory(example, self.capacity)

  def init(self) -> memory_lib.MemoryState:
    return self._memory.init()

  def observe(
    self, state: memory_lib.MemoryState, start: Start, draw: jax.Array
  ) -> memory_lib.MemoryState:
    del draw
    return self._memory.add(state, start)

  def sample(self, state: memory_lib.MemoryState, draw: jax.Array) -> Start:
    return self._memory.sample(state, draw)


class AllStates(RecentStates):
  """Samples the whole history uniformly, from a reservoir of `capacity`."""

  def observe(
    self, state: memory_lib.MemoryState, start: Start, draw: jax.Array
  ) -> memory_lib.MemoryState:
    return self._memory.add_to_reservoir(state, start, draw)
