"""Linear values of sparse features, at a cost for each active feature alone.

A transition's `features` are then numbers, as in `features.sparse`. The table
holds several learners side by side, so one lookup serves them all.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import rlax

from acme_synthdyna import types
from acme_synthdyna.planning import value_updates
from acme_synthdyna.runtime import lookups
from acme_synthdyna.runtime import products


class Table(NamedTuple):
  """The weights of L learners, and how they are mixed.

  Attributes:
    rows: [(1 + d) * outputs, L], by feature. Those of feature 0 stay at zero.
    shares: [L] each learner's weight in the values.
  """

  rows: jax.Array
  shares: jax.Array


@dataclasses.dataclass(frozen=True)
class SparseLinear:
  """A value function over `size` features, with so many `outputs`."""

  size: int
  outputs: int

  def init(self, key: jax.Array, num_features: int, outputs: int) -> Table:
    return self.from_flat(jnp.zeros(self.outputs * self.size, jnp.float32))

  def from_flat(self, weights: jax.Array) -> Table:
    """One learner, from weights as `value_functions.Linear` has them."""
    rows = jnp.pad(weights.reshape(self.outputs, -1).T, ((1, 0), (0, 0)))
    return Table(rows.reshape(-1, 1), jnp.ones(1, jnp.float32))

  def flat(self, table: Table) -> jax.Array:
    """Undoes `from_flat`, for the mix."""
    mixed = products.dot(table.rows, table.shares)
    return mixed.reshape(-1, self.outputs)[1:].T.ravel()

  def places(self, features: types.Array, action: types.Scalar) -> jax.Array:
    """[k] the rows of a state's features, for an action."""
    return jnp.int32(features) * self.outputs + (self.outputs > 1) * action

  def each(self, table: Table, features: types.Array) -> jax.Array:
    """[outputs, L] each learner's values."""
    blocks = table.rows.reshape(-1, self.outputs, len(table.shares))
    return lookups.total(blocks, jnp.int32(features))

  def apply(self, weights: Table, features: types.Array) -> jax.Array:
    return products.dot(self.each(weights, features), weights.shares)

  def predictions(self, table: Table, step: types.Transition) -> jax.Array:
    """[L] each learner's value of the state and action that a step left."""
    places = self.places(step.features, step.action)
    return lookups.total(table.rows, places)

  def td_errors(
    self,
    table: Table,
    step: types.Transition,
    discount: types.Scalar,
    backup: value_updates.Backup,
    predictions: jax.Array,
  ) -> jax.Array:
    """[L] each learner's, given its `predictions`."""
    return jax.vmap(rlax.td_learning, (0, None, None, 0))(
      predictions,
      jnp.float32(step.reward),
      jnp.float32(discount * step.discount),
      jax.vmap(backup, 1)(self.each(table, step.next_features)),
    )

  def td(
    self,
    table: Table,
    step: types.Transition,
    discount: types.Scalar,
    step_sizes: types.Scalar,
    backup: value_updates.Backup,
  ) -> Table:
    """`value_updates.td` for every learner, with one step size or [L]."""
    before = self.predictions(table, step)
    errors = step.ratio * self.td_errors(table, step, discount, backup, before)
    places = self.places(step.features, step.action)
    return table._replace(
      rows=lookups.add(table.rows, places, step_sizes * errors)
    )


class Scale(NamedTuple):
  """What `scale.Scale` comes to where every feature is 0 or 1."""

  largest_reward: types.Scalar
  initial_weight: types.Scalar

  def follow(self, transition: types.Transition, in_full: bool) -> 'Scale':
    largest = jnp.maximum(self.largest_reward, jnp.abs(transition.reward))
    return self._replace(largest_reward=largest)

  def steps(
    self, share: types.Scalar, transition: types.Transition
  ) -> jax.Array:
    """The step that closes `share` of an error, and never over all of it."""
    most = jnp.maximum(1, share * transition.ratio)
    return jnp.float32(share) / (len(transition.features) * most)
