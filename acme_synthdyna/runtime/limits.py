"""Finds the memory that this process may use: a container's, job's or host's.

psutil reports only the host's, and loky reads only a group's limit on cores.
"""

from collections.abc import Iterator
import os
import pathlib
from typing import NamedTuple

import psutil

_PROC = pathlib.Path('/proc/self')


class Memory(NamedTuple):
  """In bytes: the limit, which is the same on a rerun, and what is left."""

  limit: int
  free: int


def memory() -> Memory:
  """The tightest of the host's, the control groups' and SLURM's limits."""
  host = psutil.virtual_memory()
  found = [Memory(host.total, host.available), *_slurm()]
  for group in _groups():
    found += _group_limits(group)
  limits, free = zip(*found, strict=True)
  return Memory(min(limits), max(min(free), 0))


def _slurm() -> Iterator[Memory]:
  """A site may enforce these by polling, with no control group."""

  def number(name: str) -> int:
    text = os.environ.get(f'SLURM_{name}', '')
    return int(text) if text.isdecimal() else 0

  cpus = number('CPUS_ON_NODE') or number('CPUS_PER_TASK') or 1
  if limit := 2**20 * (
    number('MEM_PER_NODE')
    or number('MEM_PER_CPU') * cpus
    or number('MEM_PER_GPU') * number('GPUS_ON_NODE')
  ):
    yield Memory(limit, limit - psutil.Process().memory_info().rss)


def _groups() -> Iterator[pathlib.Path]:
  """The folders of this process's memory groups, and of their ancestors."""
  paths = {}
  for line in _lines(_PROC / 'cgroup'):
    _, controllers, path = line.split(':', 2)
    if not controllers or 'memory' in controllers.split(','):
      paths['cgroup' if controllers else 'cgroup2'] = pathlib.Path(path)
  for line in _lines(_PROC / 'mountinfo'):
    root, mount = line.split()[3:5]
    if own := paths.get(line.partition(' - ')[2].partition(' ')[0]):
      # A container mounts only its own part of the tree.
      inner = own.relative_to(root if own.is_relative_to(root) else '/')
      yield from (mount / group for group in [inner, *inner.parents])


def _group_limits(group: pathlib.Path) -> list[Memory]:
  """Reads the names of both cgroup v2 and v1. A missing limit is none."""
  stat = dict(line.split() for line in _lines(group / 'memory.stat'))

  def numbers(*names: str) -> list[int]:
    lines = [x for name in names for x in _lines(group / f'memory.{name}')]
    return [int(line) for line in lines if line.isdecimal()]

  limits = numbers('max', 'high', 'limit_in_bytes')
  if inherited := stat.get('hierarchical_memory_limit'):
    limits.append(int(inherited))
  # Cached files count as used, but are given back on demand.
  cached = sum(
    int(stat.get(f'total_{name}', stat.get(name, 0)))
    for name in ('active_file', 'inactive_file')
  )
  used = max(sum(numbers('current', 'usage_in_bytes')) - cached, 0)
  return [Memory(limit, limit - used) for limit in limits]


def _lines(path: pathlib.Path) -> list[str]:
  try:
    return path.read_text('utf-8', 'surrogateescape').splitlines()
  except OSError:
    return []
