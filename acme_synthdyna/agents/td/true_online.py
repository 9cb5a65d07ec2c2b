"""True online TD(lambda) (Sutton and Barto, 2018, section 12.5)."""

import dataclasses
import functools
import math
from typing import Any

import jax
import jax.numpy as jnp

from acme_synthdyna import components
from acme_synthdyna import types
from acme_synthdyna.networks import config as network_config
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import settings
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import stepped
from acme_synthdyna.planning.sparse import base as sparse_base
from acme_synthdyna.runtime import lookups
from acme_synthdyna.runtime import products

_NEGLIGIBLE = 1e-5  # A trace that has decayed this far is dropped.


@dataclasses.dataclass(frozen=True, kw_only=True)
class TDLambdaConfig(network_config.StreamingConfig, settings.StepConfig):
  """True online TD(lambda)'s settings.

  Attributes:
    trace_decay: lambda.
  """

  trace_decay: float = settings.fraction(0.5)


@dataclasses.dataclass(frozen=True)
class TrueOnline(stepped.Stepped[TDLambdaConfig]):
  """Dutch traces, which carry the step size and the importance ratios."""

  def on_sparse(self) -> Any:
    if type(self) is not TrueOnline:
      return None
    decay = self.config.discount * self.config.trace_decay
    reach = math.log(_NEGLIGIBLE) / math.log(min(max(decay, 0.01), 1 - 1e-9))
    if reach * self.active > self.problem.num_features:
      return None
    return functools.partial(
      SparseTrueOnline, reach=2 ** math.ceil(math.log2(reach))
    )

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


@dataclasses.dataclass(frozen=True)
class SparseTrueOnline(sparse_base.OnSparse, TrueOnline):
  """The same, with the trace as a sum over the latest `reach` steps' features.

  `state.memory` holds those steps' rows in the table, their amounts in the
  trace, and the latest state's value under the previous weights.
  """

  reach: int = 1

  def init(self, weights: Any, key: jax.Array) -> tuple:
    places = jnp.zeros((self.reach, self.problem.num_features), jnp.int32)
    amounts = jnp.zeros((self.reach, len(weights.shares)), jnp.float32)
    return (places, amounts, amounts[0]), ()

  def learn(
    self,
    state: algorithm.State,
    real: types.Transition,
    step: step_rules.Step,
    noise: algorithm.Noise,
  ) -> tuple:
    config, values, table = self.config, self.value_function, state.weights
    places, amounts, previous = state.memory
    here, slot = values.places(real.features, 0), state.step % self.reach
    amounts = real.ratio * jnp.where(real.first, 0, amounts)
    # Each place in a vector of numbers has features of its own.
    overlap = products.mix(jnp.float32(places == here[None]).sum(1), amounts)
    direction = step(real) * real.ratio
    is_new = (jnp.arange(self.reach) == slot)[:, None]
    places = jnp.where(is_new, here[None], places)
    amounts = jnp.where(is_new, ((1 - overlap) * direction)[None], amounts)

    now = values.predictions(table, real)
    (later,) = values.each(table, real.next_features)
    error = real.reward + config.discount * real.discount * later - now
    drift = jnp.where(real.first, 0, now - previous)
    moves = (error + drift)[None] * amounts - is_new * (drift * direction)[None]
    rows = jax.lax.fori_loop(
      0,
      self.reach,
      lambda i, x: lookups.add(x, places[i], moves[i]),
      table.rows,
    )
    decay = config.trace_decay * config.discount * real.discount
    return table._replace(rows=rows), (places, decay * amounts, later)


class TDLambda(components.Agent):
  """True online TD(lambda)."""

  algorithm_type = TrueOnline
  config_type = TDLambdaConfig
