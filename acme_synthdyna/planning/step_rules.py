"""Step rules: how far each update moves the weights."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.runtime import products

# The automatic step size is in units of 1 / (largest squared feature norm). It
# is half as large after this many steps for each weight and step of horizon.
_FIRST_STEP, _LAST_STEP, _PATIENCE = 0.3, 0.005, 20
_SHORTEST_HORIZON, _LONGEST_HORIZON = 5, 100
# In control a few actions get most of the data, so their step falls sooner.
# That of any other is still a half after this many visits.
_CONTROL_PATIENCE, _VISITS = 5, 10


class StepRule(Protocol):
  """Gives step sizes from its own state. Built as `Rule(config, problem)`."""

  def init(self, weights: types.Tree) -> types.Tree:
    """Returns the first state."""

  def update(
    self, state: types.Tree, real: types.Transition, td_error: jax.Array
  ) -> types.Tree:
    """Returns the state after a real transition, before it is learned from."""

  def step_size(
    self,
    state: types.Tree,
    scale: scale_lib.Scale,
    step: jax.Array,
    real: types.Transition | None,
  ) -> types.Scalar:
    """The step for a real transition, or a planned one. Rehearsals ask too."""


class Constant(NamedTuple):
  """The step size that the user gave, exactly."""

  size: types.Scalar

  def init(self, weights: types.Tree) -> tuple:
    return ()

  def update(self, state: tuple, *_: Any) -> tuple:
    return state

  def step_size(self, *_: Any) -> types.Scalar:
    return self.size


class Counts(NamedTuple):
  """Of weights, terminations, and [A, d] each feature's share in visits."""

  weights: jax.Array
  endings: jax.Array
  visits: jax.Array


class Falling:
  """Ours: falls with time, but stays large in control for a rare action."""

  def __init__(self, config: Any, problem: types.Problem):
    self._discount, self._is_control = config.discount, config.acting.is_control
    self._shape = problem.num_actions, problem.num_features * self._is_control

  def init(self, weights: types.Tree) -> Counts:
    size = sum(map(jnp.size, jax.tree_util.tree_leaves(weights)))
    shape = self._shape if self._is_control else ()
    return Counts(
      jnp.float32(size), jnp.float32(0), jnp.zeros(shape, jnp.float32)
    )

  def update(
    self, state: Counts, real: types.Transition, td_error: jax.Array
  ) -> Counts:
    visits = state.visits
    if self._is_control:
      taken = jnp.arange(len(visits)) == real.action
      visits += jnp.outer(taken, _shares(real.features))
    return Counts(state.weights, state.endings + (1 - real.discount), visits)

  def step_size(
    self,
    state: Counts,
    scale: scale_lib.Scale,
    step: jax.Array,
    real: types.Transition | None,
  ) -> jax.Array:
    # Short episodes cut a long horizon short.
    ending_rate = state.endings / (1 + jnp.float32(step))
    decay = jnp.maximum(1 - self._discount, jnp.minimum(ending_rate, 0.1))
    horizon = 1 / jnp.clip(decay, 1 / _LONGEST_HORIZON, 1 / _SHORTEST_HORIZON)
    patience = _CONTROL_PATIENCE if self._is_control else _PATIENCE
    age = jnp.float32(step) / (patience * horizon * state.weights)
    size = _LAST_STEP + (_FIRST_STEP - _LAST_STEP) / (1 + age**2)
    size = jnp.minimum(size, 1 / scale.ratio)
    if self._is_control and real:
      shares = _shares(real.features)
      seen = products.dot(state.visits[real.action], shares)
      visits = seen / jnp.maximum(products.dot(shares, shares), 1e-30)
      size = jnp.maximum(size, _VISITS / (_VISITS + visits))
    return size / scale.feature_unit**2


def _shares(features: types.Array) -> jax.Array:
  """Each feature's share of their squared norm; zeros if that is 0."""
  squares = jnp.square(features)
  return squares / jnp.maximum(squares.sum(), 1e-30)


def given_or(
  chosen: types.Scalar | None, automatic: types.Scalar
) -> types.Scalar:
  """A setting exactly as given, or `automatic` where it was left at None."""
  return automatic if chosen is None else chosen
