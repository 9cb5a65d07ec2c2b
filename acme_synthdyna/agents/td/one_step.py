"""TD(0) and Q-learning, which are one algorithm."""

import dataclasses

from acme_synthdyna import components
from acme_synthdyna import types
from acme_synthdyna.networks import config as network_config
from acme_synthdyna.networks import streaming
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import settings
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import stepped
from acme_synthdyna.planning.sparse import base as sparse_base


@dataclasses.dataclass(frozen=True, kw_only=True)
class TDConfig(network_config.StreamingConfig, settings.StepConfig):
  """TD(0)'s settings."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class QLearningConfig(
  settings.ExploringConfig, network_config.StreamingConfig, settings.StepConfig
):
  """Q-learning's settings."""

  network_trace_decay: float = settings.fraction(0.9)


@dataclasses.dataclass(frozen=True)
class OneStep(stepped.Stepped[settings.StepConfig], stepped.TDAlgorithm):
  """One value update for each real transition."""

  needs_linear_values = False
  with_network = streaming.Streaming

  def on_sparse(self) -> type[algorithm.Algorithm] | None:
    return SparseOneStep if type(self) is OneStep else None

  def learn(
    self,
    state: algorithm.State,
    real: types.Transition,
    step: step_rules.Step,
    noise: algorithm.Noise,
  ) -> tuple:
    return self.td(state.weights, real, step), ()


@dataclasses.dataclass(frozen=True)
class SparseOneStep(sparse_base.OnSparse, OneStep):
  """The same on sparse features."""


class TD(components.Agent):
  """TD(0), the model-free baseline of "Should Models Be Accurate?"."""

  algorithm_type = OneStep
  config_type = TDConfig


class QLearning(components.Agent):
  """Q-learning, which keeps no memory of past steps."""

  algorithm_type = OneStep
  config_type = QLearningConfig
