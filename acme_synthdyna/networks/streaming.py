"""Trains a network on each real step once, with no memory."""

import dataclasses

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.networks import config as config_lib
from acme_synthdyna.networks import values
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.planning import value_updates


@dataclasses.dataclass(frozen=True)
class Streaming(values.Trainer[config_lib.StreamingConfig]):
  """TD(lambda), or Watkins's Q(lambda) (Sutton and Barto, 2018, 12.2, 12.10).

  `state.memory` is the eligibility trace.

  Attributes:
    head_step: names the setting that, if given, is the head's step.
  """

  head_step: str = 'step_size'

  weight_decay = 0.0

  @property
  def averaging(self) -> float:
    # One sample at a time is too noisy for the gaps between actions' values.
    return 1e-3 if self.is_control else super().averaging

  def init(self, weights: values.Weights, key: jax.Array) -> tuple:
    trace = jax.tree_util.tree_map(jnp.zeros_like, weights.params)
    return trace, self.first_training(weights)

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    network, config, real = self.network, self.config, transition
    weights = network.follow(state.weights, real)
    latest = weights._replace(params=state.model.params)

    def predict(params: dict) -> tuple[jax.Array, jax.Array]:
      outputs = network.outputs(weights._replace(params=params), real.features)
      return value_updates.of_action(outputs, real.action), outputs

    (output, outputs), gradient = jax.value_and_grad(predict, has_aux=True)(
      latest.params
    )
    later = self.policy.backup(network.apply(latest, real.next_features))
    discount, decay = (
      config.discount * real.discount,
      config.network_trace_decay,
    )
    error = network.error(weights, output, real.reward + discount * later)

    # A trace ends with its episode, and at an action that is not the best.
    runs_on = jnp.logical_not(real.first) & (output >= outputs.max())
    trace = jax.tree_util.tree_map(
      lambda old, new: real.ratio * (runs_on * old + new),
      state.memory,
      scale_lib.tamed(gradient),
    )
    step = getattr(config, self.head_step, None)
    training = self.descend(
      state.model,
      jax.tree_util.tree_map(lambda x: -error * x, trace),
      None if step is None else step * (1 - decay),
    )
    trace = jax.tree_util.tree_map(lambda x: discount * decay * x, trace)
    return self.trained(state._replace(memory=trace), weights, training)
