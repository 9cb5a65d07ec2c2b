"""Forgetful LSTD(lambda), after van Seijen and Sutton (2015)."""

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

_SWOLLEN = 100.0  # A row of the system, in units, sums to about 2.


@dataclasses.dataclass(frozen=True, kw_only=True)
class ForgetfulLSTDConfig(network_config.StreamingConfig, settings.StepConfig):
  """Forgetful LSTD's settings. Its `step_size` is the rate of forgetting.

  Attributes:
    trace_decay: lambda.
    iterations: passes towards the system's solution after each step.
  """

  trace_decay: float = settings.fraction(0.0)
  iterations: int = settings.count(5, high=1_000)


@dataclasses.dataclass(frozen=True)
class Forgetful(stepped.Stepped[ForgetfulLSTDConfig]):
  """Keeps a system `a @ w = b` that forgets along the features it visits.

  The system is stored multiplied by the step size, so that it may vary.
  """

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    identity = jnp.eye(len(weights), dtype=weights.dtype)
    return (identity, weights, jnp.zeros_like(weights)), ()

  def learn(
    self,
    state: algorithm.State,
    real: types.Transition,
    step: step_rules.Step,
    noise: algorithm.Noise,
  ) -> tuple:
    dot, config, features = products.dot, self.config, real.features
    a, b, trace = state.memory
    discount = config.discount * real.discount
    size = step(real)
    is_automatic = jnp.ndim(size) > 0
    # Each step counts in full, so less of an automatic one is needed.
    forget = size * real.ratio * features / (3 if is_automatic else 1)

    trace = real.ratio * jnp.where(real.first, 0, trace)
    trace += (1 - dot(trace, features)) * forget
    a += jnp.outer(
      trace, jnp.subtract(features, discount * real.next_features)
    ) - jnp.outer(forget, products.mix(features, a))
    b += real.reward * trace - dot(b, features) * forget
    pace: types.Scalar = 1.0
    if is_automatic:
      # The passes must not overshoot. A row that an odd reading has swollen
      # waits until it has been forgotten, and does not slow the others.
      units = state.scale.columns
      sums = units * dot(jnp.abs(a), 1 / units)
      is_usable = sums < _SWOLLEN
      pace = is_usable / jnp.maximum(1, (is_usable * sums).max() / 2)
    weights = jax.lax.fori_loop(
      0,
      config.iterations,
      lambda _, w: w + pace * (b - dot(a, w)),
      state.weights,
    )
    trace *= discount * config.trace_decay
    return weights, (a, b, trace)


class ForgetfulLSTD(components.Agent):
  """LSTD(lambda) that forgets old data as it revisits features."""

  algorithm_type = Forgetful
  config_type = ForgetfulLSTDConfig
