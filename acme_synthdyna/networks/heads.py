"""Runs a linear algorithm as a head over a torso that is learned.

Expectation models, LSTD, true online traces and SynthDyna's generator need
values that are linear in the features. So the torso learns from a TD loss of
its own, and the linear algorithm learns what the torso's values leave over. It
sees rewards shaped by those values (Ng, Harada and Russell, 1999), and adds its
own values to them.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.networks import config as config_lib
from acme_synthdyna.networks import replay
from acme_synthdyna.networks import streaming
from acme_synthdyna.networks import values
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import value_updates

_SHARE_IN_CONTROL = 0.003


class Weights(NamedTuple):
  """The network's weights, and the linear head's."""

  network: values.Weights
  head: jax.Array


class Memory(NamedTuple):
  """What the two learners carry, beyond the fields of the shared State."""

  network_memory: types.Tree
  network_training: values.Training
  head_memory: types.Tree
  head_scale: scale_lib.Scale


@dataclasses.dataclass(frozen=True)
class OverTorso(values.WithNetwork[config_lib.Config]):
  """`state.model` and `state.step_rule` are the head's.

  Attributes:
    head_type: the linear algorithm.
    head_parts: its parts, as pairs of a keyword and a value.
  """

  head_type: Any
  head_parts: tuple = ()

  @property
  def head(self) -> algorithm.Algorithm:
    problem = self.problem._replace(num_features=self.network.width + 1)
    parts = {'step_rule': _slow} if self.is_control else {}
    return self.head_type(
      self.config, problem, acting=self.acting, **parts | dict(self.head_parts)
    )

  @property
  def _trainer(self) -> values.Trainer:
    config: Any = self.config
    shared: Any = dict(value_function=self.network, acting=self.acting)
    if isinstance(config, config_lib.ReplayConfig):
      return replay.Replaying(config, self.problem, **shared)
    return streaming.Streaming(config, self.problem, head_step='', **shared)

  @property
  def update_noise(self) -> algorithm.Noise:
    uniform, normal = self.head.update_noise
    return algorithm.Noise(uniform + self._trainer.update_noise.uniform, normal)

  @property
  def train_noise(self) -> algorithm.Noise:
    return self.head.train_noise

  @property
  def train_period(self) -> int:
    return self.head.train_period

  @property
  def train_floats(self) -> int:
    return self.head.train_floats + self._trainer.train_floats

  @property
  def multiplies_matrices(self) -> bool:
    return self._trainer.multiplies_matrices

  def first_weights(self, key: jax.Array, given: Any = None) -> Weights:
    return Weights(
      self._trainer.first_weights(key), self.head.first_weights(key)
    )

  def init(self, weights: Weights, key: jax.Array) -> tuple:
    memory, model = self.head.init(weights.head, key)
    scale = scale_lib.first(weights.head, self.head.problem.num_features)
    carried, training = self._trainer.init(weights.network, key)
    return Memory(carried, training, memory, scale), model

  def init_steps(self, state: algorithm.State) -> types.Tree:
    return self.head.init_steps(_of_head(state))

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    theirs, ours = self._parted(noise)
    network = self._trainer.update(_of_network(state), transition, theirs)
    shaped, head = (
      self._shaped(state, network.weights, transition),
      _of_head(state),
    )
    # A learned feature that is small now may grow, so it is never magnified.
    scale = head.scale._replace(steadiness=0 * head.scale.steadiness)
    head = head._replace(scale=scale_lib.follow(scale, shaped))
    return _joined(state, network, self.head.update(head, shaped, ours))

  def _parted(self, noise: algorithm.Noise) -> tuple[algorithm.Noise, ...]:
    """The network's draws, and the head's."""
    if not (count := self._trainer.update_noise.uniform):
      return algorithm.Noise(None, None), noise
    return algorithm.Noise(noise.uniform[:count], None), noise._replace(
      uniform=noise.uniform[count:]
    )

  def _shaped(
    self,
    state: algorithm.State,
    weights: values.Weights,
    real: types.Transition,
  ) -> types.Transition:
    """A real transition, as the head sees it."""
    features, base = self._view(weights, real.features)
    next_features, next_base = self._view(weights, real.next_features)
    before = value_updates.of_action(base, real.action)
    later = self.policy.backup(next_base)
    if self.is_control:
      # The head backs up its own best action, which may not be the sum's.
      rest = self.head.action_values(_of_head(state), next_features)
      later = self.policy.backup(next_base + rest) - self.policy.backup(rest)
    return real._replace(
      features=features,
      reward=real.reward
      + self.config.discount * real.discount * later
      - before,
      next_features=next_features,
    )

  def train(self, state: algorithm.State, noise: algorithm.Noise) -> Any:
    return self.head.train(_of_head(state), noise)

  def train_losses(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> dict[str, jax.Array]:
    return self.head.train_losses(_of_head(state), noise)

  def losses(
    self, state: algorithm.State, transition: types.Transition
  ) -> dict[str, types.Scalar]:
    shaped = self._shaped(state, state.weights.network, transition)
    own = super().losses(state, transition)
    return self.head.losses(_of_head(state), shaped) | own

  def step_size(
    self, state: algorithm.State, transition: types.Transition
  ) -> types.Scalar:
    return self.config.network_step_size

  def plan(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> algorithm.State:
    theirs, ours = self._parted(noise)
    network = _of_network(state)
    if theirs.uniform is not None:
      network = self._trainer.plan(network, theirs)
    return _joined(state, network, self.head.plan(_of_head(state), ours))

  def imagine(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> types.Transition | None:
    return self.head.imagine(_of_head(state), self._parted(noise)[1])

  def value(self, state: algorithm.State, features: types.Array) -> jax.Array:
    if self.is_control:
      return self.policy.backup(self.action_values(state, features))
    features, base = self._view(state.weights.network, features)
    return self.policy.backup(base) + self.head.value(_of_head(state), features)

  def action_values(
    self, state: algorithm.State, features: types.Array
  ) -> jax.Array:
    features, base = self._view(state.weights.network, features)
    return base + self.head.action_values(_of_head(state), features)

  def _view(self, weights: values.Weights, vector: types.Array) -> tuple:
    """The head's features of an observation, and the network's own values."""
    features = self.network.features(weights, vector)
    own = self.network.expand(weights, self.network.head(weights, features))
    # No longer than 1, so that a step size means what it does for one-hot ones.
    longest = (1 + len(features)) ** 0.5
    return jnp.append(features, jnp.float32(1)) / longest, own


def _slow(config: Any, problem: types.Problem) -> step_rules.StepRule:
  """The head's step in control, where it does not tune itself.

  A fast head predicts best, by following the errors of the action just
  taken. But that swamps the small gaps between the actions' values.
  """
  return step_rules.Share(_SHARE_IN_CONTROL)


def _of_head(state: algorithm.State) -> algorithm.State:
  return state._replace(
    weights=state.weights.head,
    memory=state.memory.head_memory,
    scale=state.memory.head_scale,
  )


def _of_network(state: algorithm.State) -> algorithm.State:
  return state._replace(
    weights=state.weights.network,
    memory=state.memory.network_memory,
    model=state.memory.network_training,
  )


def _joined(
  state: algorithm.State, network: algorithm.State, head: algorithm.State
) -> algorithm.State:
  return head._replace(
    weights=Weights(network.weights, head.weights),
    memory=Memory(network.memory, network.model, head.memory, head.scale),
    scale=state.scale,
  )
