"""Dyna with a sample model ("Should Models Be Accurate?", section 2)."""

from collections.abc import Callable
import dataclasses
from typing import Any

import jax

from acme_synthdyna import components
from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.agents.replay_dyna import config as config_lib
from acme_synthdyna.agents.replay_dyna import models
from acme_synthdyna.agents.replay_dyna import searching
from acme_synthdyna.networks import replay
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import stepped
from acme_synthdyna.planning.sparse import base as sparse_base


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
class SampleDyna(stepped.Stepped[config_lib.Config], stepped.TDAlgorithm):
  """Applies one value update to a real transition, then to planned ones.

  Attributes:
    model: builds the sample model, which also decides where planning happens.
  """

  model: Callable[[Any, types.Problem], models.SampleModel] = models.Replay

  needs_linear_values = False
  sized_by = 'memory_capacity'
  with_network = NetworkDyna

  @classmethod
  def build(
    cls, config: Any, problem: types.Problem, **parts: Any
  ) -> algorithm.Algorithm:
    if config.search_control == 'recent' and 'search_control' not in parts:
      return cls(config, problem, **parts)
    if 'model' in parts:
      raise errors.InputError('Give a model or a search_control, not both.')
    return searching.SearchingDyna(config, problem, **parts)

  def on_sparse(self) -> type[algorithm.Algorithm] | None:
    return SparseDyna if type(self) is SampleDyna else None

  @classmethod
  def part_names(cls) -> list[str]:
    return sorted([*super().part_names(), 'search_control'])

  @property
  def update_noise(self) -> algorithm.Noise:
    return algorithm.Noise(uniform=self.config.planning_steps)

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    return (), self.model(self.config, self.problem).init()

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    model = self.model(self.config, self.problem).observe(
      state.model, transition
    )
    return super().update(state._replace(model=model), transition, noise)

  def learn(
    self,
    state: algorithm.State,
    real: types.Transition,
    step: step_rules.Step,
    noise: algorithm.Noise,
  ) -> tuple:
    state = state._replace(weights=self.td(state.weights, real, step))
    return self._replay(state, step, noise), ()

  def plan_further(
    self, state: algorithm.State, noise: algorithm.Noise, left: jax.Array
  ) -> algorithm.State:
    usual = self.rule.step(state.step_rule, state.scale)
    # An automatic step falls to 0, so that the last samples add no noise.
    step = step_rules.given_or(self.config.step_size, lambda x: left * usual(x))
    return state._replace(weights=self._replay(state, step, noise))

  def _replay(
    self, state: algorithm.State, step: step_rules.Step, noise: algorithm.Noise
  ) -> types.Tree:
    config, model = self.config, self.model(self.config, self.problem)
    step = step_rules.given_or(config.planning_step_size, step)

    def plan(weights: types.Tree, draw: jax.Array) -> tuple[types.Tree, None]:
      return self.td(weights, model.sample(state.model, draw), step), None

    if not config.planning_steps:
      return state.weights
    return jax.lax.scan(plan, state.weights, noise.uniform)[0]

  def imagine(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> types.Transition:
    model = self.model(self.config, self.problem)
    return jax.vmap(lambda draw: model.sample(state.model, draw))(noise.uniform)


@dataclasses.dataclass(frozen=True)
class SparseDyna(sparse_base.OnSparse, SampleDyna):
  """The same on sparse features."""


class ReplayDyna(components.Agent):
  """Dyna that plans by replaying real transitions."""

  algorithm_type = SampleDyna
  config_type = config_lib.ReplayDynaConfig


class ReplayDynaQ(components.Agent):
  """Dyna-Q that plans by replaying real transitions."""

  algorithm_type = SampleDyna
  config_type = config_lib.ReplayDynaQConfig
