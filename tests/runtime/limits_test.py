"""Memory limits, read from made-up control groups, and the plans that fit."""

import os
import types

import loky
import psutil
import pytest

from acme_synthdyna import experiments
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.drivers import compiled
from acme_synthdyna.experiments.workers import scheduling
from acme_synthdyna.runtime import limits

MIB, GIB = 2**20, 2**30
V1, V2 = 'cgroup cgroup rw,memory', 'cgroup2 cgroup2 rw'


@pytest.fixture(autouse=True)
def _a_large_host(monkeypatch, tmp_path):
  host = types.SimpleNamespace(total=512 * GIB, available=500 * GIB)
  monkeypatch.setattr(psutil, 'virtual_memory', lambda: host)
  monkeypatch.setattr(loky, 'cpu_count', lambda: 64)
  monkeypatch.setattr(limits, '_PROC', tmp_path)
  for name in [name for name in os.environ if name.startswith('SLURM_')]:
    monkeypatch.delenv(name)


def mount(folder, membership, root, kind, files):
  (folder / 'cgroup').write_text(f'3:cpu,cpuacct:/other\n{membership}\n')
  (folder / 'mountinfo').write_text(
    '22 1 8:1 / / rw - ext4 /dev/sda1 rw\n'
    f'40 22 0:36 {root} {folder}/fs rw shared:9 - {kind}\n'
  )
  for name, text in files.items():
    (folder / 'fs' / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / 'fs' / name).write_text(f'{text}\n')


@pytest.mark.parametrize(
  ('membership', 'root', 'kind', 'files', 'expected'),
  [
    ('0::/', '/', V2, {'memory.max': 'max'}, (512 * GIB, 500 * GIB)),
    ('0::/', '/', V2, {'memory.max': 90, 'memory.current': 20}, (90, 70)),
    ('0::/', '/', V2, {'memory.high': 50, 'memory.current': 60}, (50, 0)),
    (
      '0::/job/step/task',
      '/',
      V2,
      {
        'job/memory.max': 100,
        'job/memory.current': 95,
        'job/memory.stat': 'anon 65\nactive_file 10\ninactive_file 20',
        'job/step/memory.max': 80,
        'job/step/task/memory.max': 'max',
        'another_job/memory.max': 1,
      },
      (80, 35),
    ),
    (
      '4:memory:/docker/abc/inner',
      '/docker/abc',
      V1,
      {
        'memory.limit_in_bytes': 2**63 - 4096,
        'inner/memory.limit_in_bytes': 100,
        'inner/memory.usage_in_bytes': 50,
        'inner/memory.stat': 'inactive_file 1\ntotal_inactive_file 30',
      },
      (100, 80),
    ),
    (
      '4:memory:/pod/abc',
      '/pod/abc',
      V1,
      {'memory.stat': 'hierarchical_memory_limit 70'},
      (70, 70),
    ),
  ],
)
def test_control_groups(membership, root, kind, files, expected, tmp_path):
  mount(tmp_path, membership, root, kind, files)
  assert limits.memory() == expected


@pytest.mark.parametrize(
  ('variables', 'gibibytes'),
  [
    ({}, 512),
    ({'MEM_PER_NODE': '0'}, 512),
    ({'MEM_PER_NODE': '4096'}, 4),
    ({'MEM_PER_CPU': '2048', 'CPUS_ON_NODE': '3'}, 6),
    ({'MEM_PER_GPU': '8192', 'GPUS_ON_NODE': '2'}, 16),
  ],
)
def test_slurm(variables, gibibytes, monkeypatch):
  for name, value in variables.items():
    monkeypatch.setenv(f'SLURM_{name}', value)
  limit, free = limits.memory()
  assert free < limit == gibibytes * GIB


def test_a_plan_fits_the_limit(tmp_path, monkeypatch):
  monkeypatch.setattr(compiled, 'bytes_per_run', lambda _: 128 * MIB)
  setup, entry = experiments.Setup('tests.support:one_step'), experiments.Entry
  runs = [
    run
    for size in (0.1, 0.2, 0.3, 0.4)
    for run in comparisons.make_runs(
      setup, entry('td'), {'step_size': size}, range(10)
    )
  ]

  def plan(**options):
    pieces, workers = scheduling.plan(runs, **options)
    return set(map(len, pieces)), workers

  assert plan() == ({4}, 10)
  mount(tmp_path, '0::/', '/', V2, {'memory.max': 3 * GIB})
  # Half of it holds two processes of 512 MiB, each with two runs.
  assert plan() == ({2}, 2)
  assert plan(local=False)[0] == {4}
