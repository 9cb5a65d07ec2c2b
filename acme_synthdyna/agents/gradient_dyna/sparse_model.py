"""The linear model, where few features are 1 and the rest are 0."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.agents.gradient_dyna import models
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning.sparse import steps as sparse_steps
from acme_synthdyna.planning.sparse import values as sparse
from acme_synthdyna.runtime import lookups

_BINARY: Any = sparse.Scale(0.0, 0.0)


@dataclasses.dataclass
class SparseModel(models.LinearModel):
  """Reads and changes only the rows of the `_active` features."""

  _active: int

  @property
  def _values(self) -> sparse.SparseLinear:
    return sparse.SparseLinear(*self._problem)

  @property
  def _tuning(self) -> sparse_steps.SparseTuning:
    return sparse_steps.SparseTuning(
      self._values, jnp.max, step_rules.patience(False)
    )

  def _numbers(self, features: types.Array) -> jax.Array:
    """[active] those of the features that are 1, as in `features.sparse`."""
    numbers = features * (1 + jnp.arange(len(features), dtype=jnp.float32))

    def below(last: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
      return (jnp.where(numbers < last, numbers, 0).max(),) * 2

    return jax.lax.scan(below, jnp.float32(jnp.inf), None, self._active)[1]

  def _sample(self, real: types.Transition) -> types.Transition:
    numbers = self._numbers(real.features)
    return self._weighted(real)._replace(
      features=numbers, next_features=numbers, discount=0.0
    )

  def init_steps(self, state: algorithm.State) -> tuple[models.Proxy, ...]:
    if isinstance(self._rule, step_rules.Constant):
      return ()
    table = sparse_steps.widened(self._values.init(state.seed, *self._problem))
    return (models.Proxy(table, self._tuning.init((table, ()))),) * 2

  def tune(
    self, state: algorithm.State, real: types.Transition
  ) -> tuple[models.Proxy, ...]:
    def tuned(proxy: models.Proxy, target: types.Scalar) -> models.Proxy:
      sample = self._sample(real)._replace(reward=target)

      def learn(learner: tuple, step: step_rules.Step) -> tuple:
        return self._values.td(
          learner[0], sample, 0.0, step(sample), jnp.max
        ), ()

      lesson = step_rules.Lesson(sample, 0.0, _BINARY, learn, jnp.subtract)
      rule, (table, _) = self._tuning.update(
        proxy.rule, (proxy.weights, ()), lesson
      )
      return models.Proxy(table, rule)

    return tuple(map(tuned, state.step_rule, self._targets(state, real)))

  def predict(
    self, state: algorithm.State, features: types.Array
  ) -> tuple[jax.Array, jax.Array]:
    (matrix,) = jax.tree_util.tree_leaves(state.model[0])
    numbers = self._numbers(features)
    places = jnp.maximum(jnp.int32(numbers) - 1, 0)
    table = features.any() * lookups.total(matrix, places)
    table = table.reshape(self._problem.num_actions, -1)
    if state.step_rule and not self._config.acting.is_control:
      return self._values.apply(state.step_rule[0].weights, numbers), table[
        :, :-1
      ]
    return table[:, -1], table[:, :-1]

  def learn(
    self, state: algorithm.State, transition: types.Transition
  ) -> tuple:
    real, sample = transition, self._sample(transition)
    steps = [
      self._tuning.step(x.rule, _BINARY)(sample) for x in state.step_rule
    ]
    step: Any = self._config.model_step_size
    if steps:
      step = jnp.maximum(*steps) if self._config.acting.is_control else steps[1]
    places = jnp.maximum(jnp.int32(sample.features) - 1, 0)
    target = jnp.append(real.discount * real.next_features, real.reward)

    def learned(matrix: jax.Array) -> jax.Array:
      table = lookups.total(matrix, places).reshape(-1, len(target))
      errors = self._taken(real)[:, None] * (target[None] - table)
      return lookups.add(matrix, places, step * errors.ravel())

    return jax.tree_util.tree_map(learned, state.model[0]), ()
