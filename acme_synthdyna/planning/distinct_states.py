"""Search controls that keep each state once, however seldom it is visited."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.planning import places
from acme_synthdyna.planning import search_control
from acme_synthdyna.runtime import products
from acme_synthdyna.runtime import streams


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

  def observe(
    self, state: Any, start: search_control.Start, draw: jax.Array
  ) -> Any:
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

  def sample(self, state: Any, draw: jax.Array) -> search_control.Start:
    slot = streams.to_index(draw, state.slots.size)
    # What is left of the draw is uniform too.
    left = draw * state.slots.size - slot
    allowed = jnp.cumsum((state.tried[slot] > 0) | (self.bonus > 0))
    action = (allowed[:-1] <= streams.to_index(left, allowed[-1])).sum()
    return self._start(state, slot, jnp.int32(action))

  def any_start(self, state: Any, draw: jax.Array) -> search_control.Start:
    """One at random, whatever the order in which they are planned from."""
    return DistinctStates.sample(self, self._visited(state), draw)

  def _visited(self, state: Any) -> Visited:
    return state

  def tries(self, state: Any, features: types.Array) -> jax.Array:
    """[A] how often each action has been taken in a state."""
    visited = self._visited(state)
    slot = visited.slots.find(places.key(features))
    return (slot >= 0) * visited.tries[slot]

  @property
  def _actions(self) -> jax.Array:
    return jnp.arange(self.problem.num_actions)

  def _start(
    self, state: Visited, slot: jax.Array, action: jax.Array
  ) -> search_control.Start:
    waited = jnp.float32(state.steps - state.tried[slot, action])
    features, chances = jnp.split(
      state.starts[slot], [self.problem.num_features]
    )
    return search_control.Start(
      features, chances, action, self.bonus * jnp.sqrt(waited)
    )


class Cyclic(DistinctStates):
  """Ours: takes them in turn, as value iteration does.

  A value can fall only once all that keep it up have been planned. Drawing at
  random takes more than twice as long to get round to them.
  """

  def sample(self, state: Visited, draw: jax.Array) -> search_control.Start:
    slot, action = jnp.divmod(state.turns, self._turns_per_state)
    return self._start(state, slot, action)

  def review(
    self, state: Visited, feedback: search_control.Feedback
  ) -> Visited:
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

  def observe(
    self, state: Queue, start: search_control.Start, draw: jax.Array
  ) -> Queue:
    return state._replace(visited=super().observe(state.visited, start, draw))

  def sample(self, state: Queue, draw: jax.Array) -> search_control.Start:
    sizes = jnp.abs(state.errors) * (state.visited.tried > 0)
    slot, action = jnp.divmod(products.argmax(sizes), sizes.shape[1])
    is_wanted = sizes[slot, action] > self.threshold * state.largest
    return self._start(state.visited, slot, action)._replace(
      is_wanted=is_wanted
    )

  def _visited(self, state: Queue) -> Visited:
    return state.visited

  def review(self, state: Queue, feedback: search_control.Feedback) -> Queue:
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


# By their names in a config.
KINDS: dict[str, type[DistinctStates]] = {
  'cyclic': Cyclic,
  'uniform': DistinctStates,
  'prioritized': PrioritizedSweeping,
}
