"""True online TD(lambda) (Sutton and Barto, 2018, section 12.5)."""

import dataclasses

import jax
import jax.numpy as jnp

from acme_synthdyna import components
from acme_synthdyna import types
from acme_synthdyna.networks import config as network_config
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import settings
from acme_synthdyna.planning import step_rules
from acme_synthdyna.runtime import products


@dataclasses.dataclass(frozen=True, kw_only=True)
class TDLambdaConfig(network_config.StreamingConfig, settings.StepConfig):
  """True online TD(lambda)'s settings.

  Attributes:
    trace_decay: lambda.
  """

  trace_decay: float = settings.fraction(0.5)


@dataclasses.dataclass(frozen=True)
class TrueOnline(algorithm.Stepped[TDLambdaConfig]):
  """Dutch traces, which carry the step size and the importance ratios."""

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    # The trace, as the next step will inherit it, and the previous weights.
    return (jnp.zeros_like(weights), weights), ()

  def learn(
    self,
    state: algorithm.State,
    real: types.Transition,
    step: step_rules.Step,
    noise: algorithm.Noise,
  ) -> tuple:
    config, features, ratio = self.config, real.features, real.ratio
    inherited, previous_weights = state.memory
    inherited = ratio * jnp.where(real.first, 0, inherited)
    direction = step(real) * ratio * features
    overlap = products.dot(inherited, features)
    trace = inherited + (1 - overlap) * direction

    error = self.td_error(state.weights, real)
    drift = products.dot(state.weights - previous_weights, features)
    weights = state.weights + error * trace + drift * (trace - direction)
    decay = config.trace_decay * config.discount * real.discount
    return weights, (decay * trace, state.weights)


class TDLambda(components.Agent):
  """True online TD(lambda)."""

  algorithm_type = TrueOnline
  config_type = TDLambdaConfig
