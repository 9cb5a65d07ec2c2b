"""Expectation models, learned online from each real transition."""

import abc
import dataclasses
import math
from typing import Any, NamedTuple, Protocol

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from acme_synthdyna import types
from acme_synthdyna.agents.gradient_dyna import config as config_lib
from acme_synthdyna.agents.gradient_dyna import networks
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import value_updates
from acme_synthdyna.runtime import lookups
from acme_synthdyna.runtime import products
from acme_synthdyna.runtime import xla

# Adam's automatic step, over the share of an error that a linear one closes.
_ADAM_STEP = 0.03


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


class Proxy(NamedTuple):
  """[A * d] linear weights for one number, and their step rule's state."""

  weights: types.Tree
  rule: types.Tree


@dataclasses.dataclass
class _Regression(abc.ABC):
  """A Haiku network, trained on the squared error for the action taken.

  A step rule may run several learners, which is too dear for a whole model. So
  it tunes two proxies: one for the reward, and one for a sketch of the next
  features. The two may then change at different rates, except in control.
  There a plan would seek out any loop in which the two disagree.
  """

  _config: config_lib.Config
  _problem: types.Problem
  _rule: step_rules.StepRule
  _one_hot: bool

  @property
  def _network(self) -> Any:
    return hk.without_apply_rng(hk.transform(self._forward))

  @abc.abstractmethod
  def _forward(self, features: jax.Array) -> jax.Array:
    """The network."""

  def _params(self, key: jax.Array) -> hk.Params:
    return self._network.init(
      key, jnp.zeros(self._problem.num_features, jnp.float32)
    )

  def _taken(self, real: types.Transition) -> jax.Array:
    """[A] the weight of each action's error."""
    taken = jax.nn.one_hot(
      real.action, self._problem.num_actions, dtype=jnp.float32
    )
    return taken * self._weighted(real).ratio

  def _weighted(self, real: types.Transition) -> types.Transition:
    return real if self._config.weight_model else real._replace(ratio=1.0)

  def init_steps(self, state: algorithm.State) -> tuple[Proxy, ...]:
    """The two proxies, before any experience; none if the step was given."""
    zeros = jnp.zeros(math.prod(self._problem), jnp.float32)
    if isinstance(self._rule, step_rules.Constant):
      return ()
    return (Proxy(zeros, self._rule.init(zeros)),) * 2

  def tune(
    self, state: algorithm.State, real: types.Transition
  ) -> tuple[Proxy, ...]:
    """The proxies, after a real transition."""

    def tuned(proxy: Proxy, target: types.Scalar) -> Proxy:
      sample = self._weighted(real)._replace(reward=target, discount=0.0)
      lesson = step_rules.Lesson(
        sample,
        0.0,
        state.scale,
        lambda weights, step: value_updates.td(
          weights, sample, 0.0, step(self._weighted(real))
        ),
        lambda weights, _: value_updates.td_error(weights, sample, 0.0),
      )
      rule, weights = self._rule.update(proxy.rule, proxy.weights, lesson)
      return Proxy(weights, rule)

    return tuple(map(tuned, state.step_rule, self._targets(state, real)))

  def _targets(
    self, state: algorithm.State, real: types.Transition
  ) -> tuple[types.Scalar, types.Scalar]:
    """What the two proxies predict."""
    random = np.random.RandomState(0)
    sketch = random.standard_normal(self._problem.num_features).astype('f4')
    later = real.discount * real.next_features / state.scale.feature_unit
    return real.reward, products.dot(sketch, later)

  def _steps(
    self, state: algorithm.State, real: types.Transition
  ) -> list[types.Scalar]:
    """The step sizes for the reward, and for the next features."""
    rules = [proxy.rule for proxy in state.step_rule] or [(), ()]
    steps = [
      self._rule.step(x, state.scale)(self._weighted(real)) for x in rules
    ]
    return (
      [jnp.maximum(*steps)] * 2 if self._config.acting.is_control else steps
    )


