"""Dyna with a sample model ("Should Models Be Accurate?", section 2)."""

from collections.abc import Callable
import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp

from acme_synthdyna import components
from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.agents.replay_dyna import config as config_lib
from acme_synthdyna.agents.replay_dyna import models
from acme_synthdyna.networks import replay
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import distinct_states
from acme_synthdyna.planning import search_control as search_lib
from acme_synthdyna.planning import step_rules
from acme_synthdyna.runtime import streams

# The automatic step goes all the way to a mean of outcomes.
_SEARCHED_SHARE = 1.0


@dataclasses.dataclass(frozen=True)
class NetworkDyna(replay.Replaying):
  """Dyna with a network, whose every batch includes the real transition."""

  config: config_lib.Config

  @property
  def batches(self) -> int:
    return self.config.planning_steps

  @property
  def head_step(self) -> types.Scalar | None:
    planned = self.config.planning_step_size
    return self.config.step_size if planned is None else planned


@dataclasses.dataclass(frozen=True)
class SampleDyna(algorithm.Stepped[config_lib.Config], algorithm.TDAlgorithm):
  """Applies one value update to a real transition, then to planned ones.

  Attributes:
    model: builds the sample model, which then decides where planning happens.
    search_control: decides that in its place, over a memory that forgets
      locally. If both are left alone, the config chooses.
  """

  model: Callable[[Any, types.Problem], models.SampleModel] = models.Replay
  search_control: search_lib.SearchControl | None = None

  needs_linear_values = False
  sized_by = 'memory_capacity'
  with_network = NetworkDyna

  def __post_init__(self) -> None:
    if self.search_control and self.model is not models.Replay:
      raise errors.InputError('Give a model or a search_control, not both.')

  @property
  def _search(self) -> Any:
    kind = self.config.search_control
    if (
      self.search_control or self.model is not models.Replay or kind == 'recent'
    ):
      return self.search_control
    return distinct_states.KINDS[kind](
      self.problem, self._local.num_places, self.config.exploration_bonus
    )

  @property
  def _local(self) -> models.LocalReplay:
    return models.LocalReplay(self.config, self.problem)

  @property
  def update_noise(self) -> algorithm.Noise:
    steps = self.config.planning_steps
    return algorithm.Noise(uniform=1 + 2 * steps if self._search else steps)

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    if self._search:
      return (), (self._local.init(), self._search.init())
    return (), self.model(self.config, self.problem).init()

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    if self._search:
      return self._learn_and_search(state, transition, noise)
    model = self.model(self.config, self.problem).observe(
      state.model, transition
    )
    return super().update(state._replace(model=model), transition, noise)

  def _learn_and_search(
    self, state: algorithm.State, real: types.Transition, noise: algorithm.Noise
  ) -> algorithm.State:
    """Plans after the step rule, which could judge only the places visited."""
    config, search, before = self.config, self._search, state.weights
    review = functools.partial(search_lib.reviewed, search)
    state = super().update(state, real, noise)
    outcomes = self._local.observe(state.model[0], real)
    start = search_lib.Start(
      real.features, real.target_probabilities, real.action
    )
    searched = search.observe(state.model[1], start, noise.uniform[0])
    searched = review(searched, self, real, before, state.weights, is_real=True)
    step = step_rules.given_or(
      config.planning_step_size,
      step_rules.given_or(
        config.step_size, functools.partial(state.scale.steps, _SEARCHED_SHARE)
      ),
    )

    def plan(carry: tuple, draws: jax.Array) -> tuple[tuple, None]:
      before, searched = carry
      planned = self._expect(
        state._replace(weights=before), outcomes, searched, draws
      )
      after = self.td(before, planned, step)
      return (after, review(searched, self, planned, before, after)), None

    (weights, searched), _ = jax.lax.scan(
      plan, (state.weights, searched), noise.uniform[1:].reshape(-1, 2)
    )
    return state._replace(weights=weights, model=(outcomes, searched))

  def _forgetting(self, state: algorithm.State) -> types.Scalar:
    """How much less each older outcome counts: the share of a tuned step."""
    if not isinstance(self.rule, step_rules.SelfTuning):
      return 0.0
    return self.rule.share(state.step_rule)

  def _expect(
    self,
    state: algorithm.State,
    outcomes: models.Outcomes,
    searched: Any,
    draws: jax.Array,
  ) -> types.Transition:
    start = self._search.sample(searched, draws[0])
    if start.action is None:
      action = streams.to_index(draws[1], jnp.int32(self.problem.num_actions))
      start = start._replace(action=action)
    return self._local.expect(
      outcomes,
      start,
      lambda x: self.policy.backup(self.value_function.apply(state.weights, x)),
      self._forgetting(state),
    )

  def learn(
    self,
    state: algorithm.State,
    real: types.Transition,
    step: step_rules.Step,
    noise: algorithm.Noise,
  ) -> tuple:
    config, model = self.config, self.model(self.config, self.problem)
    weights = self.td(state.weights, real, step)
    step = step_rules.given_or(config.planning_step_size, step)

    def plan(weights: types.Tree, draw: jax.Array) -> tuple[types.Tree, None]:
      return self.td(weights, model.sample(state.model, draw), step), None

    if config.planning_steps and not self._search:
      weights, _ = jax.lax.scan(plan, weights, noise.uniform)
    return weights, ()

  def behaviour(
    self, state: algorithm.State, features: types.Array, given: types.Array
  ) -> types.Array:
    return distinct_states.untried_first(
      self._search,
      self._search and state.model[1],
      features,
      super().behaviour(state, features, given),
      getattr(self.config, 'first_tries', 0),
    )

  def imagine(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> types.Transition:
    if self._search:
      outcomes, searched = state.model
      expect = functools.partial(self._expect, state, outcomes, searched)
      return jax.vmap(expect)(noise.uniform[1:].reshape(-1, 2))
    model = self.model(self.config, self.problem)
    return jax.vmap(lambda draw: model.sample(state.model, draw))(noise.uniform)


class ReplayDyna(components.Agent):
  """Dyna that plans by replaying real transitions."""

  algorithm_type = SampleDyna
  config_type = config_lib.ReplayDynaConfig


class ReplayDynaQ(components.Agent):
  """Dyna-Q that plans by replaying real transitions."""

  algorithm_type = SampleDyna
  config_type = config_lib.ReplayDynaQConfig
