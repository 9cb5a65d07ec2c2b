"""TD(0) and Q-learning, which are one algorithm."""

import dataclasses

from acme_synthdyna import components
from acme_synthdyna import types
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class TDConfig(settings.StepConfig):
  """TD(0)'s settings."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class QLearningConfig(settings.ControlConfig, settings.StepConfig):
  """Q-learning's settings."""


@dataclasses.dataclass(frozen=True)
class OneStep(algorithm.TDAlgorithm[settings.StepConfig]):
  """One value update for each real transition."""

  needs_linear_values = False

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    step_size = self.step_size(state, transition)
    return state._replace(
      weights=self.learn(state.weights, transition, step_size)
    )


class TD(components.Agent):
  """TD(0), the model-free baseline of "Should Models Be Accurate?"."""

  algorithm_type = OneStep
  config_type = TDConfig


class QLearning(components.Agent):
  """Linear Q-learning."""

  algorithm_type = OneStep
  config_type = QLearningConfig
