"""Times the compiled runner and Acme's loop beside the plain JAX way.

  synthdyna benchmark --agent=synthdyna --runs=30 --features=15
  synthdyna benchmark --part=tiles

By default it times our agents on the hallway, beside the same algorithms under
`jit(vmap(scan))` and as one jitted call a step. With no flags that covers every
agent and size, which is slow.
"""

import os
import sys

from absl import flags

from acme_synthdyna import errors
from acme_synthdyna.launchers import common

_PART = flags.DEFINE_enum(
  'part',
  'drivers',
  ['drivers', 'tiles', 'networks', 'control', 'scaling', 'reproduce'],
  "drivers; tiles, networks on gymnax, or control in Acme's loop, each beside "
  'hand-written JAX; scaling with steps, runs and capacity; or reproduce, from '
  'cold.',
)
_AGENT = flags.DEFINE_list(
  'agent',
  None,
  'The agents; by default all but the ablations and reference lines.',
)
_RUNS = flags.DEFINE_list('runs', ['1', '30', '1000'], 'Numbers of runs.')
_FEATURES = flags.DEFINE_list(
  'features', ['15', '1000', '10000'], 'Numbers of features.'
)
_STEPS = flags.DEFINE_integer(
  'steps', None, "A run's length; by default it suits each case.", lower_bound=1
)
_LOOP = flags.DEFINE_bool(
  'loop', True, "Time Acme's loop too; --noloop skips it."
)
_SET = flags.DEFINE_multi_string('set', [], 'NAME=VALUE. Repeatable.')
_OUTPUT_DIR = flags.DEFINE_string(
  'output_dir', 'results/benchmark', 'Where the table goes.'
)
_FLAGS_OF = {
  'drivers': ['agent', 'runs', 'features', 'steps', 'loop', 'set'],
  'scaling': ['agent'],
  'reproduce': [],
  'tiles': ['steps'],
  'networks': ['steps'],
  'control': [],
}


def _sizes(flag: flags.FlagHolder) -> list[int]:
  if not flag.value or not all(x.isdigit() and int(x) for x in flag.value):
    raise errors.InputError(f'--{flag.name} takes whole numbers of 1 or more.')
  return list(map(int, flag.value))


def main() -> None:
  part = _PART.value
  for name in _FLAGS_OF['drivers']:
    if flags.FLAGS[name].present and name not in _FLAGS_OF[part]:
      raise errors.InputError(f'--part={part} takes no --{name}.')
  os.environ['JAX_ENABLE_COMPILATION_CACHE'] = 'false'  # It times compiling.
  import pathlib

  import pandas as pd

  from acme_synthdyna import benchmarks
  from acme_synthdyna.analysis import tables
  from acme_synthdyna.experiments import overrides

  agents = _AGENT.value or benchmarks.AGENTS
  if part == 'reproduce':
    timed = benchmarks.time_reproduce()
  elif part == 'control':
    timed = benchmarks.time_control()
  elif part in ('tiles', 'networks'):
    given = {'steps': _STEPS.value} if _STEPS.value else {}
    timed = getattr(benchmarks, f'time_{part}')(**given)
  elif part == 'scaling':
    timed = benchmarks.time_scaling(agents)
  else:
    timed = benchmarks.time_drivers(
      agents,
      _sizes(_RUNS),
      _sizes(_FEATURES),
      in_loop=_LOOP.value,
      steps=_STEPS.value,
      settings=overrides.parse_flags(_SET.value, lists=False),
    )
  stem = 'benchmark' if part == 'drivers' else part
  rows = []
  for row in timed:
    rows.append(row)
    print(tables.render(pd.DataFrame([row])).splitlines()[-1], file=sys.stderr)
    tables.save(pd.DataFrame(rows), pathlib.Path(_OUTPUT_DIR.value, stem))
  common.print_tables([pd.DataFrame(rows)])


if __name__ == '__main__':
  common.launch(main)
