"""The compiled driver: a world and its learner in one XLA loop.

On a CPU each run has a call, and a thread, of its own. On a GPU many runs share
a call under `vmap`.
"""

from collections.abc import Callable
from concurrent import futures
import functools
import math
import time
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.components import keeping
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import base
from acme_synthdyna.experiments.drivers import curves
from acme_synthdyna.experiments.drivers import evaluation
from acme_synthdyna.experiments.drivers import experience
from acme_synthdyna.planning import loop
from acme_synthdyna.runtime import streams
from acme_synthdyna.runtime import xla

# A round of calls grows until it takes this long, and no longer, so that a
# request to stop is soon heard.
_ROUND_SECONDS, _BATCHED_ROUND_SECONDS = 0.5, 5.0
# The host takes the calls' results this many steps of all runs at a time.
_TRANSFER_STEPS = 2**26
# Steps past a run's end are ignored, and cost less than another round.
_SPARE_STEPS = 16
# Every run in a batch shares its step count, so the schedule stays a branch.
_STATE_AXES: Any = loop.State._make(
  None if name == 'step' else 0 for name in loop.State._fields
)


def block_size(algorithm: loop.Algorithm) -> int:
  """The steps in one call: few enough for their draws to stay in cache."""
  fitting = 2**16 // (8 + loop.floats_per_step(algorithm))
  return min(max(2 ** int(math.log2(fitting or 1)), 64), 4096)


@functools.lru_cache(maxsize=256)
def bytes_per_run(algorithm: loop.Algorithm) -> int:
  """An estimate of the device memory that a run takes."""
  block = 12 * block_size(algorithm) * (16 + loop.floats_per_step(algorithm))
  return int(1.1 * loop.state_bytes(algorithm)) + block + 2**17


class _Carry(NamedTuple):
  state: loop.State
  episode: experience.Episode
  # The total of the metric's terms in the episode under way, and what its
  # `running_terms` carry.
  totals: jax.Array


class _Inputs(NamedTuple):
  """What differs between the runs of a batch."""

  settings: types.Array
  seed: types.Scalar
  true_values: types.Array


class _Block(NamedTuple):
  """One call's results, for some steps after the `first`."""

  first: int
  steps: int
  episodes: jax.Array
  losses: dict[str, jax.Array]


def _score(
  metric: metrics.Metric, steps: loop.Steps, count: types.Scalar, before: _Carry
) -> tuple[jax.Array, jax.Array]:
  """[3, size] lengths, scores and cuts of ended episodes, and the next totals.

  Rows past the last such episode have length 0.
  """
  size = len(steps.last)
  taken = jnp.arange(size) < count
  if metric.running_terms:
    terms, sums = metric.running_terms(steps, before.totals[1:])
    running = sums[count - 1]
  else:
    terms, running = metric.terms(steps), before.totals[1:]
  terms = jnp.where(jnp.isnan(steps.next_prediction), jnp.nan, terms)
  ended = jnp.cumsum(steps.last)
  # The carried total goes first, so that a sum's order is the same however the
  # steps fall into calls.
  carried = jnp.stack([jnp.float32(before.episode.age), before.totals[0], 0])
  added = jnp.where(
    taken[:, None],
    jnp.stack([jnp.ones_like(terms), terms, jnp.float32(steps.facts.cut)], 1),
    0,
  )
  lengths, totals, cuts = jax.ops.segment_sum(
    jnp.vstack([carried, added]),
    jnp.append(0, ended - steps.last),
    size + 1,
    indices_are_sorted=True,
  ).T
  scores = totals / jnp.maximum(lengths, 1) if metric.is_mean else totals
  lengths = jnp.where(jnp.arange(size + 1) < ended[-1], lengths, 0)
  return jnp.stack([lengths, scores, cuts])[:, :size], jnp.append(
    totals[ended[-1]], running
  )


