"""What a run's curve measures, with one score for each episode."""

from collections.abc import Callable
import functools
from typing import Any, NamedTuple

import acme
from acme.utils import loggers
import jax
import jax.numpy as jnp
import numpy as np
import tqdm

from acme_synthdyna import components
from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.agents import td
from acme_synthdyna.components import scoring
from acme_synthdyna.components import wiring
from acme_synthdyna.environments import exact
from acme_synthdyna.planning import loop
from acme_synthdyna.planning import value_functions
from acme_synthdyna.runtime import products
from acme_synthdyna.runtime import xla

# A task with no tables has its LSTD system estimated from a sample of its own.
_SAMPLE_STEPS, _SAMPLE_SEED = 100_000, 2**32 - 1
_MAX_SYSTEM_FEATURES = 5_000


class Facts(NamedTuple):
  """What only the metrics may know of a step; zeros unless a task is finite."""

  true_value: Any = np.float32(0)
  regime: Any = np.int32(0)
  cut: Any = np.False_


class Metric(NamedTuple):
  """An episode's score is the total, or the mean, of a term for each step.

  Attributes:
    terms: maps Steps to their terms, in NumPy or under `jit`.
    is_mean: whether the total is divided by the episode's length.
    probe: measures the learner, where the terms need that.
    needs_whole_episodes: whether `terms` takes Episodes instead, on the host.
    running_terms: gives such terms under `jit`, from Steps and two numbers that
      it carries over from the steps before.
  """

  terms: Callable[[Any], types.Array]
  is_mean: bool = False
  probe: loop.Probe | None = None
  needs_whole_episodes: bool = False
  running_terms: Callable[[loop.Steps, jax.Array], tuple] | None = None

  def score(self, episodes: scoring.Episodes) -> np.ndarray:
    """Each episode's score, on the host."""
    with np.errstate(all='ignore'):  # Diverged predictions may be infinite.
      terms = self.terms(
        episodes if self.needs_whole_episodes else episodes.steps
      )
    return episodes.total(terms) / (episodes.lengths if self.is_mean else 1)


def _squared_error(steps: loop.Steps) -> types.Array:
  return (steps.prediction - steps.facts.true_value) ** 2


def _running_return_errors(steps: loop.Steps, carried: jax.Array) -> tuple:
  """Terms that add up to an episode's squared errors, and what each carries on.

  A prediction's error against its return is the discounted sum of the TD errors
  since. So it is enough to know the sum of those errors so far, weighted by
  their discounts, and the sum of the discounts' squares.

  Args:
    steps: a block.
    carried: [2] those two sums.

  Returns:
    [n] terms, and [n, 2] the sums after each step.
  """
  errors = steps.reward + steps.discount * steps.next_prediction
  errors -= steps.prediction

  def add(sums: jax.Array, step: jax.Array) -> tuple:
    (total, squares), (error, onward) = sums, step
    term = error * (2 * total + error * (squares + 1))
    sums = jnp.stack(
      [onward * (total + error * (squares + 1)), onward**2 * (squares + 1)]
    )
    return sums, jnp.append(term, sums)

  onward = jnp.where(steps.last, 0, steps.discount)
  rows = xla.fused(
    lambda *x: jax.lax.scan(add, *x),
    carried,
    jnp.column_stack([errors, onward]),
  )[1]
  return rows[:, 0], rows[:, 1:]


def _reward(steps: loop.Steps) -> types.Array:
  return steps.reward


def _measurement(steps: loop.Steps) -> types.Array:
  """The probe's result for the current regime; 0 until the last step."""
  is_current = (
    steps.facts.regime[:, None] == np.arange(steps.probe.shape[1])[None]
  )
  return (steps.probe * is_current).sum(1)


def _rollout_error(task: environments.Task, _: float) -> Metric:
  if not task.target_policy:
    raise errors.InputError('It needs a target policy.')
  # The driver adds the rollouts' errors; these terms only mark divergence.
  return Metric(
    lambda episodes: 0 * episodes.steps.reward, needs_whole_episodes=True
  )


