"""Ours: SynthDyna for control, over features that its own meta-loss learns.

A network gives each action a base value and a few features, and the action's
value is `base + fast . features`. Only the fast weights learn from a real step,
and from the generator. The meta-loss relives that, and trains the network as
well as the generator. So the features become those in which a few steps of
experience tell what has changed.
"""

from collections.abc import Callable
import dataclasses
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import optax

from acme_synthdyna import types
from acme_synthdyna.agents.synthdyna import config as config_lib
from acme_synthdyna.agents.synthdyna import contextual
from acme_synthdyna.agents.synthdyna import learning
from acme_synthdyna.agents.synthdyna import losses
from acme_synthdyna.agents.synthdyna import networks
from acme_synthdyna.networks import memory
from acme_synthdyna.networks import values
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import places
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.planning import value_updates
from acme_synthdyna.runtime import products

_STEP = 0.2  # The automatic step on the fast weights.
_LARGEST_WEIGHT = 5.0  # Off policy, TD(0) on them could otherwise diverge.
_TARGET_PACE = 0.15  # The share of the way that the target moves in an update.
_FLOATS_PER_INPUT = 16
_LARGEST_REWARD = 100.0  # In units. Only an odd reward should reach it.


@dataclasses.dataclass(frozen=True)
class FeatureNetwork(values.Network):
  """A network with a second head, of `size` features for each action."""

  size: int

  def init(
    self, key: jax.Array, num_features: int, outputs: int
  ) -> values.Weights:
    weights = super().init(key, num_features, outputs)
    shape = self.width, 1 + outputs, self.size
    # At zero, neither the features nor their weights would get a gradient.
    drawn = jax.random.normal(jax.random.fold_in(key, 1), shape, jnp.float32)
    head = {'w': 0.5 * drawn / self.width**0.5, 'b': 0 * drawn[0]}
    return weights._replace(
      params=weights.params | {'features': head},
      fast=jnp.zeros(self.size, jnp.float32),
    )

  def table(self, weights: values.Weights, vector: types.Array) -> jax.Array:
    """[A, 1 + size] each action's base value and features, in units of reward.

    Its gradient is divided by the head's slope, as in `Network.error`.
    """
    hidden, unit = self.features(weights, vector), weights.rewards.unit
    output = self.head(weights, hidden)
    features = jnp.tanh(
      values.duelling(weights.params['features'], hidden, 1.0)
    )
    moving = jnp.column_stack([output, features])
    fixed = jnp.column_stack([self.expand(weights, output) / unit, features])
    stop = jax.lax.stop_gradient
    pace = stop(unit / self.slope(weights, output))[:, None]
    return stop(fixed) + pace * (moving - stop(moving))

  def apply(self, weights: values.Weights, features: types.Array) -> jax.Array:
    table = self.table(weights, features)
    return weights.rewards.unit * products.dot(table, _whole(weights.fast))


def _whole(fast: jax.Array) -> jax.Array:
  """The weights on a table's row, of which the base value's is always 1."""
  return jnp.concatenate([jnp.ones_like(fast[..., :1]), fast], -1)


class Memory(NamedTuple):
  """The steps, and [rows, size] the fast weights that each was taken with."""

  steps: memory.Rows
  fast: jax.Array

  def newest(self, count: int) -> 'Memory':
    """As for `memory.Rows`."""
    slots = self.steps.newest_slots(count)
    return Memory(self.steps.newest(count), self.fast[slots])


class Model(NamedTuple):
  """The network in training, and the generator."""

  network: values.Training
  generator: learning.Model

  @property
  def params(self) -> dict[str, Any]:
    return self.network.params