@functools.lru_cache(maxsize=64)
def _compile(
  key: loop.Algorithm,
  metric: metrics.Metric,
  batched: bool,
  whole_blocks: bool,
  is_exact: bool,
  losses: tuple[str, ...],
) -> tuple[Callable, Callable, Callable]:
  size = block_size(key)
  layout = loop.steps_layout(metric.probe, metrics.Facts(), losses)

  def init(
    inputs: _Inputs, tables: experience.Tables, weights: jax.Array
  ) -> _Carry:
    state = loop.init(key.with_traced(inputs.settings), inputs.seed, weights)
    return _Carry(state, experience.first(tables), jnp.zeros(3, jnp.float32))

  def interact(
    before: tuple[loop.State, experience.Episode],
    inputs: _Inputs,
    tables: experience.Tables,
    count: types.Scalar,
  ) -> tuple[loop.State, experience.Episode, jax.Array]:
    state, world = before
    algorithm = key.with_traced(inputs.settings)
    source = experience.source(
      algorithm, tables, inputs.true_values, state, world, size
    )
    return loop.interact(
      algorithm,
      state,
      source=source,
      world=world,
      size=size,
      count=count,
      probe=metric.probe,
      facts=metrics.Facts(),
      losses=losses,
    )

  def advance(
    carry: _Carry,
    inputs: _Inputs,
    tables: experience.Tables,
    count: types.Scalar,
  ) -> tuple[_Carry, tuple]:
    # A GPU would ask the host at every step if a varying count is reached.
    count = size if batched and whole_blocks else count
    if batched or key.multiplies_matrices:
      state, world, rows = interact(carry[:2], inputs, tables, count)
    else:
      state, world, rows = xla.fused(interact, carry[:2], inputs, tables, count)
    steps = layout.unpack(rows)
    episodes, total = _score(metric, steps, count, carry)
    means = curves.chunk_means(steps.losses, count, jnp)
    return _Carry(state, world, total), (episodes, means)

  def evaluate(
    carry: _Carry, inputs: _Inputs, tables: experience.Tables, *rest: jax.Array
  ) -> Any:
    algorithm = key.with_traced(inputs.settings)
    if is_exact:
      regime, _ = tables.world.place(carry.episode.world)
      return regime, evaluation.greedy_policy(algorithm, carry.state, tables)
    return evaluation.mean_return(
      algorithm, carry.state, tables, carry.episode.world, *rest
    )

  if not batched:
    return (
      jax.jit(init),
      xla.jit(advance, matrices=key.multiplies_matrices, donate_argnums=0),
      xla.jit(evaluate),
    )
  axes = _Carry._make([_STATE_AXES, 0, 0])
  return (
    jax.jit(jax.vmap(init, (0, None, None), axes)),
    jax.jit(
      jax.vmap(advance, (axes, 0, None, None), (axes, 0)), donate_argnums=0
    ),
    jax.jit(jax.vmap(evaluate, (axes, 0, None, 0, None))),
  )


_tabulate = functools.lru_cache(maxsize=16)(experience.tabulate)


