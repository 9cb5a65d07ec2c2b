"""The one loop that both drivers run an algorithm through.

It owns the schedule, the random draws and the watch for divergence, and may
start and stop anywhere within a training period.
"""

from collections.abc import Callable, Sequence
import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.planning import algorithm as algorithm_lib
from acme_synthdyna.planning import exploration
from acme_synthdyna.planning import settling
from acme_synthdyna.runtime import lookups
from acme_synthdyna.runtime import rows
from acme_synthdyna.runtime import streams

MAX_STATE_BYTES = 4 * 2**30

Algorithm = algorithm_lib.Algorithm
State = algorithm_lib.State

# Takes its own state, the learner's and an index into the block. Returns its
# next state, a transition, and facts that go to the metrics alone.
Source = Callable[[Any, State, jax.Array], tuple[Any, types.Transition, Any]]


class Probe(NamedTuple):
  """Takes `size` measurements of the learner as each episode ends."""

  measure: Callable[[Algorithm, State], jax.Array]
  size: int


class Steps(NamedTuple):
  """What the metrics need of each step.

  Attributes:
    reward: the transition's reward.
    discount: the agent's discount times `dm_env`'s.
    first: whether the step began an episode.
    last: whether it ended one.
    prediction: the value of its first state, before the update.
    next_prediction: that of its next state, after it. NaN once diverged.
    probe: the probe's measurements, where `last`.
    facts: whatever the source added.
    losses: by name, if they are watched. NaN where a step has none.
  """

  reward: types.Array
  discount: types.Array
  first: types.Array
  last: types.Array
  prediction: types.Array
  next_prediction: types.Array
  probe: types.Array
  facts: Any = ()
  losses: Any = ()


def steps_layout(
  probe: Probe | None, facts: Any = (), losses: Sequence[str] = ()
) -> rows.Layout:
  """How `interact` packs each step's record."""
  real, truth = np.zeros((), np.float32), np.zeros((), bool)
  measured = np.zeros(probe.size if probe else 0, np.float32)
  return rows.Layout(
    Steps(
      real,
      real,
      truth,
      truth,
      real,
      real,
      measured,
      facts,
      dict.fromkeys(losses, real) or (),
    )
  )


def initial_weights(
  algorithm: Algorithm, weights: npt.ArrayLike | None
) -> np.ndarray | None:
  """Checks the user's starting weights, if there are any."""
  if weights is None:
    return None
  with streams.fixed_key_settings():
    size = algorithm.num_flat_weights
  array = np.array(weights, np.float32).ravel()
  if len(array) not in (1, size) or not np.isfinite(array).all():
    raise errors.InputError(
      f'initial_weights must be 1 or {size} finite numbers, not {array}.'
    )
  return np.resize(array, size)


def init(
  algorithm: Algorithm, seed: types.Scalar, given: types.Array | None = None
) -> State:
  """The state before any experience, with any `initial_weights`."""
  key = streams.key(seed)
  weights = algorithm.first_weights(jax.random.fold_in(key, 0), given)
  memory, model = algorithm.init(weights, key)
  state = State(
    weights=weights,
    memory=memory,
    model=model,
    scale=algorithm.first_scale(weights),
    step_rule=(),
    step=jnp.int32(0),
    seed=jnp.uint32(seed),
    diverged=jnp.bool_(False),
    exploration=exploration.first() if algorithm.exploration_steps else (),
    settling=settling.first(weights) if algorithm.settles else (),
  )
  return state._replace(step_rule=algorithm.init_steps(state))


@functools.lru_cache(maxsize=256)
def state_shapes(algorithm: Algorithm) -> State:
  """The shapes and dtypes of a state, found without making one."""
  with streams.fixed_key_settings():
    return jax.eval_shape(functools.partial(init, algorithm, 0))


@functools.lru_cache(maxsize=256)
def loss_names(algorithm: Algorithm) -> tuple[str, ...]:
  """What a step records, if it is watched."""

  def losses(state: State, transition: types.Transition) -> dict:
    found = algorithm.losses(state, transition)
    if algorithm.train_period:
      noise = draw_noise(
        0, streams.Stream.TRAINING, 0, 1, algorithm.train_noise
      )
      found |= algorithm.train_losses(state, at(noise, 0))
    return found

  blank = algorithm.problem.blank()
  return tuple(jax.eval_shape(losses, state_shapes(algorithm), blank))


def state_bytes(algorithm: Algorithm) -> int:
  """The memory for one run's state and training; refused past the limit."""
  leaves = jax.tree_util.tree_leaves(state_shapes(algorithm))
  size = sum(leaf.size * leaf.dtype.itemsize for leaf in leaves)
  size += 4 * algorithm.train_floats
  if size > MAX_STATE_BYTES:
    raise errors.InputError(
      f'With {algorithm.problem.num_features:,} features this agent needs '
      f'{size / 2**30:,.1f} GiB, and the limit is {MAX_STATE_BYTES >> 30} '
      f'GiB. Change {algorithm.sized_by}.'
    )
  return size


def floats_per_step(algorithm: Algorithm) -> int:
  """How many random numbers a block holds for each of its steps."""
  training = sum(algorithm.train_noise) // max(algorithm.train_period, 1)
  return sum(algorithm.update_noise) + training


