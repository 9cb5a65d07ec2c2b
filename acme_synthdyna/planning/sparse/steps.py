"""Ours: the step that tunes itself, for sparse features.

Unlike in `step_rules.SelfTuning`, a learner that has fallen behind rejoins the
mix only at the features of each real step. It makes up for that in two ways:
it goes as far as it would have since their last visit, and even the slowest
takes large first steps.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.planning import mixture
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import value_updates
from acme_synthdyna.planning.sparse import values as sparse
from acme_synthdyna.runtime import lookups

_FURTHEST = 0.999  # A pull of 1 is for a learner that is lost.


class Ladder(NamedTuple):
  """A Judge, and the visits to each row of the table."""

  judge: mixture.Judge
  visits: jax.Array


def widened(table: sparse.Table) -> sparse.Table:
  """A table of one learner, as the six that this rule steps."""
  count = len(step_rules.SHARES)
  return sparse.Table(
    jnp.tile(table.rows, (1, count)), mixture.first(count).shares
  )


class SparseTuning(NamedTuple):
  """Its learner is a `widened` table and a memory, and takes six steps at once.

  Attributes:
    values: the value function.
    backup: gives a state's value from its outputs.
    patience: from `step_rules.patience`.
  """

  values: sparse.SparseLinear
  backup: value_updates.Backup
  patience: int

  def init(self, learner: tuple) -> Ladder:
    rows, shares = learner[0]
    return Ladder(mixture.first(len(shares)), jnp.zeros(len(rows), jnp.float32))

  def update(
    self, state: Ladder, learner: tuple, lesson: step_rules.Lesson
  ) -> tuple:
    real, values = lesson.real, self.values
    places = values.places(real.features, real.action)
    before = values.predictions(learner[0], real)
    visits = lookups.add(
      state.visits, places, lookups.after(real.ratio, before)
    )
    step = self._step(step_rules.SHARES, visits, lesson.scale)
    table, memory = lesson.learn(learner, step)
    errors = values.td_errors(table, real, lesson.discount, self.backup, before)
    judge, pulls = step_rules.judged(state.judge, errors, real, lesson.discount)

    gap = (1 + judge.steps) / (1 + lookups.total(visits, places) / len(places))
    compounded = jnp.minimum(1 - (1 - pulls) ** gap, _FURTHEST)
    pulls = jnp.where(pulls < 1, compounded, 1)

    def rejoined(row: jax.Array) -> jax.Array:
      mix, offsets = mixture.blend(row, judge.shares, pulls)
      return mix + offsets

    rows = lookups.change(table.rows, places, rejoined)
    return Ladder(judge, visits), (sparse.Table(rows, judge.shares), memory)

  def step(self, state: Ladder, scale: Any) -> step_rules.Step:
    return self._step(step_rules.usual_share(state.judge), state.visits, scale)

  def _step(
    self, shares: types.Scalar, visits: jax.Array, scale: Any
  ) -> step_rules.Step:
    def step(transition: types.Transition) -> jax.Array:
      places = self.values.places(transition.features, transition.action)
      seen = lookups.total(visits, places) / len(places)
      least = step_rules.first_share(seen, self.patience)
      return scale.steps(jnp.maximum(shares, least), transition)

    return step