class CompiledDriver(base.Driver):
  """Drives runs that share a task, a metric and their shapes."""

  @classmethod
  def needs(cls, run: runs_lib.Run) -> base.Needs:
    key, task = run.wiring().split[0], run.setup.load()
    loop.initial_weights(key, run.initial_weights)
    return base.Needs(
      bytes_per_run(key),
      is_foreign=False,
      can_save=True,
      shared=(
        run.setup,
        key,
        metrics.build(run.metric, task, run.config.discount),
      ),
      on_device=True,
      effort=key.train_floats,
    )

  def __init__(self, runs: base.Runs):
    super().__init__(runs)
    first, batched = runs[0], len(runs) > 1
    task, key = first.setup.load(), first.wiring().split[0]
    metric = metrics.build(first.metric, task, first.config.discount)
    self._block = block_size(key)
    self._round = self._block * (16 if batched else 1)
    self._round_seconds = _BATCHED_ROUND_SECONDS if batched else _ROUND_SECONDS
    self._tables = _tabulate(task, first.wiring().has_network, key.is_sparse)
    self._runs, self._steps, self._every = runs, 0, evaluation.period(first)
    self._takes_whole_blocks = batched and not self._every
    init, self._advance, self._evaluate = _compile(
      key,
      metric,
      batched,
      not self._every,
      task.evaluates_exactly,
      loop.loss_names(key) if first.watched else (),
    )
    inputs = [
      _Inputs(
        run.wiring().split[1],
        np.uint32(run.seed),
        metrics.known_values(first.metric, task, run.config.discount),
      )
      for run in runs
    ]
    stacked = _Inputs(*map(np.array, zip(*inputs, strict=True)))
    self._inputs = jax.device_put(stacked if batched else inputs[0])
    weights = loop.initial_weights(key, first.initial_weights)
    with streams.fixed_key_settings():
      self._carry = init(self._inputs, self._tables, weights)

  def advance(self) -> None:
    wanted = max(curve.steps_left() for curve in self.curves)
    total = min(wanted + _SPARE_STEPS, self._round)
    if self._every:
      total = min(total, self._every - self._steps % self._every)
    counts = np.minimum(
      np.arange(total, 0, -self._block, dtype=np.int32), self._block
    )
    calls = max(_TRANSFER_STEPS // (len(self.curves) * self._block), 1)
    started = time.monotonic()
    # The host reads one stretch of results while the device makes the next.
    with futures.ThreadPoolExecutor(1) as host, streams.fixed_key_settings():
      reading = [
        host.submit(self._read, list(map(self._call, counts[i : i + calls])))
        for i in range(0, len(counts), calls)
      ]
    for future in reading:
      future.result()
    pace = total / (time.monotonic() - started)
    self._round = self._block * math.ceil(
      min(pace * self._round_seconds / self._block, 256)
    )
    if self._every and self._steps % self._every == 0:
      self._take_evaluation()

  def _take_evaluation(self) -> None:
    started = time.monotonic()
    for curve, score in zip(self.curves, self.evaluations(), strict=True):
      curve.add_evaluation(self._steps, score, time.monotonic() - started)

  def evaluations(self) -> np.ndarray:
    """Each run's evaluation, as it is now."""
    seeds = [evaluation.seed_at(run.seed, self._steps) for run in self._runs]
    with streams.fixed_key_settings():
      means = self._evaluate(
        self._carry,
        self._inputs,
        self._tables,
        np.array(seeds, np.uint32).squeeze(),
        np.int32(evaluation.longest(self._runs[0])),
      )
    if self._runs[0].setup.load().evaluates_exactly:
      regimes, tables = np.ravel(means[0]), np.asarray(means[1], float)
      tables = tables.reshape(-1, *tables.shape[-2:])
      means = list(map(evaluation.share_of_best, self._runs, regimes, tables))
    return np.ravel(means)

  def _call(self, count: np.int32) -> _Block:
    self._carry, (episodes, losses) = self._advance(
      self._carry, self._inputs, self._tables, count
    )
    taken = self._block if self._takes_whole_blocks else int(count)
    self._steps += taken
    return _Block(self._steps - taken, taken, episodes, losses)

  def _read(self, blocks: list[_Block]) -> None:
    for first, count, _, losses in blocks if self._runs[0].watched else ():
      losses = jax.tree_util.tree_map(np.atleast_2d, losses)
      for index, curve in enumerate(self.curves):
        curve.add_losses(first, count, {k: x[index] for k, x in losses.items()})
    arrays = [
      np.asarray(block.episodes).reshape(len(self.curves), 3, -1)
      for block in blocks
    ]
    # Episodes come first in each block, so most of the padding can go at once.
    arrays = [a[..., : np.count_nonzero(a[:, 0].max(0))] for a in arrays]
    for curve, (lengths, scores, cuts) in zip(
      self.curves, np.concatenate(arrays, axis=2), strict=True
    ):
      ended = lengths > 0
      curve.extend(lengths[ended].astype(int), scores[ended], cuts[ended] > 0)

  def save(self) -> Any:
    # A world's state may hold classes that only JAX can take apart.
    return jax.tree_util.tree_leaves(self._carry)

  def restore(self, state: Any) -> None:
    structure: Any = jax.tree_util.tree_structure(self._carry)
    self._carry = structure.unflatten(map(jnp.array, state))
    self._steps = int(self._carry.state.step)

  def trained(self) -> list[keeping.Trained]:
    both = keeping.Trained(self._carry.state, self._carry.episode.memory)
    if len(self._runs) == 1:
      return [both]
    # Only the step count has no axis of runs.
    both = jax.device_get(both)
    return [
      jax.tree_util.tree_map(lambda x, i=index: x[i] if x.ndim else x, both)
      for index in range(len(self._runs))
    ]

  def close(self) -> None:
    self._carry = None
