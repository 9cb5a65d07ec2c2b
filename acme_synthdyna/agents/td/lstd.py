"""Forgetful LSTD(lambda), after van Seijen and Sutton (2015)."""

import dataclasses

import jax
import jax.numpy as jnp

from acme_synthdyna import components
from acme_synthdyna import types
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import settings
from acme_synthdyna.runtime import products


@dataclasses.dataclass(frozen=True, kw_only=True)
class ForgetfulLSTDConfig(settings.StepConfig):
  """Forgetful LSTD's settings. Its `step_size` is the rate of forgetting.

  Attributes:
    trace_decay: lambda.
    iterations: passes towards the system's solution after each step.
  """

  trace_decay: float = settings.fraction(0.0)
  iterations: int = settings.count(5, high=1_000)


@dataclasses.dataclass(frozen=True)
class Forgetful(algorithm.Algorithm[ForgetfulLSTDConfig]):
  """Keeps a system `a @ w = b` that forgets along the features it visits.

  The system is stored multiplied by the step size, so that it may vary.
  """

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    identity = jnp.eye(len(weights), dtype=weights.dtype)
    return (identity, weights, jnp.zeros_like(weights)), ()

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    dot, config, features = products.dot, self.config, transition.features
    a, b, trace = state.memory
    discount = config.discount * transition.discount
    step_size = self.step_size(state, transition)
    if config.step_size is None:
      step_size /= 3  # Each step counts in full, so less is needed.
    forget = step_size * transition.ratio * features

    trace = transition.ratio * jnp.where(transition.first, 0, trace)
    trace += (1 - dot(trace, features)) * forget
    a += jnp.outer(
      trace, jnp.subtract(features, discount * transition.next_features)
    ) - jnp.outer(forget, products.mix(features, a))
    b += transition.reward * trace - dot(b, features) * forget
    weights = jax.lax.fori_loop(
      0, config.iterations, lambda _, w: w + b - dot(a, w), state.weights
    )
    trace *= discount * config.trace_decay
    return state._replace(weights=weights, memory=(a, b, trace))


class ForgetfulLSTD(components.Agent):
  """LSTD(lambda) that forgets old data as it revisits features."""

  algorithm_type = Forgetful
  config_type = ForgetfulLSTDConfig
