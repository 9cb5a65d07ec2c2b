"""Step rules: how far each update moves what is learned."""

from collections.abc import Callable
import functools
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.planning import mixture
from acme_synthdyna.planning import scale as scale_lib
from acme_synthdyna.runtime import products

# Maps a transition to its step size: one number, or [d], one for each feature.
Step = Callable[[types.Transition], types.Scalar]

# Each is the share of a TD error that one update closes.
SHARES = np.geomspace(0.7, 0.002, 6, dtype=np.float32)
# A fast learner is left nearly free, as it must lead where the horizon is long.
_EAGERNESS_IF_FASTER = 0.03
# A step starts at 1, and halves after this many visits to a state and action.
# The slowest learner is exempt, in case the first weights were nearly right.
_VISITS, _VISITS_IN_CONTROL = 2, 10


class Lesson(NamedTuple):
  """What a step rule may do with one real transition.

  A learner is a nest of arrays: the weights, and such things as their traces.

  Attributes:
    real: the transition.
    discount: the agent's.
    scale: the magnitudes seen, this transition's included.
    learn: maps a learner and a Step to the learner after this transition.
    td_error: maps a learner before that, and one after, to the TD error in
      which the second values the next state.
  """

  real: types.Transition
  discount: types.Scalar
  scale: scale_lib.Scale
  learn: Callable[[types.Tree, Step], types.Tree]
  td_error: Callable[[types.Tree, types.Tree], jax.Array]


class StepRule(Protocol):
  """Takes a learner's steps. Built as `Rule(config, problem)`.

  `problem.num_actions` is 1 where the actions share their weights.
  """

  def init(self, learner: types.Tree) -> types.Tree:
    """Returns the rule's first state."""

  def update(
    self, state: types.Tree, learner: types.Tree, lesson: Lesson
  ) -> tuple:
    """Returns the state and the learner after a real transition."""

  def step(self, state: types.Tree, scale: scale_lib.Scale) -> Step:
    """The step that it takes now, for a rehearsal to replay."""


class Constant(NamedTuple):
  """The step size that the user gave, exactly."""

  size: types.Scalar

  def init(self, learner: types.Tree) -> tuple:
    return ()

  def update(self, state: tuple, learner: types.Tree, lesson: Lesson) -> tuple:
    return state, lesson.learn(learner, lambda _: self.size)

  def step(self, state: tuple, scale: scale_lib.Scale) -> Step:
    return lambda _: self.size


class Share(NamedTuple):
  """Closes the same share of every error, whatever the features' units."""

  share: float

  def init(self, learner: types.Tree) -> tuple:
    return ()

  def update(self, state: tuple, learner: types.Tree, lesson: Lesson) -> tuple:
    return state, lesson.learn(learner, self.step(state, lesson.scale))

  def step(self, state: tuple, scale: scale_lib.Scale) -> Step:
    return functools.partial(scale.steps, self.share)


class Ladder(NamedTuple):
  """Each learner's distance from the mix, a Judge and [A, d] visits."""

  offsets: types.Tree
  judge: mixture.Judge
  visits: jax.Array


class SelfTuning:
  """Ours: runs six learners, from fast to slow, and mixes the best."""

  def __init__(self, config: Any, problem: types.Problem):
    self._problem = problem
    self._patience = patience(config.acting.is_control)

  def init(self, learner: types.Tree) -> Ladder:
    count = len(SHARES)
    offsets = jax.tree_util.tree_map(
      lambda x: jnp.zeros((count, *x.shape), x.dtype), learner
    )
    return Ladder(
      offsets, mixture.first(count), jnp.zeros(self._problem[::-1], jnp.float32)
    )

  def update(self, state: Ladder, learner: types.Tree, lesson: Lesson) -> tuple:
    real, scale = lesson.real, lesson.scale
    taken = jnp.arange(len(state.visits)) == self._row(real)
    visits = state.visits + jnp.outer(taken * real.ratio, _parts(real, scale))

    def learn(offset: types.Tree, share: jax.Array) -> tuple:
      before = jax.tree_util.tree_map(jnp.add, learner, offset)
      after = lesson.learn(before, self._step(share, visits, scale))
      moved = jax.tree_util.tree_map(jnp.subtract, after, learner)
      return moved, lesson.td_error(before, after)

    moves, td_errors = jax.vmap(learn)(state.offsets, jnp.array(SHARES))
    judge, pulls = judged(state.judge, td_errors, real, lesson.discount)
    move, offsets = mixture.blend(moves, judge.shares, pulls)
    return Ladder(offsets, judge, visits), jax.tree_util.tree_map(
      jnp.add, learner, move
    )

  def step(self, state: Ladder, scale: scale_lib.Scale) -> Step:
    return self._step(usual_share(state.judge), state.visits, scale)

  def _row(self, transition: types.Transition) -> types.Scalar:
    return transition.action if self._problem.num_actions > 1 else 0

  def _step(
    self, share: jax.Array, visits: jax.Array, scale: scale_lib.Scale
  ) -> Step:
    def step(transition: types.Transition) -> jax.Array:
      parts = _parts(transition, scale)
      seen = products.dot(visits[self._row(transition)], parts)
      seen /= jnp.maximum(
        products.dot(parts, parts), 1e-30
      )  # Exact if one-hot.
      least = (share > SHARES[-1]) * first_share(seen, self._patience)
      return scale.steps(jnp.maximum(share, least), transition)

    return step


def patience(is_control: bool) -> int:
  """The visits after which a first step has halved."""
  return _VISITS_IN_CONTROL if is_control else _VISITS


def first_share(seen: jax.Array, patience: int) -> jax.Array:
  """The least share to take, after so many visits."""
  return patience / jnp.maximum(patience + seen - 1, patience)


def usual_share(judge: mixture.Judge) -> jax.Array:
  """The share of an error that the six learners close now, on the whole."""
  return 1 / products.dot(judge.shares, 1 / SHARES)


def judged(
  judge: mixture.Judge,
  td_errors: jax.Array,
  real: types.Transition,
  discount: types.Scalar,
  **options: Any,
) -> tuple[mixture.Judge, jax.Array]:
  """`mixture.judge`, for the six learners."""
  is_faster = products.dot(judge.shares, SHARES) < SHARES
  eagerness = jnp.where(is_faster, _EAGERNESS_IF_FASTER, 1)
  return mixture.judge(judge, td_errors, real, discount, eagerness, **options)


class ForRegression(SelfTuning):
  """The same for targets that do not bootstrap, and so are right at once."""

  def __init__(self, config: Any, problem: types.Problem):
    super().__init__(config, problem)
    self._patience = patience(False)


def _parts(transition: types.Transition, scale: scale_lib.Scale) -> jax.Array:
  """[d] each feature's share of their squared norm; zeros if that is 0."""
  squares = jnp.square(transition.features / scale.columns)
  return squares / jnp.maximum(squares.sum(), 1e-30)


def given_or(chosen: types.Scalar | None, automatic: Step) -> Step:
  """A step size exactly as given, or `automatic` where it was left at None."""
  return automatic if chosen is None else lambda _: chosen


def typical(step: Step, transition: types.Transition) -> types.Scalar:
  """One step size that would move a transition's value as far as `step`."""
  sizes, squares = step(transition), jnp.square(transition.features) + 1e-30
  return (sizes * squares).sum() / squares.sum() if jnp.ndim(sizes) else sizes
