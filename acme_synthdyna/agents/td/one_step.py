"""TD(0) and Q-learning, which are one algorithm."""

import dataclasses

from acme_synthdyna import components
from acme_synthdyna import types
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import settings
from acme_synthdyna.planning import step_rules


@dataclasses.dataclass(frozen=True, kw_only=True)
class TDConfig(settings.StepConfig):
  """TD(0)'s settings."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class QLearningConfig(settings.ControlConfig, settings.StepConfig):
  """Q-learning's settings."""


@dataclasses.dataclass(frozen=True)
class OneStep(algorithm.Stepped[settings.StepConfig], algorithm.TDAlgorithm):
  """One value update for each real real."""

  needs_linear_values = False

  def learn(
    self,
    state: algorithm.State,
    real: types.Transition,
    step: step_rules.Step,
    noise: algorithm.Noise,
  ) -> tuple:
    return self.td(state.weights, real, step), ()


class TD(components.Agent):
  """TD(0), the model-free baseline of "Should Models Be Accurate?"."""

  algorithm_type = OneStep
  config_type = TDConfig


class QLearning(components.Agent):
  """Linear Q-learning."""

  algorithm_type = OneStep
  config_type = QLearningConfig
