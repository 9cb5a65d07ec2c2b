"""Two bases for algorithms: steps by a rule, and one-step value updates."""

import abc
import dataclasses
import functools

import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import settings
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import value_functions
from acme_synthdyna.planning import value_updates


@dataclasses.dataclass(frozen=True)
class Stepped(algorithm.Algorithm[settings.ConfigT]):
  """An algorithm whose weights and memory are stepped by its step rule."""

  @abc.abstractmethod
  def learn(
    self,
    state: algorithm.State,
    real: types.Transition,
    step: step_rules.Step,
    noise: algorithm.Noise,
  ) -> tuple:
    """Returns the weights and the memory after a real transition."""

  @property
  def reads_scale(self) -> bool:
    return not isinstance(self.rule, step_rules.Constant)

  def init_steps(self, state: algorithm.State) -> types.Tree:
    return self.rule.init((state.weights, state.memory))

  def step_size(
    self, state: algorithm.State, transition: types.Transition
  ) -> types.Scalar:
    step = self.rule.step(state.step_rule, state.scale)
    return step_rules.typical(step, transition)

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    def learn(learner: tuple, step: step_rules.Step) -> tuple:
      now = state._replace(weights=learner[0], memory=learner[1])
      return self.learn(now, transition, step, noise)

    lesson = step_rules.Lesson(
      transition,
      self.config.discount,
      state.scale,
      learn,
      lambda before, after: self.td_error(before[0], transition, after[0]),
    )
    rule, (weights, memory) = self.rule.update(
      state.step_rule, (state.weights, state.memory), lesson
    )
    return state._replace(weights=weights, memory=memory, step_rule=rule)


@dataclasses.dataclass(frozen=True)
class TDAlgorithm(algorithm.Algorithm[settings.ConfigT]):
  """An algorithm made of one-step updates.

  Attributes:
    value_update: replaces TD(0) as that update.
  """

  _: dataclasses.KW_ONLY
  value_update: value_updates.ValueUpdate | None = None

  def td(
    self,
    weights: types.Tree,
    transition: types.Transition,
    step: step_rules.Step,
  ) -> types.Tree:
    """The weights after one update."""
    size, values = step(transition), self.value_function
    if self.value_update or not isinstance(values, value_functions.Linear):
      size = jnp.min(size)  # These take one step size for all features.
    update = self.value_update or functools.partial(
      value_updates.td, values=values, backup=self.policy.backup
    )
    return update(weights, transition, self.config.discount, size)