class LinearModel(_Regression):
  """Least mean squares. In prediction, the rewards are their proxy's."""

  def _forward(self, features: jax.Array) -> jax.Array:
    return networks.LinearNetwork(self._problem.num_actions)(features)

  def init(self, key: jax.Array) -> tuple:
    return self._params(key), ()

  def predict(
    self, state: algorithm.State, features: types.Array
  ) -> tuple[jax.Array, jax.Array]:
    table = self._table(state, features)
    return table[:, -1], table[:, :-1]

  def _table(self, state: algorithm.State, features: types.Array) -> jax.Array:
    if not self._one_hot:
      return self._network.apply(state.model[0], features)
    (matrix,) = jax.tree_util.tree_leaves(state.model[0])
    return lookups.hot_row(features, matrix).reshape(-1, len(features) + 1)

  def init_steps(self, state: algorithm.State) -> tuple[Proxy, ...]:
    if not (proxies := super().init_steps(state)):
      return ()
    (matrix,) = jax.tree_util.tree_leaves(state.model[0])
    known = matrix.reshape(*self._problem, -1)[..., -1].T.ravel()
    return proxies[0]._replace(weights=known), proxies[1]

  def learn(
    self, state: algorithm.State, transition: types.Transition
  ) -> tuple:
    (size, actions), real = self._problem, transition
    table = self._table(state, real.features)
    target = jnp.append(real.discount * real.next_features, real.reward)
    errors = self._taken(real)[:, None] * (target[None] - table)
    inputs = jnp.multiply(self._steps(state, real)[1], real.features)
    add_outer = lookups.add_hot_outer if self._one_hot else products.add_outer

    def learned(matrix: jax.Array) -> jax.Array:
      matrix = add_outer(matrix, inputs, errors)
      if state.step_rule and not self._config.acting.is_control:
        columns = range(size, actions * (size + 1), size + 1)
        rewards = state.step_rule[0].weights.reshape(actions, size, 1)
        for column, values in zip(columns, rewards, strict=True):
          matrix = jax.lax.dynamic_update_slice(matrix, values, (0, column))
      return matrix

    return jax.tree_util.tree_map(learned, state.model[0]), ()


class MlpModel(_Regression):
  """An MLP trained by Adam, in units of the features' and rewards' sizes."""

  def _forward(self, features: jax.Array) -> jax.Array:
    return networks.MlpNetwork(
      self._problem.num_actions, self._config.hidden_units
    )(features)

  def init(self, key: jax.Array) -> tuple:
    params = self._params(key)
    return params, optax.adam(1.0).init(params)

  def predict(
    self, state: algorithm.State, features: types.Array
  ) -> tuple[jax.Array, jax.Array]:
    unit = state.scale.feature_unit
    table = self._network.apply(state.model[0], features / unit)
    return state.scale.reward_unit * table[:, -1], unit[None] * table[:, :-1]

  def learn(
    self, state: algorithm.State, transition: types.Transition
  ) -> tuple:
    real, unit = transition, state.scale.feature_unit
    target = jnp.append(
      real.discount * real.next_features / unit,
      real.reward / state.scale.reward_unit,
    )

    params, moments = state.model
    table, pull_back = jax.vjp(
      lambda params: self._network.apply(params, real.features / unit), params
    )
    # The squared error's gradient. XLA would work it out again for each weight.
    errors = xla.read_now(
      lambda _: self._taken(real)[:, None] * (table - target[None]), real.action
    )
    share = (jnp.maximum(*self._steps(state, real)) * unit**2).mean()
    rate = step_rules.given_or(
      self._config.model_step_size, lambda _: _ADAM_STEP * share
    )
    gradient = scale_lib.tamed(pull_back(errors)[0])
    updates, moments = optax.adam(rate(real)).update(gradient, moments)
    return optax.apply_updates(params, updates), moments


MODELS: dict[str, Any] = {'linear': LinearModel, 'mlp': MlpModel}
