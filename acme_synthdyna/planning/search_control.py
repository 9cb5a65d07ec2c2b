"""Search control: which states and actions a model is asked about."""

import dataclasses
from typing import Any, NamedTuple, Protocol

import jax

from acme_synthdyna import types
from acme_synthdyna.planning import memory as memory_lib


class Start(NamedTuple):
  """Where to plan from.

  Attributes:
    features: [d] the state's.
    target_probabilities: [A] the target policy there.
    action: its index. Replay draws one if this is None, and an expectation
      model always plans with them all.
    bonus: is added to the model's reward.
    is_wanted: if False, the planned update is skipped.
  """

  features: types.Array
  target_probabilities: Any
  action: Any = None
  bonus: types.Scalar = 0.0
  is_wanted: types.Scalar = True


class Feedback(NamedTuple):
  """What one update did, real or planned.

  Attributes:
    transition: what was learned from. A planned one may stand for a mean.
    td_error: its TD error before the update.
    later_error: that after it.
    value_change: how far the update moved the value of its first state.
    weights: the value weights after it.
    is_real: a Python bool.
  """

  transition: types.Transition
  td_error: jax.Array
  later_error: jax.Array
  value_change: jax.Array
  weights: types.Tree
  is_real: bool


class SearchControl(Protocol):
  """Picks where to plan from. Each `draw` is one uniform number.

  It may also have `review(state, feedback)`, which returns its state after each
  update. The real step's review follows its `observe`.
  """

  def init(self) -> Any:
    """Returns the first state, a pytree of arrays."""

  def observe(self, state: Any, start: Start, draw: jax.Array) -> Any:
    """Returns the state after a real visit to `start`."""

  def sample(self, state: Any, draw: jax.Array) -> Start:
    """Returns where to plan from."""


def built(given: Any, config: Any, problem: types.Problem) -> Any:
  """A search control, given one or what builds it from these two."""
  is_ready = hasattr(given, 'sample') and not isinstance(given, type)
  return given if is_ready else given(config, problem)


def reviewed(
  search: Any,
  state: Any,
  algorithm: Any,
  transition: types.Transition,
  before: types.Tree,
  after: types.Tree,
  is_real: bool = False,
) -> Any:
  """A search control's state, once told that an update changed the weights."""
  if not hasattr(search, 'review'):
    return state
  old, new = (
    algorithm.policy.backup(
      algorithm.value_function.apply(x, transition.features)
    )
    for x in (before, after)
  )
  error, later = (algorithm.td_error(x, transition) for x in (before, after))
  return search.review(
    state, Feedback(transition, error, later, new - old, after, is_real)
  )


@dataclasses.dataclass(frozen=True)
class RecentStates:
  """Samples the latest `capacity` states uniformly."""

  problem: types.Problem
  capacity: int

  @property
  def _memory(self) -> memory_lib.Memory:
    blank = self.problem.blank()
    example = blank.features, blank.target_probabilities
    return memory_lib.Memory(example, self.capacity)

  def init(self) -> memory_lib.MemoryState:
    return self._memory.init()

  def observe(
    self, state: memory_lib.MemoryState, start: Start, draw: jax.Array
  ) -> memory_lib.MemoryState:
    del draw
    return self._memory.add(state, start[:2])

  def sample(self, state: memory_lib.MemoryState, draw: jax.Array) -> Start:
    return Start(*self._memory.sample(state, draw))


class AllStates(RecentStates):
  """Samples the whole history uniformly, from a reservoir of `capacity`."""

  def observe(
    self, state: memory_lib.MemoryState, start: Start, draw: jax.Array
  ) -> memory_lib.MemoryState:
    return self._memory.add_to_reservoir(state, start[:2], draw)
