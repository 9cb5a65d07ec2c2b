"""What an agent's algorithm provides: pure functions over an explicit state."""

import abc
from collections.abc import Callable, Iterable
import dataclasses
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import jax
from jax import flatten_util
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.planning import acting as acting_lib
from acme_synthdyna.planning import exploration as exploration_lib
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.planning import settings
from acme_synthdyna.planning import settling as settling_lib
from acme_synthdyna.planning import step_rules
from acme_synthdyna.planning import value_functions
from acme_synthdyna.planning import value_updates
from acme_synthdyna.runtime import streams

# Weights have diverged once they are this many times what the rewards and the
# starting weights could explain.
DIVERGENCE_FACTOR = 1e4

AlgorithmT = TypeVar('AlgorithmT', bound='Algorithm')


class State(NamedTuple):
  """All that an algorithm has learned.

  Attributes:
    weights: the value function's.
    memory: what else `update` carries, such as traces or stored transitions.
    model: the model, which is the only field that `train` may change.
    scale: the magnitudes seen, up to and including the current transition.
    step_rule: the state of whatever tunes the steps.
    step: how many transitions came before the current one.
    seed: seeds the planning and training streams.
    diverged: whether the weights have ever passed their bound.
    exploration: the state of early exploration, if there is any.
    settling: an average of the weights, if it settles.
  """

  weights: types.Tree
  memory: types.Tree
  model: types.Tree
  scale: scale_lib.Scale
  step_rule: types.Tree
  step: jax.Array
  seed: jax.Array
  diverged: jax.Array
  exploration: types.Tree = ()
  settling: types.Tree = ()


class Noise(NamedTuple):
  """Flat vectors of uniform and of standard normal draws, or their lengths."""

  uniform: Any = 0
  normal: Any = 0


