"""What an algorithm of one-step updates needs, to run on sparse features."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import stepped
from acme_synthdyna.planning.sparse import steps as sparse_steps
from acme_synthdyna.planning.sparse import values as sparse


@dataclasses.dataclass(frozen=True)
class OnSparse(stepped.Stepped):
  """Put it first among the bases. `problem` counts only the active features."""

  _: dataclasses.KW_ONLY
  value_function: Any = None

  is_sparse = True
  needs_linear_values = False

  @property
  def rule(self) -> step_rules.StepRule:
    if not isinstance(usual := super().rule, step_rules.SelfTuning):
      return usual
    return sparse_steps.SparseTuning(
      self.value_function,
      self.policy.backup,
      step_rules.patience(self.is_control),
    )

  @property
  def num_flat_weights(self) -> int:
    return self.value_function.size * self.value_function.outputs

  def first_weights(
    self, key: jax.Array, given: types.Array | None = None
  ) -> sparse.Table:
    flat = jnp.zeros(self.num_flat_weights) if given is None else given
    table = self.value_function.from_flat(jnp.float32(flat))
    is_tuned = isinstance(self.rule, sparse_steps.SparseTuning)
    return sparse_steps.widened(table) if is_tuned else table

  def first_scale(self, weights: sparse.Table) -> sparse.Scale:
    return sparse.Scale(jnp.float32(0), jnp.abs(weights.rows).max())

  def shown_weights(self, state: algorithm.State) -> jax.Array:
    return self.value_function.flat(state.weights)

  def excess(self, state: algorithm.State, value: jax.Array) -> jax.Array:
    first = self.problem.num_features * state.scale.initial_weight
    return jnp.abs(value) - algorithm.DIVERGENCE_FACTOR * first

  def td(
    self,
    weights: sparse.Table,
    transition: types.Transition,
    step: step_rules.Step,
  ) -> sparse.Table:
    return self.value_function.td(
      weights,
      transition,
      self.config.discount,
      step(transition),
      self.policy.backup,
    )
