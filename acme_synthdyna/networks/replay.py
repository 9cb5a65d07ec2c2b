"""Trains a network on batches from a sample model, as DQN does."""

from collections.abc import Callable
import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import optax

from acme_synthdyna import types
from acme_synthdyna.networks import config as config_lib
from acme_synthdyna.networks import memory
from acme_synthdyna.networks import values
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.planning import value_updates

_TARGET_PACE = 0.06  # The share of the way that the target moves in an update.
_FLOATS_PER_INPUT = 16


@dataclasses.dataclass(frozen=True)
class Replaying(values.Trainer[config_lib.ReplayConfig]):
  """One batch after each real step. `state.memory` is the model's state.

  Attributes:
    model: builds a sample model from the config and the problem; by default
      replay.
  """

  model: Callable[[Any, types.Problem], Any] | None = None

  weight_decay = 0.05

  @property
  def batches(self) -> int:
    """How many follow a real step. At 0 it learns from that step alone."""
    return 1

  @property
  def head_step(self) -> types.Scalar | None:
    """SGD's step on the head, or None for Adam's."""
    return None

  @property
  def update_noise(self) -> algorithm.Noise:
    return algorithm.Noise(
      uniform=self.batches * self.config.network_batch_size
    )

  @property
  def train_floats(self) -> int:
    width = (
      _FLOATS_PER_INPUT * self.network.width + 4 * self.problem.num_features
    )
    return self.config.network_batch_size * width

  @property
  def multiplies_matrices(self) -> bool:
    return self.batches > 0

  @property
  def _model(self) -> Any:
    if self.model:
      return self.model(self.config, self.problem)
    return memory.StepReplay(self.config, self.network.torso.inputs)

  def init(self, weights: values.Weights, key: jax.Array) -> tuple:
    training = self.first_training(weights)._replace(target=weights.params)
    return self._model.init(), training

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    weights = self.network.follow(state.weights, transition)
    state = state._replace(memory=self._model.observe(state.memory, transition))
    real = jax.tree_util.tree_map(jnp.asarray, transition[:6])

    if self.batches:
      return self._replay(state, weights, noise, real)
    training = self._fit(weights, state.model, tuple(x[None] for x in real))
    return self.trained(state, weights, training)

  def plan(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> algorithm.State:
    return self._replay(state, state.weights, noise) if self.batches else state

  def imagine(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> types.Transition | None:
    sample = functools.partial(self._model.sample, state.memory)
    return jax.vmap(sample)(noise.uniform) if self.batches else None

  def _replay(
    self,
    state: algorithm.State,
    weights: values.Weights,
    noise: algorithm.Noise,
    real: tuple | None = None,
  ) -> algorithm.State:
    """Trains on batches, each of which starts with any `real` transition."""

    def one(draw: jax.Array, is_real: jax.Array) -> tuple:
      sampled = self._model.sample(state.memory, draw)[:6]
      pairs = zip(real or sampled, sampled, strict=True)
      return tuple(jnp.where(is_real, *pair) for pair in pairs)

    def fit(training: values.Training, draws: jax.Array) -> tuple:
      batch = jax.vmap(one)(draws, jnp.arange(len(draws)) == 0)
      return self._fit(weights, training, batch), None

    draws = noise.uniform.reshape(self.batches, -1)
    return self.trained(
      state, weights, jax.lax.scan(fit, state.model, draws)[0]
    )

  def _fit(
    self, weights: values.Weights, training: values.Training, batch: tuple
  ) -> values.Training:
    """One semi-gradient update, with a target network (Mnih et al., 2015)."""
    network, target = self.network, weights._replace(params=training.target)

    def loss(params: dict, *fields: jax.Array) -> jax.Array:
      one = types.Transition(*fields)
      later = self.policy.backup(network.apply(target, one.next_features))
      outputs = network.outputs(weights._replace(params=params), one.features)
      output = value_updates.of_action(outputs, one.action)
      goal = one.reward + self.config.discount * one.discount * later
      error = jax.lax.stop_gradient(network.error(weights, output, goal))
      return one.ratio * -error * output

    gradient = jax.grad(
      lambda params: jax.vmap(lambda *x: loss(params, *x))(*batch).mean()
    )(training.params)
    training = self.descend(training, scale_lib.tamed(gradient), self.head_step)
    return training._replace(
      target=optax.incremental_update(
        training.params, training.target, _TARGET_PACE
      )
    )