def interact(
  algorithm: Algorithm,
  state: State,
  *,
  source: Source,
  world: Any,
  size: int,
  count: types.Scalar,
  probe: Probe | None = None,
  facts: Any = (),
  losses: Sequence[str] = (),
  may_train: bool = True,
) -> tuple[State, Any, jax.Array]:
  """Learns from a block of experience, which may depend on what is learned.

  Under `vmap`, keep `state.step` and `count` unbatched: a branch on a batched
  value runs both of its sides.

  Args:
    algorithm: the algorithm.
    state: its state.
    source: makes each transition.
    world: the source's state.
    size: the most steps in a call.
    count: the steps to take.
    probe: measures the learner as each episode ends.
    facts: an example of the facts that `source` returns.
    losses: the `loss_names`, if they are to be recorded.
    may_train: False if the caller knows that no training falls in these steps.

  Returns:
    The two new states, and [size] rows of `steps_layout`.
  """
  layout = steps_layout(probe, facts, losses)
  period = algorithm.train_period
  update_noise = draw_noise(
    state.seed,
    streams.Stream.PLANNING,
    state.step,
    size,
    algorithm.update_noise,
  )
  trained = state.step // max(period, 1)
  train_noise = draw_noise(
    state.seed,
    streams.Stream.TRAINING,
    trained,
    math.ceil(size / max(period, 1)),
    algorithm.train_noise,
  )

  def step(index: jax.Array, carry: tuple) -> tuple:
    state, world, records = carry
    world, transition, step_facts = source(world, state, index)
    state, record = learn(
      algorithm,
      state,
      transition,
      at(update_noise, index),
      (lambda number: at(train_noise, number - trained)) if may_train else None,
      probe,
      losses,
    )
    row = layout.pack(record._replace(facts=step_facts))
    return (
      state,
      world,
      jax.lax.dynamic_update_index_in_dim(records, row, index, 0),
    )

  records = jnp.zeros((size, layout.width), jnp.float32)
  return jax.lax.fori_loop(0, count, step, (state, world, records))


def learn(
  algorithm: Algorithm,
  state: State,
  transition: types.Transition,
  noise: algorithm_lib.Noise,
  train_noise: Callable[[jax.Array], algorithm_lib.Noise] | None,
  probe: Probe | None = None,
  losses: Sequence[str] = (),
) -> tuple[State, Steps]:
  """One step of the schedule; `train_noise` takes a training step's number."""
  prediction = algorithm.value(state, transition.features)
  state = state._replace(
    scale=state.scale.follow(transition, algorithm.reads_scale)
  )
  found = algorithm.losses(state, transition) if losses else {}
  reward = transition.reward
  if algorithm.is_sparse:
    transition = transition._replace(
      reward=lookups.after(reward, prediction, *found.values())
    )
  state = _update(algorithm, state, transition, noise)
  state = state._replace(step=state.step + 1)
  if steps := algorithm.exploration_steps:
    state = state._replace(
      exploration=exploration.follow(state.exploration, transition, steps)
    )
  untaken = {x: jnp.float32(jnp.nan) for x in losses if x not in found}
  if train_noise and (period := algorithm.train_period):

    def train() -> tuple:
      noise = train_noise(state.step // period - 1)
      taken = algorithm.train_losses(state, noise) if untaken else {}
      return algorithm.train(state, noise), taken

    model, taken = jax.lax.cond(
      state.step % period == 0, train, lambda: (state.model, untaken)
    )
    state, found = state._replace(model=model), found | taken

  next_prediction = algorithm.value(state, transition.next_features)
  sound = is_bounded(algorithm, state, next_prediction)
  diverged = state.diverged | ~(sound & jnp.isfinite(next_prediction))
  measured = jnp.zeros(probe.size if probe else 0, jnp.float32)
  if probe:
    measured = jax.lax.cond(
      transition.last, lambda: probe.measure(algorithm, state), lambda: measured
    )
  return state._replace(diverged=diverged), Steps(
    reward=jnp.asarray(reward),
    discount=algorithm.config.discount * transition.discount,
    first=jnp.asarray(transition.first),
    last=jnp.asarray(transition.last),
    prediction=prediction,
    next_prediction=jnp.where(diverged, jnp.nan, next_prediction),
    probe=measured,
    losses=untaken | found or (),
  )


def _update(
  algorithm: Algorithm,
  state: State,
  transition: types.Transition,
  noise: algorithm_lib.Noise,
) -> State:
  if not algorithm.settles:
    return algorithm.update(state, transition, noise)
  before = settling.latest(state.settling, state.weights)
  state = algorithm.update(state._replace(weights=before), transition, noise)
  average, weights = settling.follow(
    state.settling,
    before,
    state.weights,
    transition,
    algorithm.config.discount,
    algorithm.td_error,
    # Control acts on the latest weights, so a stale average costs it little.
    is_wary=not algorithm.is_control,
  )
  return state._replace(weights=weights, settling=average)


def draw_noise(
  seed: types.Scalar,
  stream: streams.Stream,
  first: types.Scalar,
  count: int,
  sizes: algorithm_lib.Noise,
) -> algorithm_lib.Noise:
  """`count` draws of noise at once, which is far cheaper than one by one."""
  if not sum(sizes):
    return algorithm_lib.Noise(None, None)
  draws = streams.uniform(seed, int(stream), first, count, sum(sizes))
  return algorithm_lib.Noise(
    draws[:, : sizes.uniform], streams.to_normal(draws[:, sizes.uniform :])
  )


def at(block: types.Tree, index: types.Scalar) -> types.Tree:
  """One step of a block."""
  return jax.tree_util.tree_map(
    lambda x: jax.lax.dynamic_index_in_dim(x, index, keepdims=False), block
  )


def is_bounded(
  algorithm: Algorithm, state: State, value: jax.Array
) -> jax.Array:
  """Whether the rewards could explain its weights, or the latest value."""
  discount, reward = algorithm.config.discount, state.scale.largest_reward
  horizon = 1 / jnp.maximum(1 - discount, 1 / jnp.float32(state.step))
  explained = horizon * jnp.where(reward > 0, reward, 1)
  bound = algorithm_lib.DIVERGENCE_FACTOR * explained
  return algorithm.excess(state, value) <= bound