def _mse(task: environments.Task, discount: float) -> Metric:
  true_values(task, discount)  # Refuses a task that has none.
  return Metric(_squared_error, is_mean=True)


@functools.lru_cache(maxsize=256)
def true_values(task: environments.Task, discount: float) -> np.ndarray:
  """[R, S] the target policy's values."""
  return exact.values(task.mdp, discount, task.tables.target).astype('f4')


def known_values(
  name: str, task: environments.Task, discount: float
) -> np.ndarray:
  """[R, S] what `Facts.true_value` holds: zeros, unless the metric reads it."""
  if name == 'mse':
    return true_values(task, discount)
  shape = task.mdp.probabilities.shape[:2] if task.is_finite else (1, 1)
  return np.zeros(shape, np.float32)


def _probed(task: environments.Task, measure: Callable) -> Metric:
  """A metric from `measure(algorithm, state)`, which scores every regime."""
  regimes = task.mdp.num_regimes if task.is_finite else 1
  return Metric(_measurement, probe=loop.Probe(measure, regimes))


def _residual(
  task: environments.Task, a: np.ndarray, b: np.ndarray, power: float = 1
) -> Metric:
  """The metric |a w - b| ** (2 * power), for [R, m, d] a and [R, m] b."""

  def measure(algorithm: loop.Algorithm, state: loop.State) -> jax.Array:
    is_linear = isinstance(algorithm.value_function, value_functions.Linear)
    if not (is_linear or algorithm.is_sparse):
      raise errors.InputError('This metric needs linear values.')
    gap = products.dot(jnp.float32(a), algorithm.shown_weights(state))
    gap -= jnp.float32(b)
    return products.dot(gap, gap) ** power

  return _probed(task, measure)


def _rmse(task: environments.Task, discount: float) -> Metric:
  tables = task.tables
  root = np.sqrt(exact.state_distribution(task.mdp, tables.behaviour).clip(0))
  values = true_values(task, discount)
  return _residual(
    task, root[..., None] * tables.features[:-1], root * values, 0.5
  )


def _start_value(task: environments.Task, _: float) -> Metric:
  features = jnp.float32(task.mdp.start @ task.tables.features[:-1])

  def measure(algorithm: loop.Algorithm, state: loop.State) -> jax.Array:
    if algorithm.is_sparse:
      value = products.dot(algorithm.shown_weights(state), features)
    else:
      value = algorithm.value(state, features)
    return jnp.full(task.mdp.num_regimes, value)

  return _probed(task, measure)


def _lstd_loss(task: environments.Task, discount: float) -> Metric:
  a, b, _ = linear_system(task, discount)
  return _residual(task, a, b)


def _lstd_distance(task: environments.Task, discount: float) -> Metric:
  system = linear_system(task, discount)
  # Only the part of the weights that some state's features can see counts.
  visible = np.linalg.pinv(system.c, 1e-9) @ system.c
  solution = np.einsum('rij,rj->ri', visible, system.solution())
  return _residual(task, visible, solution, 0.5)


def _whitener(covariance: np.ndarray) -> np.ndarray:
  """A matrix m for which m^T m is the pseudo-inverse of each covariance."""
  sizes, axes = np.linalg.eigh(covariance)
  sizes = np.where(sizes > 1e-9 * sizes.max(), sizes, np.inf)
  return axes.transpose(0, 2, 1) / np.sqrt(sizes)[..., None]


def _mspbe(task: environments.Task, discount: float) -> Metric:
  a, b, c = linear_system(task, discount)
  whitener = _whitener(c)
  return _residual(task, whitener @ a, np.einsum('rij,rj->ri', whitener, b))