@dataclasses.dataclass(frozen=True)
class FeatureDyna(values.Trainer[config_lib.SynthDynaQConfig]):
  """The generator sees the fast weights and the learned features alone.

  A meta-loss sees a linear prediction task, whose first feature is the base.
  """

  generator: Callable[[Any], networks.Generator] = networks.ContextualGenerator
  meta_loss: losses.MetaLoss | None = None

  weight_decay = 0.05
  sized_by = 'memory_capacity, batch_size or window'

  def __post_init__(self) -> None:
    network = FeatureNetwork(
      self.value_function.torso, self.config.learned_features
    )
    object.__setattr__(self, 'value_function', network)

  @property
  def train_period(self) -> int:
    return self.config.train_period

  @property
  def train_noise(self) -> algorithm.Noise:
    return algorithm.Noise(uniform=self.config.batch_size)

  @property
  def train_floats(self) -> int:
    width = _FLOATS_PER_INPUT * self.network.width + self.problem.num_features
    return self.config.batch_size * self.config.window * width

  @property
  def multiplies_matrices(self) -> bool:
    return True

  @property
  def _memory(self) -> memory.StepReplay:
    return memory.StepReplay(self.config, self.network.torso.inputs)

  @property
  def _generator(self) -> hk.Transformed:
    noise = jnp.zeros((self.config.planning_steps, 0), jnp.float32)
    return hk.without_apply_rng(
      hk.transform(
        lambda moment: networks.generate(
          self.generator, self.config, noise, moment
        )
      )
    )

  def init(self, weights: values.Weights, key: jax.Array) -> tuple:
    steps, fast = self._memory.init(), weights.fast
    params = self._generator.init(key, _without_base(_before_any_step(fast)))
    return Memory(
      steps, jnp.zeros((len(steps.steps), len(fast)), jnp.float32)
    ), Model(
      self.first_training(weights)._replace(target=weights.params),
      learning.Model(params, learning.optimizer(self.config).init(params)),
    )

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    weights = self.network.follow(state.weights, transition)
    steps = self._memory.observe(state.memory.steps, transition)
    left = (steps.added - 2) % len(steps.steps)
    stored = places.put(state.memory.fast, left, weights.fast)

    latest = weights._replace(params=state.model.params)
    now, then = (
      self.value_function.table(latest, x)
      for x in (transition.features, transition.next_features)
    )
    real = self._linear(weights, transition, now, then, weights.fast)
    moment = self._learn(_whole(weights.fast), real)
    whole = self._plan(state.model.generator.params, moment)
    return self.trained(
      state._replace(memory=Memory(steps, stored)),
      weights._replace(fast=whole[1:]),
      state.model,
    )

  def train(self, state: algorithm.State, noise: algorithm.Noise) -> Model:
    network, generator = state.model
    ours, theirs = scale_lib.tamed(
      jax.grad(self.loss)((network.params, generator.params), state, noise)
    )
    network = self.descend(network, ours, None)
    target = optax.incremental_update(
      network.params, network.target, _TARGET_PACE
    )
    return Model(
      network._replace(target=target),
      learning.descend(self.config, generator, theirs),
    )

  def train_losses(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> dict[str, jax.Array]:
    params = tuple(part.params for part in state.model)
    return {'meta_loss': self.loss(params, state, noise)}

  def imagine(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> types.Transition:
    moment = _without_base(_before_any_step(state.weights.fast))
    return self._generator.apply(state.model.generator.params, moment)

  def loss(
    self, params: tuple, state: algorithm.State, noise: algorithm.Noise
  ) -> jax.Array:
    """The meta-loss of a network and a generator, over a batch of windows."""
    config, tables = self.config, jax.vmap(self.value_function.table, (None, 0))
    latest = state.weights._replace(params=params[0])
    target = state.weights._replace(params=state.model.network.target)

    def window(draw: jax.Array) -> tuple[jax.Array, types.Transition]:
      rows, seen, steps = self._memory.window(
        state.memory.steps, draw, config.window
      )
      is_step, action, reward, discount, _ = steps.T
      # No return runs into a gap between episodes, or out of one.
      first = is_step * jnp.roll(is_step, 1) == 0
      real = types.Transition(
        seen[:-1],
        reward,
        discount,
        seen[1:],
        jnp.int32(action),
        is_step,
        first,
        first,
      )
      fast = state.memory.fast[rows[:-1]]
      return fast[0], jax.vmap(self._linear, (None, 0, 0, 0, 0))(
        latest, real, tables(latest, seen[:-1]), tables(target, seen[1:]), fast
      )

    starts, steps = jax.vmap(window)(noise.uniform)
    rehearsal = losses.Rehearsal(
      plan=lambda moment, _: self._plan(params[1], moment, is_rehearsal=True),
      learn=self._learn,
      config=config,
      largest_ratio=jnp.float32(1),
    )
    meta_loss = self.meta_loss or losses.META_LOSSES[config.meta_loss]
    return jax.vmap(
      lambda fast, steps: meta_loss(rehearsal, _before_any_step(fast), steps)
    )(contextual.mismatched(starts, config), steps).mean()

  def _linear(
    self,
    weights: values.Weights,
    real: types.Transition,
    now: jax.Array,
    then: jax.Array,
    fast: jax.Array,
  ) -> types.Transition:
    """A step between rows of two tables, to the action best under `fast`."""
    best = products.dot(then, _whole(fast)).argmax()
    taken, following = (
      products.mix(jax.nn.one_hot(action, len(table), dtype='f4'), table)
      for action, table in ((real.action, now), (best, then))
    )
    reward = jnp.clip(
      real.reward / weights.rewards.unit, -_LARGEST_REWARD, _LARGEST_REWARD
    )
    return types.Transition(
      taken,
      reward,
      jnp.float32(real.discount),
      following,
      jnp.int32(0),
      jnp.float32(real.ratio),
      real.first,
      real.last,
    )

  def _learn(self, whole: jax.Array, real: types.Transition) -> networks.Moment:
    """TD(0) on the fast weights, with a step that cannot overshoot."""
    config, features = self.config, real.features[1:]
    # Through this error, the network would learn to be wrong in ways that the
    # fast weights cancel, and the two would run away together.
    fixed = jax.lax.stop_gradient(real)
    error = real.ratio * value_updates.td_error(whole, fixed, config.discount)
    step: Any = _STEP if config.step_size is None else config.step_size
    step /= jnp.maximum(1, step * products.dot(features, features))
    fast = jnp.clip(
      whole[1:] + step * error * features, -_LARGEST_WEIGHT, _LARGEST_WEIGHT
    )
    return networks.Moment(_whole(fast), real, error)

  def _plan(
    self, params: hk.Params, moment: networks.Moment, is_rehearsal: bool = False
  ) -> jax.Array:
    config = self.config
    if not config.planning_steps:
      return moment.weights
    given = [config.inner_step_size] * is_rehearsal + [
      config.planning_step_size
    ]
    step: Any = next(
      (x for x in given if x is not None), learning.PLANNING_STEP
    )
    seen = _without_base(moment)
    synthetic = self._generator.apply(params, seen)
    # All at once, which is far faster to differentiate than one by one.
    later = (
      config.discount * synthetic.discount[:, None] * synthetic.next_features
    )
    errors = synthetic.reward + products.dot(
      later - synthetic.features, seen.weights
    )
    if config.bound_planning:
      step /= jnp.maximum(1, step * jnp.square(synthetic.features).sum())
    planned = seen.weights + step * products.mix(errors, synthetic.features)
    return _whole(jnp.where(moment.transition.ratio > 0, planned, seen.weights))


def _before_any_step(fast: jax.Array) -> networks.Moment:
  """A Moment whose transition has a ratio of 0, and so leads to no planning."""
  blank = (
    types.Problem(1 + len(fast), 1).blank()._replace(target_probabilities=None)
  )
  return networks.Moment(
    _whole(fast), jax.tree_util.tree_map(jnp.asarray, blank), jnp.float32(0)
  )


def _without_base(moment: networks.Moment) -> networks.Moment:
  whole, real, error = moment
  real = real._replace(
    features=real.features[1:], next_features=real.next_features[1:]
  )
  return networks.Moment(whole[1:], real, error)
