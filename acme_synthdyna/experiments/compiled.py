"""The compiled driver: a finite task and its learner in one XLA loop.

On a CPU each run has a call, and a thread, of its own. On a GPU many runs share
a call under `vmap`.
"""

from collections.abc import Callable, Sequence
import functools
import math
import time
from typing import Any

import jax
import numpy as np

from acme_synthdyna.environments import mdp as mdp_lib
from acme_synthdyna.experiments import curves
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import simulator
from acme_synthdyna.planning import loop

# Blocks are dispatched in rounds and then scored. Rounds grow until they take
# this long or hold this many steps, so that a request to stop is soon heard.
_ROUND_SECONDS, _ROUND_STEPS, _ROUND_STEPS_OF_ALL_RUNS = 1.0, 2**16, 2**26
# Every run in a batch shares its step count, so the schedule stays a branch.
_STATE_AXES = loop.State(0, 0, 0, 0, step=None, seed=0, diverged=0)


def block_size(algorithm: loop.Algorithm) -> int:
  """The steps in one call: few enough for their random draws to stay in cache."""
  fitting = 2**16 // (8 + loop.floats_per_step(algorithm))
  return min(max(2 ** int(math.log2(fitting or 1)), 64), 4096)


def bytes_per_run(algorithm: loop.Algorithm) -> int:
  """An estimate of the device memory that a run takes."""
  block = 16 * block_size(algorithm) * (16 + loop.floats_per_step(algorithm))
  return int(1.25 * loop.state_bytes(algorithm)) + block + 2**20


@functools.lru_cache(maxsize=64)
def _compile(
  key: loop.Algorithm,
  probe: loop.Probe | None,
  switching: mdp_lib.Switching,
  batched: bool,
) -> tuple[Callable, Callable]:
  size = block_size(key)

  def init(values: Any, seed: Any, weights: Any, tables: Any) -> tuple:
    state = loop.init(key.with_traced(values), seed, weights)
    return state, simulator.first_world(tables)

  def advance(carry: tuple, values: Any, tables: Any, count: Any) -> tuple:
    algorithm, (state, world) = key.with_traced(values), carry
    state, world, steps = loop.interact(
      algorithm,
      state,
      source=simulator.source(algorithm, tables, switching, state, world, size),
      world=world,
      size=size,
      count=count,
      probe=probe,
      facts=metrics.Facts(),
    )
    return (state, world), steps

  if not batched:
    return jax.jit(init), jax.jit(advance, donate_argnums=0)
  axes = _STATE_AXES, 0
  return (
    jax.jit(jax.vmap(init, (0, 0, None, None), axes)),
    jax.jit(
      jax.vmap(advance, (axes, 0, None, None), (axes, 0)), donate_argnums=0
    ),
  )


_tabulate = functools.lru_cache(maxsize=16)(simulator.tabulate)


class CompiledDriver:
  """Drives runs that share a task, a metric and their shapes.

  Attributes:
    curves: one for each run.
  """

  def __init__(self, runs: Sequence[runs_lib.Run]):
    first, batched = runs[0], len(runs) > 1
    task, algorithm = first.setup.load(), first.blueprint().algorithm
    scorers = [metrics.build(r.metric, task, r.config.discount) for r in runs]
    self.curves = [curves.Curve(task, metric) for metric in scorers]
    probe = scorers[0].probe
    self._layout = loop.steps_layout(probe, metrics.Facts())
    self._block = block_size(algorithm)
    self._round = 4 * self._block
    self._tables = _tabulate(task)
    init, self._advance = _compile(
      algorithm.split()[0], probe, task.mdp.switching, batched
    )
    values = np.stack([run.blueprint().algorithm.split()[1] for run in runs])
    seeds = np.array([run.seed for run in runs], np.uint32)
    self._values = jax.device_put(values if batched else values[0])
    self._carry = init(
      self._values,
      seeds if batched else seeds[0],
      loop.initial_weights(algorithm, first.initial_weights),
      self._tables,
    )

  def advance(self) -> None:
    """Takes one round of steps."""
    wanted = max(curve.steps_left() for curve in self.curves)
    total = min(max(wanted, self._block // 4), self._round)
    started, blocks = time.monotonic(), []
    for done in range(0, total, self._block):
      count = min(self._block, total - done)
      self._carry, block = self._advance(
        self._carry, self._values, self._tables, np.int32(count)
      )
      blocks.append(block)
    shape = len(self.curves), self._block, -1
    blocks = [block.reshape(shape) for block in jax.device_get(blocks)]
    if time.monotonic() - started < _ROUND_SECONDS:
      largest = min(_ROUND_STEPS, _ROUND_STEPS_OF_ALL_RUNS // len(self.curves))
      self._round = max(self._round, min(4 * self._round, largest))
    for index, curve in enumerate(self.curves):
      rows = np.concatenate([block[index] for block in blocks])
      curve.add(self._layout.unpack(rows[:total]))

  def save(self) -> Any:
    """The learners' and the environments' states."""
    return self._carry

  def restore(self, state: Any) -> None:
    """Continues from what `save` returned."""
    self._carry = jax.tree_util.tree_map(jax.numpy.array, state)

  def close(self) -> None:
    """Frees the device's memory."""
    self._carry = None
