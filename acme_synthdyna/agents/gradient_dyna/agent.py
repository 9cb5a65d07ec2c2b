"""Gradient Dyna (Wan et al., 2019): all value learning is planning."""

from collections.abc import Callable
import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from acme_synthdyna import components
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.agents.gradient_dyna import config as config_lib
from acme_synthdyna.agents.gradient_dyna import models
from acme_synthdyna.agents.gradient_dyna import planners
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import search_control as search_lib
from acme_synthdyna.planning import step_rules
from acme_synthdyna.runtime import products

# Automatic steps, over the largest squared feature norm. They need not fall
# with time, because the model has already averaged the noise away.
_STEP, _AUXILIARY_STEP = 0.3, 0.5


@dataclasses.dataclass(frozen=True)
class ExpectationDyna(algorithm.Algorithm[config_lib.Config]):
  """Learns an expectation model, and state values by planning with it.

  In control it plans and acts by one step of lookahead through the model. A
  part that is None is the one that the config names.
  """

  model: Callable[[Any, types.Problem], models.ExpectationModel] | None = None
  planner: planners.Planner | None = None
  search_control: search_lib.SearchControl | None = None

  needs_discrete_actions = True
  step_setting = 'model_step_size'
  sized_by = "planner to 'vector', model to 'mlp', or search_states"

  @property
  def num_outputs(self) -> int:
    return 1

  @property
  def update_noise(self) -> algorithm.Noise:
    return algorithm.Noise(uniform=1 + 2 * self.config.planning_steps)

  @property
  def expectation_model(self) -> models.ExpectationModel:
    if self.model:
      return self.model(self.config, self.problem)
    return models.MODELS[self.config.model](
      self.config, self.problem, self.step_size
    )

  @property
  def _planner(self) -> planners.Planner:
    return self.planner or planners.PLANNERS[self.config.planner]

  @property
  def _search(self) -> search_lib.SearchControl:
    kinds = {'recent': search_lib.RecentStates, 'all': search_lib.AllStates}
    return self.search_control or kinds[self.config.search_control](
      self.problem, self.config.search_states
    )

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    memory = self._search.init(), self._planner.init(weights)
    return memory, self.expectation_model.init(key)

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    config = self.config
    state = state._replace(
      model=self.expectation_model.learn(state, transition)
    )
    visited, auxiliary = state.memory
    start = search_lib.Start(
      transition.features, transition.target_probabilities
    )
    visited = self._search.observe(visited, start, noise.uniform[0])

    unit = state.scale.feature_unit**2
    step_sizes = [
      (state.step >= config.warm_up) * step_rules.given_or(size, auto / unit)
      for size, auto in (
        (config.step_size, _STEP),
        (config.auxiliary_step_size, _AUXILIARY_STEP),
      )
    ]

    def plan(learned: tuple, draws: jax.Array) -> tuple[tuple, None]:
      now = state._replace(weights=learned[0], memory=(visited, auxiliary))
      expected = self._expect(now, draws)
      return self._planner.update(
        *learned, expected, config.discount, *step_sizes
      ), None

    (weights, auxiliary), _ = jax.lax.scan(
      plan, (state.weights, auxiliary), noise.uniform[1:].reshape(-1, 2)
    )
    return state._replace(weights=weights, memory=(visited, auxiliary))

  def imagine(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> types.Transition:
    pairs = noise.uniform[1:].reshape(-1, 2)
    return jax.vmap(lambda draws: self._expect(state, draws))(pairs)

  def _expect(
    self, state: algorithm.State, draws: jax.Array
  ) -> types.Transition:
    """The mean step from a searched state, under the policy being learned."""
    start = self._search.sample(state.memory[0], draws[0])
    rewards, next_features = self.expectation_model.predict(
      state, start.features
    )
    values = self._look_ahead(state, rewards, next_features)
    chances = self.policy.target(values, start.target_probabilities)
    if getattr(self.config, 'sample_actions', False):
      action = policies.choose(policies.cumulative(chances), draws[1])
      chances = jax.nn.one_hot(action, len(chances), dtype=jnp.float32)
    return types.Transition(
      features=start.features,
      reward=products.dot(chances, rewards),
      discount=1.0,
      next_features=products.dot(chances, next_features.T),
    )

  def _look_ahead(
    self, state: algorithm.State, rewards: jax.Array, next_features: jax.Array
  ) -> jax.Array:
    later = products.dot(next_features, state.weights)
    return rewards + self.config.discount * later

  def action_values(
    self, state: algorithm.State, features: types.Array
  ) -> jax.Array:
    return self._look_ahead(
      state, *self.expectation_model.predict(state, features)
    )


class GradientDyna(components.Agent):
  """Gradient Dyna: sound planning with an expectation model."""

  algorithm_type = ExpectationDyna
  config_type = config_lib.GradientDynaConfig


class GradientDynaControl(components.Agent):
  """Gradient Dyna that acts by one step of lookahead through its model."""

  algorithm_type = ExpectationDyna
  config_type = config_lib.GradientDynaControlConfig
