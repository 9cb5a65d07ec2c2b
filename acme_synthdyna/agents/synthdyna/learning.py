"""SynthDyna's algorithm ("Should Models Be Accurate?", Algorithm 2)."""

from collections.abc import Callable
import dataclasses
import functools
from typing import Any, ClassVar, NamedTuple, TypeVar

import haiku as hk
import jax
import jax.numpy as jnp
import optax

from acme_synthdyna import types
from acme_synthdyna.agents.synthdyna import config as config_lib
from acme_synthdyna.agents.synthdyna import losses
from acme_synthdyna.agents.synthdyna import networks
from acme_synthdyna.agents.synthdyna import trial as trial_lib
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import memory as memory_lib
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import stepped
from acme_synthdyna.planning import value_updates
from acme_synthdyna.runtime import streams

ConfigT = TypeVar('ConfigT', bound=config_lib.Config)
# Maps noise and a Moment to the weights after planning.
Planner = Callable[[jax.Array, networks.Moment], jax.Array]

# The automatic planning step, in units where a large feature vector is 1 long.
PLANNING_STEP = 0.5


class Model(NamedTuple):
  """The generator's parameters, and their optimiser's state."""

  params: hk.Params
  optimizer: optax.OptState


class Steps(NamedTuple):
  """The planner's step rule, and a Trial unless its planning step was given."""

  rule: types.Tree
  trial: Any = ()


