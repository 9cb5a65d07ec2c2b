"""Gradient Dyna (Wan et al., 2019): all value learning is planning."""

from collections.abc import Callable, Iterator
import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp

from acme_synthdyna import components
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.agents.gradient_dyna import config as config_lib
from acme_synthdyna.agents.gradient_dyna import models
from acme_synthdyna.agents.gradient_dyna import planners
from acme_synthdyna.agents.gradient_dyna import sparse_model
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import distinct_states
from acme_synthdyna.planning import search_control as search_lib
from acme_synthdyna.planning import step_rules
from acme_synthdyna.runtime import products

# The automatic steps, as shares of an error. They need no tuning, because the
# model has already averaged the noise away.
_STEP, _GRADIENT_STEP, _AUXILIARY_STEP = 0.8, 0.3, 0.5


@dataclasses.dataclass(frozen=True)
class ExpectationDyna(algorithm.Algorithm[config_lib.Config]):
  """Learns an expectation model, and state values by planning with it.

  In control it plans and acts by one step of lookahead through the model. A
  part that is None is the one that the config names.
  """

  model: Callable[[Any, types.Problem], models.ExpectationModel] | None = None
  planner: planners.Planner | None = None
  search_control: search_lib.SearchControl | None = None
  _: dataclasses.KW_ONLY
  step_rule: Any = step_rules.ForRegression

  uses_one_hot = True
  needs_discrete_actions = True
  step_setting = 'model_step_size'
  sized_by = "planner to 'guarded', model to 'mlp', or search_states"

  @property
  def num_outputs(self) -> int:
    return 1

  @property
  def num_stepped_outputs(self) -> int:
    return self.problem.num_actions

  @property
  def settles(self) -> bool:
    # In control, real steps do not follow the policy that the weights value.
    is_automatic = self.config.step_size is None and super().settles
    return is_automatic and not self.is_control

  @property
  def update_noise(self) -> algorithm.Noise:
    return algorithm.Noise(uniform=1 + 2 * self.config.planning_steps)

  @property
  def expectation_model(self) -> models.ExpectationModel:
    if self.model:
      return self.model(self.config, self.problem)
    if self.active and self.config.model == 'linear':
      return sparse_model.SparseModel(
        self.config, self.problem, self.rule, self.one_hot, self.active
      )
    return models.MODELS[self.config.model](
      self.config, self.problem, self.rule, self.one_hot
    )

  @property
  def _planner(self) -> planners.Planner:
    return self.planner or planners.named(
      self.config.planner, self.is_control, self.one_hot
    )

  @property
  def _search(self) -> search_lib.SearchControl:
    if self.search_control:
      return search_lib.built(self.search_control, self.config, self.problem)
    kind, sizes = (
      self.config.search_control,
      (self.problem, self.config.search_states),
    )
    if kind in distinct_states.KINDS:
      return distinct_states.KINDS[kind](*sizes, by_state=True)
    kinds = {'recent': search_lib.RecentStates, 'all': search_lib.AllStates}
    return kinds[kind](*sizes)

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    memory = self._search.init(), self._planner.init(weights)
    return memory, self.expectation_model.init(key)

  def init_steps(self, state: algorithm.State) -> types.Tree:
    model: Any = self.expectation_model
    return () if self.model else model.init_steps(state)

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    config, planner = self.config, self._planner
    model: Any = self.expectation_model
    if not self.model:
      state = state._replace(step_rule=model.tune(state, transition))
    state = state._replace(model=model.learn(state, transition))
    visited, auxiliary = state.memory
    start = search_lib.Start(
      transition.features, transition.target_probabilities, transition.action
    )
    visited = self._search.observe(visited, start, noise.uniform[0])

    visited = search_lib.reviewed(
      self._search,
      visited,
      self,
      transition,
      state.weights,
      state.weights,
      True,
    )

    weights = state.weights
    if planner.review:
      # The model has averaged over the actions, and has folded the discount in.
      here = self._expect(state, start)._replace(first=transition.first)
      weights, auxiliary = planner.review(
        weights, auxiliary, here, config.discount
      )
    state = state._replace(weights=weights, memory=(visited, auxiliary))
    return self.plan(state, noise)

  def plan(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> algorithm.State:
    config, planner = self.config, self._planner
    review = functools.partial(search_lib.reviewed, self._search)
    visited, auxiliary = state.memory

    def plan(carry: tuple, draws: jax.Array) -> tuple[tuple, None]:
      (before, auxiliary), visited = carry
      start = self._search.sample(visited, draws[0])
      expected = self._expect(state._replace(weights=before), start, draws[1])
      steps = (start.is_wanted * x for x in self._step_sizes(state, expected))
      learned = planner.update(
        before, auxiliary, expected, config.discount, *steps
      )
      return (
        learned,
        review(visited, self, expected, before, learned[0]),
      ), None

    ((weights, auxiliary), visited), _ = jax.lax.scan(
      plan,
      ((state.weights, auxiliary), visited),
      noise.uniform[1:].reshape(-1, 2),
    )
    return state._replace(weights=weights, memory=(visited, auxiliary))

  def losses(
    self, state: algorithm.State, transition: types.Transition
  ) -> dict[str, types.Scalar]:
    real = transition
    rewards, later = self.expectation_model.predict(state, real.features)
    missed = later[real.action] - real.discount * real.next_features
    return super().losses(state, real) | {
      'model_loss': jnp.square(rewards[real.action] - real.reward)
      + products.dot(missed, missed)
    }

  def step_size(
    self, state: algorithm.State, transition: types.Transition
  ) -> types.Scalar:
    return step_rules.typical(
      lambda x: next(self._step_sizes(state, x)), transition
    )

  def _step_sizes(
    self, state: algorithm.State, expected: types.Transition
  ) -> Iterator[types.Scalar]:
    config = self.config
    share = _STEP if config.planner in ('guarded', 'td') else _GRADIENT_STEP
    for given, automatic in (
      (config.step_size, share),
      (config.auxiliary_step_size, _AUXILIARY_STEP),
    ):
      size = step_rules.given_or(
        given, functools.partial(state.scale.steps, automatic)
      )(expected)
      # A user's planner takes one step size for all features.
      yield (state.step >= config.warm_up) * (
        jnp.min(size) if self.planner else size
      )

  def behaviour(
    self, state: algorithm.State, features: types.Array, given: types.Array
  ) -> types.Array:
    return distinct_states.untried_first(
      self._search,
      state.memory[0],
      features,
      super().behaviour(state, features, given),
      getattr(self.config, 'first_tries', 0),
    )

  def imagine(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> types.Transition:
    def one(draws: jax.Array) -> types.Transition:
      sample = getattr(self._search, 'any_start', self._search.sample)
      return self._expect(state, sample(state.memory[0], draws[0]), draws[1])

    return jax.vmap(one)(noise.uniform[1:].reshape(-1, 2))

  def _expect(
    self,
    state: algorithm.State,
    start: search_lib.Start,
    draw: jax.Array | None = None,
  ) -> types.Transition:
    """The mean step from a state, under the policy being learned."""
    rewards, next_features = self.expectation_model.predict(
      state, start.features
    )
    values = self._look_ahead(state, rewards, next_features)
    chances = self.policy.target(values, start.target_probabilities)
    if draw is not None and getattr(self.config, 'sample_actions', False):
      action = policies.choose(policies.cumulative(chances), draw)
      chances = jax.nn.one_hot(action, len(chances), dtype=jnp.float32)
    return types.Transition(
      features=start.features,
      reward=products.dot(chances, rewards) + start.bonus,
      discount=1.0,
      next_features=products.row_sum(next_features * chances[:, None]),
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