@dataclasses.dataclass(frozen=True)
class Algorithm(abc.ABC, Generic[settings.ConfigT]):
  """One learning rule. Subclasses add their own swappable parts as fields.

  Attributes:
    config: the settings.
    problem: the sizes.
    value_function: gives the values, and follows their gradient.
    step_rule: builds the rule that stands in for a step size left at None.
    acting: builds the policies; the config's by default.
    active: at most so many features are not 0, if that is known to be few.
    one_hot: whether it is known that at most one is, however few they are.
    revision: keeps edited parts from meeting what was compiled for them before.
    is_sparse: whether a transition's features are the numbers of those few.
    uses_one_hot: whether it gains from `one_hot`, which is then checked.
    needs_discrete_actions: whether it must know each action's index.
    needs_linear_values: whether it is sound for those alone.
    step_setting: the setting that `step_rule` stands in for.
    sized_by: the settings that decide how much memory it takes.
    with_network: the algorithm that stands in where there is a network. Without
      one, this learns a linear head over the network's features.
  """

  config: settings.ConfigT
  problem: types.Problem
  _: dataclasses.KW_ONLY
  value_function: value_functions.ValueFunction = value_functions.LINEAR
  step_rule: Callable[[Any, types.Problem], step_rules.StepRule] = (
    step_rules.SelfTuning
  )
  acting: type[acting_lib.Acting] | None = None
  active: int = 0
  one_hot: bool = False
  revision: str = ''

  is_sparse: ClassVar[bool] = False
  uses_one_hot: ClassVar[bool] = False
  needs_discrete_actions: ClassVar[bool] = False
  needs_linear_values: ClassVar[bool] = True
  step_setting: ClassVar[str] = 'step_size'
  sized_by: ClassVar[str] = 'the number of features'
  with_network: ClassVar[Any] = None

  @classmethod
  def build(
    cls, config: Any, problem: types.Problem, **parts: Any
  ) -> 'Algorithm':
    """The algorithm, or another that its settings and parts call for."""
    return cls(config, problem, **parts)

  def on_sparse(self) -> Callable[..., 'Algorithm'] | None:
    """Builds the one that does the same on sparse features, if there is one."""
    return None

  @classmethod
  def part_names(cls) -> list[str]:
    """The keywords by which a user may replace its parts."""
    fields = {field.name for field in dataclasses.fields(cls)}
    known = {'config', 'problem', 'active', 'one_hot', 'revision'}
    return sorted(fields - known)

  @property
  def policy(self) -> acting_lib.Acting:
    build: Any = self.acting or self.config.acting
    return build(self.config)

  @property
  def is_control(self) -> bool:
    return self.config.acting.is_control

  @property
  def rule(self) -> step_rules.StepRule:
    """The step rule in force."""
    given = getattr(self.config, self.step_setting, 0.0)
    if given is None:
      problem = self.problem._replace(num_actions=self.num_stepped_outputs)
      return self.step_rule(self.config, problem)
    return step_rules.Constant(given)

  @property
  def settles(self) -> bool:
    """Whether its weights are averaged while the task shows no change."""
    return isinstance(self.rule, step_rules.SelfTuning)

  @property
  def reads_scale(self) -> bool:
    """Whether it needs `state.scale`, which takes time to keep."""
    return True

  @property
  def exploration_steps(self) -> int:
    """How long early exploration takes at least; 0 if there is none."""
    return getattr(self.config, 'exploration_steps', 0) or 0

  @property
  def num_outputs(self) -> int:
    """How many values the value function gives."""
    return self.problem.num_actions if self.is_control else 1

  @property
  def num_stepped_outputs(self) -> int:
    """How many outputs the weights have that the step rule steps."""
    return self.num_outputs

  @property
  def update_noise(self) -> Noise:
    """How many draws each `update` takes."""
    return Noise()

  @property
  def train_noise(self) -> Noise:
    """How many draws each `train` takes."""
    return Noise()

  @property
  def train_period(self) -> int:
    """`train` follows every this many updates; never, if 0."""
    return 0

  @property
  def train_floats(self) -> int:
    """An estimate of the numbers that one `train` holds at once."""
    return 0

  @property
  def multiplies_matrices(self) -> bool:
    """Whether much of its time goes on that, which decides how it compiles."""
    return False

  @property
  def num_flat_weights(self) -> int:
    """How many numbers `initial_weights` has."""
    shapes = jax.eval_shape(self.first_weights, streams.key(0))
    return sum(x.size for x in jax.tree_util.tree_leaves(shapes))

  def first_weights(
    self, key: jax.Array, given: types.Array | None = None
  ) -> types.Tree:
    """Returns the weights to start from, which the user may have `given`."""
    weights = self.value_function.init(
      key, self.problem.num_features, self.num_outputs
    )
    unravel = flatten_util.ravel_pytree(weights)[1]
    return weights if given is None else unravel(jnp.float32(given))

  def first_scale(self, weights: types.Tree) -> Any:
    """Returns the first `state.scale`."""
    return scale_lib.first(weights, self.problem.num_features)

  def shown_weights(self, state: State) -> types.Tree:
    """The weights as users get them."""
    return state.weights

  def shown_values(self, state: State, values: jax.Array) -> jax.Array:
    """A state's value, or its [A] action values, as users get them."""
    del state
    return values

  def init(self, weights: types.Tree, key: jax.Array) -> tuple:
    """Returns the first memory and model."""
    del weights, key
    return (), ()

  @abc.abstractmethod
  def update(
    self, state: State, transition: types.Transition, noise: Noise
  ) -> State:
    """Learns from one real transition, and plans."""

  def train(self, state: State, noise: Noise) -> Any:
    """Returns the model after one periodic training step."""
    del noise
    return state.model

  def losses(
    self, state: State, transition: types.Transition
  ) -> dict[str, types.Scalar]:
    """What to log of a real transition, before it is learned from."""
    later = self.value(state, transition.next_features)
    target = (
      transition.reward + self.config.discount * transition.discount * later
    )
    now = self.value(state, transition.features)
    if self.is_control:
      values = self.action_values(state, transition.features)
      now = value_updates.of_action(values, transition.action)
    step = self.step_size(state, transition)
    return {'td_error': jnp.abs(target - now)} | (
      {} if step is None else {'step_size': step}
    )

  def step_size(
    self, state: State, transition: types.Transition
  ) -> types.Scalar | None:
    """The step that it would take on a transition, if it has one."""
    del state, transition
    return getattr(self.config, self.step_setting, None)

  def train_losses(self, state: State, noise: Noise) -> dict[str, jax.Array]:
    """What to log of the `train` that follows."""
    del state, noise
    return {}

  def plan(self, state: State, noise: Noise) -> State:
    """Plans as `update` does, but with no new transition."""
    del state, noise
    raise errors.InputError(
      'Only replay and Gradient Dyna can plan without new steps.'
    )

  def plan_further(self, state: State, noise: Noise, left: jax.Array) -> State:
    """`plan`, as one of many rounds, of which the share `left` is to come."""
    del left
    return self.plan(state, noise)

  def imagine(self, state: State, noise: Noise) -> types.Transition | None:
    """A batch of what the model would plan with now; None without a model."""
    del state, noise
    return None

  def init_steps(self, state: State) -> types.Tree:
    """Returns the first `state.step_rule`, given the rest of the state."""
    del state
    return ()

  def td_error(
    self,
    weights: types.Tree,
    transition: types.Transition,
    later: types.Tree = None,
  ) -> jax.Array:
    """A TD error, in which `later` weights may value the next state."""
    values = self.value_function
    following = values.apply(
      weights if later is None else later, transition.next_features
    )
    bootstrap = (
      self.config.discount * transition.discount * self.policy.backup(following)
    )
    return jnp.subtract(
      transition.reward + bootstrap,
      value_updates.prediction(weights, transition, values),
    )

  def value(self, state: State, features: types.Array) -> jax.Array:
    """The value of a state."""
    return self.policy.backup(
      self.value_function.apply(state.weights, features)
    )

  def action_values(self, state: State, features: types.Array) -> jax.Array:
    """[A] the values that a control agent acts on."""
    return self.value_function.apply(state.weights, features)

  def acting_values(self, state: State, features: types.Array) -> jax.Array:
    """[A] those that it acts on while training, if they are others."""
    if self.settles:  # The noise in the latest weights tries out close rivals.
      latest = settling_lib.latest(state.settling, state.weights)
      state = state._replace(weights=latest)
    return self.action_values(state, features)

  def behaviour(
    self, state: State, features: types.Array, given: types.Array
  ) -> types.Array:
    """[A] the probabilities of the actions while training."""
    chances = self.policy.behaviour(self.acting_values(state, features), given)
    if steps := self.exploration_steps:
      return exploration_lib.mixed(state.exploration, chances, steps)
    return chances

  def target(
    self, state: State, features: types.Array, given: types.Array
  ) -> types.Array:
    """[A] those of the policy whose values are learned."""
    return self.policy.target(self.action_values(state, features), given)

  def excess(self, state: State, value: jax.Array) -> jax.Array:
    """How large its values are, beyond what the first weights explain.

    Args:
      state: its state.
      value: the latest state's value, for where weights say little.

    Returns:
      The size that the watch for divergence holds against the rewards.
    """
    weights, _ = flatten_util.ravel_pytree(state.weights)
    # A weight counts for what it adds to a value, whatever its feature's units.
    units = jnp.resize(state.scale.features.value, weights.shape)
    explained = DIVERGENCE_FACTOR * state.scale.initial_weight
    return (units * jnp.maximum(jnp.abs(weights) - explained, 0)).mean()

  def split(self: AlgorithmT) -> tuple[AlgorithmT, np.ndarray]:
    """A hashable key to compile for, and the settings left out of that key."""
    values = settings.traced(self.config)
    key = self.with_traced([0.0] * len(values))
    return key, np.array(list(values.values()), np.float32)

  def with_traced(self: AlgorithmT, values: Iterable) -> AlgorithmT:
    """Undoes `split`."""
    named = dict(zip(settings.traced(self.config), values, strict=True))
    return dataclasses.replace(
      self, config=settings.unchecked(self.config, named)
    )
