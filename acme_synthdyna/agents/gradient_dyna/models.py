"""Expectation models, learned online from each real transition."""

import abc
from collections.abc import Callable
import dataclasses
from typing import Any, Protocol

import haiku as hk
import jax
import jax.numpy as jnp
import optax

from acme_synthdyna import types
from acme_synthdyna.agents.gradient_dyna import config as config_lib
from acme_synthdyna.agents.gradient_dyna import networks
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.planning import step_rules

# Adam's automatic step, as a multiple of a linear learner's.
_ADAM_STEP = 0.01


class ExpectationModel(Protocol):
  """Predicts the mean next step. Built as `Model(config, problem)`."""

  def init(self, key: jax.Array) -> Any:
    """Returns the first `state.model`, a pytree of arrays."""

  def learn(self, state: algorithm.State, transition: types.Transition) -> Any:
    """Returns `state.model` after one real transition."""

  def predict(
    self, state: algorithm.State, features: types.Array
  ) -> tuple[jax.Array, jax.Array]:
    """Returns [A] rewards, and [A, d] next features times their discount."""


@dataclasses.dataclass
class _Regression(abc.ABC):
  """A Haiku network, trained on the squared error for the action taken."""

  _config: config_lib.Config
  _problem: types.Problem
  _step_size: Callable[[algorithm.State, types.Transition], types.Scalar]

  @property
  def _network(self) -> Any:
    return hk.without_apply_rng(hk.transform(self._forward))

  @abc.abstractmethod
  def _forward(self, features: jax.Array) -> jax.Array:
    """The network."""

  @abc.abstractmethod
  def _optimizer(
    self, step_size: Any, feature_unit: Any
  ) -> optax.GradientTransformation:
    """The optimiser, given the step rule's step."""

  def _units(self, scale: scale_lib.Scale) -> tuple[types.Scalar, types.Scalar]:
    """The sizes of feature and reward that the network sees as 1."""
    return 1, 1

  def init(self, key: jax.Array) -> tuple:
    features = jnp.zeros(self._problem.num_features, jnp.float32)
    params = self._network.init(key, features)
    return params, self._optimizer(1.0, 1.0).init(params)

  def predict(
    self, state: algorithm.State, features: types.Array
  ) -> tuple[jax.Array, jax.Array]:
    feature_unit, reward_unit = self._units(state.scale)
    table = self._network.apply(state.model[0], features / feature_unit)
    return reward_unit * table[:, -1], feature_unit * table[:, :-1]

  def learn(
    self, state: algorithm.State, transition: types.Transition
  ) -> tuple:
    feature_unit, reward_unit = self._units(state.scale)
    target = jnp.append(
      transition.discount * transition.next_features / feature_unit,
      transition.reward / reward_unit,
    )
    taken = jax.nn.one_hot(
      transition.action, self._problem.num_actions, dtype=jnp.float32
    )
    if self._config.weight_model:
      taken *= transition.ratio

    def loss(params: hk.Params) -> jax.Array:
      table = self._network.apply(params, transition.features / feature_unit)
      return jnp.sum(taken[:, None] * optax.l2_loss(table - target[None]))

    params, optimizer_state = state.model
    optimizer = self._optimizer(
      self._step_size(state, transition), feature_unit
    )
    updates, optimizer_state = optimizer.update(
      jax.grad(loss)(params), optimizer_state
    )
    return optax.apply_updates(params, updates), optimizer_state


class LinearModel(_Regression):
  """Least mean squares, which needs no change of units."""

  def _forward(self, features: jax.Array) -> jax.Array:
    return networks.LinearNetwork(self._problem.num_actions)(features)

  def _optimizer(
    self, step_size: Any, feature_unit: Any
  ) -> optax.GradientTransformation:
    return optax.sgd(step_size)


class MlpModel(_Regression):
  """An MLP trained by Adam, in units of the largest features and reward."""

  def _forward(self, features: jax.Array) -> jax.Array:
    return networks.MlpNetwork(
      self._problem.num_actions, self._config.hidden_units
    )(features)

  def _optimizer(
    self, step_size: Any, feature_unit: Any
  ) -> optax.GradientTransformation:
    automatic = _ADAM_STEP * (step_size * feature_unit**2)
    return optax.adam(
      step_rules.given_or(self._config.model_step_size, automatic)
    )

  def _units(self, scale: scale_lib.Scale) -> tuple[types.Scalar, types.Scalar]:
    return scale.feature_unit, scale.reward_unit


MODELS = {'linear': LinearModel, 'mlp': MlpModel}
