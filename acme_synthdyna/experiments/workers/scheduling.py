"""Groups runs that can share a driver and fit in memory, and orders them."""

import collections
from collections.abc import Sequence
import math

import jax
import loky

from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.runtime import limits

_MAX_SHARED_RUNS, _SHARED_BYTES = 32, 2**29
_PROCESS_BYTES = 2**29  # Python, JAX and an environment, in each worker.


def _in_order(runs: Sequence[runs_lib.Run]) -> list[runs_lib.Run]:
  """Each agent's first run, then the rest, so that no core waits to compile."""
  runs = sorted(runs, key=lambda run: (driving.needs(run).effort, run.seed))
  firsts = {run.label: run for run in reversed(runs)}  # The slowest leads.
  return [*firsts.values(), *(r for r in runs if r is not firsts[r.label])]


def plan(
  runs: Sequence[runs_lib.Run], *, local: bool = True
) -> tuple[list[driving.Runs], int]:
  """Returns the groups, and how many of them this machine can run at once."""
  has_gpu = local and jax.default_backend() != 'cpu'
  alike = collections.defaultdict(list)
  for run in _in_order(runs):
    needs = driving.needs(run)
    shares = needs.shared is not None and (has_gpu or not needs.on_device)
    alike[driving.driver_type(run), needs.shared if shares else run.key].append(
      run
    )

  groups: list[driving.Runs] = []
  workers, memory = loky.cpu_count(), limits.memory()
  # A checkpoint belongs to a group, so sizes follow the limit, which is steady.
  shared_bytes = (
    min(_SHARED_BYTES, memory.limit // 8) if local else _SHARED_BYTES
  )
  in_processes = any(driving.needs(x[0]).is_foreign for x in alike.values())
  for members in alike.values():
    each = max(driving.needs(run).memory for run in members)
    if has_gpu and driving.needs(members[0]).on_device:
      room = 0.9 * jax.devices()[0].memory_stats()['bytes_limit']
      # A checkpoint passes through the host's memory.
      most, workers = min(room, memory.limit // 2) // each, 1
    else:
      most = min(_MAX_SHARED_RUNS, shared_bytes // each)
    size = math.ceil(len(members) / math.ceil(len(members) / max(most, 1)))
    groups += [members[i : i + size] for i in range(0, len(members), size)]
    needed = size * each + in_processes * _PROCESS_BYTES
    workers = min(workers, memory.free // 2 // needed)
  return groups, max(min(workers, len(groups)), 1)
