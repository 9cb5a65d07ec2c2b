"""Groups runs into pieces of work that fit in memory, and orders them."""

import collections
from collections.abc import Sequence
import math

import jax
import loky

from acme_synthdyna.experiments import acme_loop
from acme_synthdyna.experiments import compiled
from acme_synthdyna.experiments import dqn_process
from acme_synthdyna.experiments import limits
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments import pieces as pieces_lib
from acme_synthdyna.experiments import runs as runs_lib

_MAX_SHARED_RUNS, _SHARED_BYTES = 32, 2**29
_PROCESS_BYTES = 2**29  # Python, JAX and an environment, in each worker.


def _bytes(run: runs_lib.Run) -> int:
  if pieces_lib.driver_type(run) is dqn_process.DqnDriver:
    return 2**31
  return compiled.bytes_per_run(run.blueprint().split[0])


def _in_order(runs: Sequence[runs_lib.Run]) -> list[runs_lib.Run]:
  """Each agent's first run, then the rest, so that no core waits to compile."""

  def weight(run: runs_lib.Run) -> int:
    is_ours = run.preset.agent.algorithm_type is not None
    return run.blueprint().algorithm.train_floats if is_ours else 0

  runs = sorted(runs, key=lambda run: (weight(run), run.seed))
  firsts = {run.label: run for run in reversed(runs)}  # The slowest leads.
  return [*firsts.values(), *(r for r in runs if r is not firsts[r.label])]


def plan(
  runs: Sequence[runs_lib.Run], *, local: bool = True
) -> tuple[list[pieces_lib.Piece], int]:
  """Returns the pieces, and how many of them this machine can run at once."""
  on_gpu = local and jax.default_backend() != 'cpu'
  groups = collections.defaultdict(list)
  for run in _in_order(runs):
    driver = pieces_lib.driver_type(run)
    shared: tuple = (run.key,)
    if driver is compiled.CompiledDriver and on_gpu:
      metric = metrics.build(run.metric, run.setup.load(), run.config.discount)
      shared = run.setup, run.blueprint().split[0], metric
    elif driver is acme_loop.AcmeDriver and not run.is_control:
      shared = run.setup, run.seed
    groups[shared].append(run)

  pieces: list[pieces_lib.Piece] = []
  workers, memory = loky.cpu_count(), limits.memory()
  # A checkpoint belongs to a piece, so sizes follow the limit, which is steady.
  shared_bytes = _SHARED_BYTES
  if local:
    shared_bytes = min(shared_bytes, memory.limit // 8)
  in_processes = any(map(pieces_lib.needs_process, groups.values()))
  for group in groups.values():
    each = max(map(_bytes, group))
    if on_gpu and pieces_lib.driver_type(group[0]) is compiled.CompiledDriver:
      room = 0.9 * jax.devices()[0].memory_stats()['bytes_limit']
      # A checkpoint passes through the host's memory.
      most, workers = min(room, memory.limit // 2) // each, 1
    else:
      most = min(_MAX_SHARED_RUNS, shared_bytes // each)
    size = math.ceil(len(group) / math.ceil(len(group) / max(most, 1)))
    pieces += [group[i : i + size] for i in range(0, len(group), size)]
    needed = size * each + in_processes * _PROCESS_BYTES
    workers = min(workers, memory.free // 2 // needed)
  return pieces, max(min(workers, len(pieces)), 1)