@dataclasses.dataclass(frozen=True)
class SyntheticDyna(stepped.TDAlgorithm[ConfigT]):
  """Plans with generated transitions, and trains the generator to be useful.

  Attributes:
    generator: builds a Haiku module from the config; see `networks`.
    meta_loss: trains it. If None, it is the one that the config names.
  """

  generator: Callable[[Any], networks.Generator] = networks.NoiseGenerator
  meta_loss: losses.MetaLoss | None = None

  sized_by = 'memory_capacity, batch_size or window'
  # On trial, the planner's real step stays at this share, as the paper's stays
  # constant. The learner that does not plan is the one that settles.
  real_share: ClassVar[float | None] = 0.35

  @property
  def train_period(self) -> int:
    return self.config.train_period if self.config.planning_steps else 0

  @property
  def update_noise(self) -> algorithm.Noise:
    return algorithm.Noise(normal=self.config.planning_steps * self._noise_size)

  @property
  def train_noise(self) -> algorithm.Noise:
    # The whole batch shares its noise. The gradient stays unbiased, and a
    # generator that sees only noise runs once instead of once for each sample.
    return algorithm.Noise(
      uniform=self.config.batch_size,
      normal=self.config.window * self.update_noise.normal,
    )

  @property
  def train_floats(self) -> int:
    # The backward pass keeps every update of every sample.
    config = self.config
    updates = config.batch_size * config.window * (config.planning_steps + 2)
    width = self.num_weights + config.hidden_units + self._noise_size
    return updates * width if self.train_period else 0

  @property
  def num_weights(self) -> int:
    return self.num_outputs * self.problem.num_features

  @property
  def _noise_size(self) -> int:
    return getattr(self.config, 'noise_size', 0)

  @property
  def _memory(self) -> memory_lib.Memory:
    # One more than the capacity, as each sample pairs a row with the next.
    example = self._blank_moment(jnp.zeros(self.num_weights, jnp.float32))
    return memory_lib.Memory(example, self.config.memory_capacity + 1)

  @property
  def _network(self) -> hk.Transformed:
    return hk.without_apply_rng(
      hk.transform(
        functools.partial(networks.generate, self.generator, self.config)
      )
    )

  def _blank_moment(self, weights: jax.Array) -> networks.Moment:
    blank = jax.tree_util.tree_map(jnp.asarray, self.problem.blank())
    return networks.Moment(weights, blank, jnp.float32(0))

  def _shape_noise(self, normal: jax.Array | None, *lead: int) -> jax.Array:
    shape = *lead, self.config.planning_steps, self._noise_size
    return (
      jnp.zeros(shape, jnp.float32) if normal is None else normal.reshape(shape)
    )

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    # The starting weights pair with the first transition.
    moment = self._blank_moment(weights)
    params = self._network.init(key, self._shape_noise(None), moment)
    return (
      self._memory.add(self._memory.init(), moment),
      Model(params, optimizer(self.config).init(params)),
    )

  @property
  def _is_on_trial(self) -> bool:
    return self.config.planning_step_size is None

  @property
  def _planner_rule(self) -> step_rules.StepRule:
    if self._is_on_trial and self.config.step_size is None and self.real_share:
      return step_rules.Share(self.real_share)
    return self.rule

  def init_steps(self, state: algorithm.State) -> Steps:
    trial = (
      trial_lib.first(state.weights, self.rule) if self._is_on_trial else ()
    )
    return Steps(self._planner_rule.init(state.weights), trial)

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    (rule, trial), real = state.step_rule, transition

    plan = self._planner(state, self._planning_steps(state)[0])

    def learn_and_plan(weights: jax.Array, step: step_rules.Step) -> jax.Array:
      moment = self._learn(weights, real, step)
      return plan(self._shape_noise(noise.normal), moment)

    lesson = step_rules.Lesson(
      real,
      self.config.discount,
      state.scale,
      learn_and_plan,
      lambda before, after: self.td_error(before, real, after),
    )
    planner = state.weights + trial.offsets[0] if trial else state.weights
    moment = self._learn(
      planner, real, self._planner_rule.step(rule, state.scale)
    )
    rule, weights = self._planner_rule.update(rule, planner, lesson)
    if trial:
      alone = lesson._replace(learn=lambda w, step: self.td(w, real, step))
      weights, trial = trial_lib.update(
        trial, state.weights, weights, self.rule, alone, self.is_control
      )
    return state._replace(
      weights=weights,
      memory=self._memory.add(state.memory, moment),
      step_rule=Steps(rule, trial),
    )

  def imagine(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> types.Transition:
    latest = self._memory.read(
      state.memory, self._memory.size(state.memory) - 1
    )
    return self.generate(state, self._shape_noise(noise.normal), latest)

  def train(self, state: algorithm.State, noise: algorithm.Noise) -> Model:
    gradient = jax.grad(self.loss)(state.model.params, state, noise)
    return descend(self.config, state.model, scale_lib.tamed(gradient))

  def train_losses(
    self, state: algorithm.State, noise: algorithm.Noise
  ) -> dict[str, jax.Array]:
    return {'meta_loss': self.loss(state.model.params, state, noise)}

  def step_size(
    self, state: algorithm.State, transition: types.Transition
  ) -> types.Scalar:
    step = self._planner_rule.step(state.step_rule.rule, state.scale)
    return step_rules.typical(step, transition)

  def loss(
    self, params: hk.Params, state: algorithm.State, noise: algorithm.Noise
  ) -> jax.Array:
    """The meta-loss of a generator, over the batch that `noise` picks."""
    config = self.config
    state = state._replace(model=state.model._replace(params=params))
    normal = self._shape_noise(noise.normal, config.window)
    plan = self._planner(state, self._planning_steps(state)[1])
    real_step = self._planner_rule.step(state.step_rule.rule, state.scale)
    rehearsal = losses.Rehearsal(
      plan=lambda moment, index: plan(normal[index], moment),
      learn=lambda weights, real: self._learn(weights, real, real_step),
      config=config,
      largest_ratio=jnp.maximum(state.scale.ratio.value, 1),
    )
    meta_loss = self.meta_loss or losses.META_LOSSES[config.meta_loss]
    choices = self._memory.size(state.memory) - config.window
    index = streams.to_index(noise.uniform, choices)
    starts = self._vary(self._memory.read(state.memory, index))
    following = index[:, None] + 1 + jnp.arange(config.window)[None]
    steps = self._memory.read(state.memory, following).transition
    loss = jax.vmap(lambda *sample: meta_loss(rehearsal, *sample))(
      starts, steps
    )
    return (choices > 0) * loss.mean() / state.scale.reward_unit**2

  def generate(
    self, state: algorithm.State, noise: jax.Array, moment: networks.Moment
  ) -> types.Transition:
    """The k synthetic transitions for [k, noise_size] noise."""
    synthetic = self._network.apply(
      state.model.params, noise, unitless(moment, state.scale)
    )
    return _rescale(
      synthetic, state.scale.feature_unit, state.scale.reward_unit
    )

  def _planner(
    self, state: algorithm.State, step_size: types.Scalar
  ) -> Planner:
    return lambda noise, moment: self._plan(
      moment.weights, self.generate(state, noise, moment), step_size
    )

  def _learn(
    self, weights: jax.Array, real: types.Transition, step: step_rules.Step
  ) -> networks.Moment:
    error = real.ratio * self.td_error(weights, real)
    return networks.Moment(self.td(weights, real, step), real, error)

  def _vary(self, starts: networks.Moment) -> networks.Moment:
    """The batch's starting Moments, as the meta-loss gets them."""
    return starts

  def _planning_steps(
    self, state: algorithm.State
  ) -> tuple[types.Scalar, types.Scalar]:
    """The step sizes beta and zeta."""
    outer: Any = self.config.planning_step_size
    if self._is_on_trial:
      outer = PLANNING_STEP / state.scale.feature_unit**2
    inner = self.config.inner_step_size
    return outer, outer if inner is None else inner

  def _plan(
    self,
    weights: jax.Array,
    synthetic: types.Transition,
    step_size: types.Scalar,
  ) -> jax.Array:
    bounded = self.config.bound_planning
    update: Any = value_updates.bounded_td if bounded else value_updates.td
    # A generator's action picks a block, where its features are for just one.
    actions = jnp.broadcast_to(synthetic.action, jnp.shape(synthetic.reward))

    def step(weights: jax.Array, fields: tuple) -> tuple[jax.Array, None]:
      one, discount = types.Transition(*fields), self.config.discount
      return update(
        weights, one, discount, step_size, backup=self.policy.backup
      ), None

    return jax.lax.scan(step, weights, (*synthetic[:4], actions))[0]


def optimizer(config: config_lib.Config) -> optax.GradientTransformation:
  """The generator's."""

  def learning_rate(count: jax.Array) -> jax.Array:
    half, steps = config.halving_steps, count * config.train_period
    return config.learning_rate * jnp.where(half > 0, half / (half + steps), 1)

  return optax.adamw(learning_rate, weight_decay=config.weight_decay)


def descend(
  config: config_lib.Config, model: Model, gradient: hk.Params
) -> Model:
  """The generator after one step of its optimiser."""
  updates, moments = optimizer(config).update(gradient, *model[::-1])
  return Model(optax.apply_updates(model.params, updates), moments)


def unitless(
  moment: networks.Moment, scale: scale_lib.Scale
) -> networks.Moment:
  """A Moment in the units that a generator works in."""
  feature, reward = scale.feature_unit, scale.reward_unit
  return networks.Moment(
    moment.weights * (jnp.resize(feature, moment.weights.shape) / reward),
    _rescale(moment.transition, 1 / feature, 1 / reward),
    moment.td_error / reward,
  )


def _rescale(
  transition: types.Transition, feature: jax.Array, reward: jax.Array
) -> types.Transition:
  def scaled(x: types.Array) -> types.Array:  # They may span all the weights.
    return x * jax.lax.broadcast_to_rank(
      jnp.resize(feature, x.shape[-1:]), x.ndim
    )

  return transition._replace(
    features=scaled(transition.features),
    reward=transition.reward * reward,
    next_features=scaled(transition.next_features),
  )