def _mb_mspbe(task: environments.Task, discount: float) -> Metric:
  tables, dot = task.tables, products.dot
  features = tables.features[:-1]
  shares = exact.state_distribution(task.mdp, tables.behaviour)
  projector = _whitener(linear_system(task, discount).c) @ (
    features.T * shares[:, None]
  )

  def measure(algorithm: Any, state: loop.State) -> jax.Array:
    if not hasattr(algorithm, 'expectation_model'):
      raise errors.InputError(
        'mb_mspbe needs an agent with an expectation model.'
      )
    backups = jax.vmap(lambda x: algorithm.action_values(state, x))(features)
    td_errors = dot(backups, jnp.array(tables.target)) - dot(
      jnp.array(features), state.weights
    )
    projected = dot(jnp.float32(projector), td_errors)
    return dot(projected, projected)

  return _probed(task, measure)


@functools.lru_cache(maxsize=16)
def linear_system(
  task: environments.Task, discount: float
) -> exact.LinearSystem:
  """Off-policy LSTD's system: exact if the task is finite, and else sampled."""
  plan = wiring.Wiring(
    td.TD.algorithm_type,
    task.spec,
    td.TDConfig(),
    features=task.features,
    policy=task.policy,
    target_policy=task.target_policy,
    example_observation=task.example_observation,
    sparse=False,
  )
  size = plan.features.size
  if size > _MAX_SYSTEM_FEATURES:
    raise errors.InputError(
      f'It takes up to {_MAX_SYSTEM_FEATURES:,} features, not {size:,}.'
    )
  if task.is_finite:
    features, behaviour, target = task.tables
    return exact.linear_system(
      task.mdp, discount, features[:-1].astype(float), behaviour, target
    )

  steps: list[types.Transition] = []
  adder = plan.make_adder(steps.append)
  actor = components.Actor(*plan.acting(None, seed=_SAMPLE_SEED, adder=adder))
  (a, c), b, count = np.zeros((2, size, size)), np.zeros(size), 0
  with (
    task.make_environment(_SAMPLE_SEED) as environment,
    tqdm.tqdm(
      desc="Sampling LSTD's system",
      total=_SAMPLE_STEPS,
      delay=2,
      mininterval=2,
      unit=' steps',
    ) as bar,
  ):
    acme_loop = acme.EnvironmentLoop(
      environment, actor, logger=loggers.NoOpLogger()
    )
    while count < _SAMPLE_STEPS:
      acme_loop.run(num_steps=2_000)
      batch: Any = types.Transition(
        *(np.array(x, float) for x in zip(*steps, strict=True))
      )
      weighted = batch.features.T * batch.ratio
      later = discount * batch.discount[:, None] * batch.next_features
      a += weighted @ (batch.features - later)
      b += weighted @ batch.reward
      c += batch.features.T @ batch.features
      count += len(steps)
      bar.update(min(len(steps), bar.total - bar.n))
      steps.clear()
  return exact.LinearSystem(*(total[None] / count for total in (a, b, c)))


_BUILDERS: dict[str, Callable[[environments.Task, float], Metric]] = {
  'mse': _mse,
  'return_error': lambda *_: Metric(
    scoring.Episodes.return_errors,
    is_mean=True,
    needs_whole_episodes=True,
    running_terms=_running_return_errors,
  ),
  'rollout_error': _rollout_error,
  'rmse': _rmse,
  'mspbe': _mspbe,
  'mb_mspbe': _mb_mspbe,
  'lstd_loss': _lstd_loss,
  'lstd_distance': _lstd_distance,
  'start_value': _start_value,
  'return': lambda *_: Metric(_reward),
}
NAMES = tuple(_BUILDERS)
# With other features, these measure something else.
OF_FEATURES = 'mspbe', 'mb_mspbe', 'lstd_loss', 'lstd_distance'


@functools.lru_cache(maxsize=64)
def build(name: str, task: environments.Task, discount: float) -> Metric:
  """The named metric, for agents that use `discount` on `task`."""
  if name not in _BUILDERS:
    raise errors.unknown('metric', name, NAMES)
  try:
    return _BUILDERS[name](task, discount)
  except errors.InputError as error:
    raise errors.InputError(f'Cannot measure {name}. {error}') from error


def sign(name: str) -> int:
  """1 where a lower score is better, and -1 where a higher one is."""
  return -1 if name == 'return' else 1
