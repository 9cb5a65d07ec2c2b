"""TD with regularised corrections, a sound model-free learner off policy."""

import dataclasses

import jax
import jax.numpy as jnp

from acme_synthdyna import components
from acme_synthdyna import types
from acme_synthdyna.networks import config as network_config
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import settings
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import stepped
from acme_synthdyna.runtime import products


@dataclasses.dataclass(frozen=True, kw_only=True)
class TDRCConfig(network_config.StreamingConfig, settings.StepConfig):
  """TDRC's settings.

  Attributes:
    auxiliary_ratio: the correction weights' step size, over `step_size`.
    regularization: pulls the correction weights to zero. At 0 this is TDC.
  """

  auxiliary_ratio: float = settings.rate(1.0)
  regularization: float = settings.rate(1.0)


@dataclasses.dataclass(frozen=True)
class RegularizedCorrections(stepped.Stepped[TDRCConfig]):
  """TD(0), less a learned correction (Ghiassian et al., 2020, section 3)."""

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    return jnp.zeros_like(weights), ()

  def learn(
    self,
    state: algorithm.State,
    real: types.Transition,
    step: step_rules.Step,
    noise: algorithm.Noise,
  ) -> tuple:
    config, features, ratio = self.config, real.features, real.ratio
    step_size = step(real)
    error = ratio * self.td_error(state.weights, real)
    expected_error = products.dot(state.memory, features)
    bootstrap = config.discount * real.discount * real.next_features
    weights = state.weights + step_size * (
      error * features - ratio * expected_error * bootstrap
    )
    # An automatic step shrinks with the features, and the penalty must not.
    unit = state.scale.feature_unit**2 if config.step_size is None else 1
    correction = state.memory + config.auxiliary_ratio * step_size * (
      (error - expected_error) * features
      - config.regularization * unit * state.memory
    )
    return weights, correction


class TDRC(components.Agent):
  """TD with regularised corrections."""

  algorithm_type = RegularizedCorrections
  config_type = TDRCConfig
