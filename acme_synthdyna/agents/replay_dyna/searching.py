"""Dyna in which a search control picks the places to plan from."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.agents.replay_dyna import config as config_lib
from acme_synthdyna.agents.replay_dyna import local_memory
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import distinct_states
from acme_synthdyna.planning import search_control as search_lib
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import stepped
from acme_synthdyna.planning.sparse import base as sparse_base
from acme_synthdyna.runtime import streams


@dataclasses.dataclass(frozen=True)
class SearchingDyna(stepped.Stepped[config_lib.Config], stepped.TDAlgorithm):
  """Plans with the mean of what has followed each place.

  Attributes:
    search_control: picks the places; the config's by default.
  """

  search_control: search_lib.SearchControl | None = None

  needs_linear_values = False
  sized_by = 'memory_capacity'

  def on_sparse(self) -> type[algorithm.Algorithm]:
    return SparseSearching

  @property
  def _memory(self) -> local_memory.LocalMemory:
    return local_memory.LocalMemory(self.config, self.problem)

  @property
  def _search(self) -> Any:
    config = self.config
    if self.search_control:
      return search_lib.built(self.search_control, config, self.problem)
    return distinct_states.KINDS[config.search_control](
      self.problem, self._memory.num_places, config.exploration_bonus
    )

  @property
  def _learns_from_means(self) -> bool:
    """Whether a real update too goes all the way to its place's mean."""
    return isinstance(super().rule, step_rules.SelfTuning)

  @property
  def rule(self) -> step_rules.StepRule:
    return step_rules.Share(1.0) if self._learns_from_means else super().rule

  @property
  def update_noise(self) -> algorithm.Noise:
    return algorithm.Noise(uniform=1 + 2 * self.config.planning_steps)

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    return (), (self._memory.init(), self._search.init())

  def learn(
    self,
    state: algorithm.State,
    real: types.Transition,
    step: step_rules.Step,
    noise: algorithm.Noise,
  ) -> tuple:
    return self.td(state.weights, real, step), ()

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    search, before = self._search, state.weights
    start = search_lib.Start(
      transition.features, transition.target_probabilities, transition.action
    )
    value = self._valued_by(before)
    outcomes = self._memory.observe(state.model[0], transition, value)
    real = transition
    if self._learns_from_means:
      real = self._memory.expect(outcomes, start, value)
    state = super().update(state, real, noise)
    searched = search.observe(state.model[1], start, noise.uniform[0])
    searched = search_lib.reviewed(
      search, searched, self, transition, before, state.weights, is_real=True
    )
    return self.plan(state._replace(model=(outcomes, searched)), noise)

  def plan(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> algorithm.State:
    config, (outcomes, searched) = self.config, state.model
    review = functools.partial(search_lib.reviewed, self._search)
    step = step_rules.given_or(
      config.planning_step_size,
      step_rules.given_or(
        config.step_size, functools.partial(state.scale.steps, 1.0)
      ),
    )

    def plan(carry: tuple, draws: jax.Array) -> tuple[tuple, None]:
      before, searched = carry
      start = self._search.sample(searched, draws[0])
      planned = self._expect(before, outcomes, start, draws[1])
      after = self.td(before, planned, step)
      return (after, review(searched, self, planned, before, after)), None

    (weights, searched), _ = jax.lax.scan(
      plan, (state.weights, searched), noise.uniform[1:].reshape(-1, 2)
    )
    return state._replace(weights=weights, model=(outcomes, searched))

  def behaviour(
    self, state: algorithm.State, features: types.Array, given: types.Array
  ) -> types.Array:
    return distinct_states.untried_first(
      self._search,
      state.model[1],
      features,
      super().behaviour(state, features, given),
      getattr(self.config, 'first_tries', 0),
    )

  def imagine(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> types.Transition:
    outcomes, searched = state.model
    sample = getattr(self._search, 'any_start', self._search.sample)

    def one(draws: jax.Array) -> types.Transition:
      start = sample(searched, draws[0])
      return self._expect(state.weights, outcomes, start, draws[1])

    return jax.vmap(one)(noise.uniform[1:].reshape(-1, 2))

  def _valued_by(self, weights: types.Tree) -> local_memory.Value:
    return lambda x: self.policy.backup(self.value_function.apply(weights, x))

  def _expect(
    self,
    weights: types.Tree,
    outcomes: local_memory.Outcomes,
    start: search_lib.Start,
    draw: jax.Array,
  ) -> types.Transition:
    if start.action is None:
      action = streams.to_index(draw, jnp.int32(self.problem.num_actions))
      start = start._replace(action=action)
    return self._memory.expect(outcomes, start, self._valued_by(weights))


@dataclasses.dataclass(frozen=True)
class SparseSearching(sparse_base.OnSparse, SearchingDyna):
  """The same on sparse features."""
