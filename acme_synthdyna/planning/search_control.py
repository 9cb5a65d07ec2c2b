"""Search control: which states and actions a model is asked about."""

import dataclasses
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.planning import memory as memory_lib
from acme_synthdyna.planning import places
from acme_synthdyna.runtime import streams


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


class Visited(NamedTuple):
  """The distinct states seen.

  Attributes:
    slots: where each is kept.
    starts: [capacity, d + A] their features and target probabilities.
    tried: [capacity, A] the step at which each action was last taken, or 0.
    tries: [capacity, A] how often it was.
    steps: how many there have been.
    turns: how many planned updates have been asked for.
  """

  slots: places.Index
  starts: jax.Array
  tried: jax.Array
  tries: jax.Array
  steps: jax.Array
  turns: jax.Array


@dataclasses.dataclass(frozen=True)
class DistinctStates:
  """Dyna-Q's: any state ever seen, and then any action ever taken there.

  A state counts once however often it is visited, so a change in one place
  reaches those that the agent no longer goes to.

  Attributes:
    bonus: Dyna-Q+'s kappa (Sutton and Barto, 2018, section 8.3). If above 0,
      any action may be planned, and earns this times the root of the steps
      since it was taken.
    by_state: whether a planned update backs up all of a state's actions.
  """

  problem: types.Problem
  capacity: int
  bonus: types.Scalar = 0.0
  by_state: bool = False

  def init(self) -> Any:
    shape = self.capacity, self.problem.num_actions
    return Visited(
      places.Index.empty(self.capacity),
      jnp.zeros((self.capacity, sum(self.problem)), jnp.float32),
      jnp.zeros(shape, jnp.int32),
      jnp.zeros(shape, jnp.int32),
      jnp.int32(0),
      jnp.int32(0),
    )

  def observe(self, state: Any, start: Start, draw: jax.Array) -> Any:
    index, slot, is_new = state.slots.add(places.key(start.features))
    steps, taken = state.steps + 1, self._actions == start.action
    tried = jnp.where(taken, steps, ~is_new * state.tried[slot])
    return Visited(
      index,
      places.put(state.starts, slot, jnp.append(*start[:2])),
      places.put(state.tried, slot, tried),
      places.put(state.tries, slot, ~is_new * state.tries[slot] + taken),
      steps,
      state.turns,
    )

  def sample(self, state: Any, draw: jax.Array) -> Start:
    slot = streams.to_index(draw, state.slots.size)
    # What is left of the draw is uniform too.
    left = draw * state.slots.size - slot
    allowed = jnp.cumsum((state.tried[slot] > 0) | (self.bonus > 0))
    action = (allowed[:-1] <= streams.to_index(left, allowed[-1])).sum()
    return self._start(state, slot, jnp.int32(action))

  def tries(self, state: Any, features: types.Array) -> jax.Array:
    """[A] how often each action has been taken in a state."""
    visited = getattr(state, 'visited', state)
    slot = visited.slots.find(places.key(features))
    return (slot >= 0) * visited.tries[slot]

  @property
  def _actions(self) -> jax.Array:
    return jnp.arange(self.problem.num_actions)

  def _start(self, state: Visited, slot: jax.Array, action: jax.Array) -> Start:
    waited = jnp.float32(state.steps - state.tried[slot, action])
    features, chances = jnp.split(
      state.starts[slot], [self.problem.num_features]
    )
    return Start(features, chances, action, self.bonus * jnp.sqrt(waited))


class Cyclic(DistinctStates):
  """Ours: takes them in turn, as value iteration does.

  A value can fall only once all that keep it up have been planned. Drawing at
  random takes more than twice as long to get round to them.
  """

  def sample(self, state: Visited, draw: jax.Array) -> Start:
    slot, action = jnp.divmod(state.turns, self._turns_per_state)
    return self._start(state, slot, action)

  def review(self, state: Visited, feedback: Feedback) -> Visited:
    turns = state.turns + (not feedback.is_real)
    return state._replace(
      turns=turns % (state.slots.size * self._turns_per_state)
    )

  @property
  def _turns_per_state(self) -> int:
    return 1 if self.by_state else self.problem.num_actions


class Queue(NamedTuple):
  """The states seen, and what planning has yet to pass back to them.

  Attributes:
    visited: the states.
    successors: [capacity, A] the key of the state that each action last led to.
    errors: [capacity, A] the TD error that each is thought to have.
    largest: the largest real TD error so far.
    updates: how many updates there have been, real and planned.
  """

  visited: Visited
  successors: jax.Array
  errors: jax.Array
  largest: jax.Array
  updates: jax.Array


@dataclasses.dataclass(frozen=True)
class PrioritizedSweeping(DistinctStates):
  """Works back from the values that change (Moore and Atkeson, 1993).

  It follows each action's latest outcome, as Sutton and Barto's (2018, section
  8.4) does. Where no error is left, it does not plan.

  Attributes:
    threshold: errors below this share of the largest real one are left alone.
  """

  threshold: float = 1e-4

  def init(self) -> Queue:
    shape = self.capacity, self.problem.num_actions
    tables = jnp.zeros(shape, jnp.uint32), jnp.zeros(shape, jnp.float32)
    return Queue(super().init(), *tables, jnp.float32(0), jnp.int32(0))

  def observe(self, state: Queue, start: Start, draw: jax.Array) -> Queue:
    return state._replace(visited=super().observe(state.visited, start, draw))

  def sample(self, state: Queue, draw: jax.Array) -> Start:
    sizes = jnp.abs(state.errors) * (state.visited.tried > 0)
    slot, action = jnp.divmod(jnp.int32(sizes.argmax()), sizes.shape[1])
    is_wanted = sizes[slot, action] > self.threshold * state.largest
    return self._start(state.visited, slot, action)._replace(
      is_wanted=is_wanted
    )

  def review(self, state: Queue, feedback: Feedback) -> Queue:
    step, successors = feedback.transition, state.successors
    here = places.key(step.features)
    own = (state.visited.slots.keys == here)[:, None]
    if feedback.is_real or not self.by_state:
      own &= (self._actions == step.action)[None]
    if feedback.is_real:
      there = (step.discount > 0) * places.key(step.next_features)
      successors = jnp.where(own, there, successors)
    errors = state.errors + (successors == here) * feedback.value_change
    return Queue(
      state.visited,
      successors,
      jnp.where(own, feedback.later_error, errors),
      jnp.maximum(state.largest, feedback.is_real * jnp.abs(feedback.td_error)),
      state.updates + (step.ratio > 0),
    )


def untried_first(
  search: Any,
  state: Any,
  features: types.Array,
  chances: types.Array,
  least: int,
) -> types.Array:
  """[A] a policy's chances, or else those of the actions tried too seldom.

  A plan cannot lead through an action that the model knows nothing of. Only
  one-hot states count, since there may be no end to any others.
  """
  if not (least and isinstance(search, DistinctStates)):
    return chances
  wanted = search.tries(state, features) < least
  is_due = wanted.any() & (jnp.count_nonzero(features) == 1)
  return jnp.where(
    is_due, jnp.float32(wanted) / jnp.maximum(wanted.sum(), 1), chances
  )


# Those that keep each distinct state once, by their names in a config.
DISTINCT: dict[str, type[DistinctStates]] = {
  'cyclic': Cyclic,
  'uniform': DistinctStates,
  'prioritized': PrioritizedSweeping,
}
