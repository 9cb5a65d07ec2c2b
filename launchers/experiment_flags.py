"""The flags that `run` and `sweep` share."""

import dataclasses
import pathlib
import sys
from typing import Any

from absl import flags

from acme_synthdyna import errors
from acme_synthdyna.launchers import common

_AGENT = flags.DEFINE_multi_string(
  'agent',
  [],
  'Names from `synthdyna list`, or MODULE:NAME, with commas. LABEL=NAME gives '
  'one another name in the results. Repeatable.',
)
ENV = flags.DEFINE_string(
  'env',
  'hallway',
  'A name from `synthdyna list`, gymnasium:ID, gymnax:ID, bsuite:ID or '
  'MODULE:FUNCTION.',
)
SEEDS = flags.DEFINE_integer('seeds', 30, 'How many seeds to report on.')
_FIRST_SEED = flags.DEFINE_integer('first_seed', 0, 'The first of them.')
flags.DEFINE_integer('episodes', None, "A run's length; the task's by default.")
flags.DEFINE_integer(
  'steps', None, "A run's length in steps; it finishes its last episode."
)
flags.DEFINE_string(
  'runner', 'compiled', "compiled, or acme for Acme's own loop."
)
_SET = flags.DEFINE_multi_string(
  'set',
  [],
  'NAME=VALUE for all agents that have the setting, or AGENT.NAME=VALUE for '
  'one. Repeatable.',
)
_CONFIG = flags.DEFINE_string(
  'config', None, 'A TOML file of settings, and of lists to sweep.'
)
flags.DEFINE_string(
  'metric', None, "How to score prediction; the task's way by default."
)
flags.DEFINE_string(
  'features',
  None,
  'tiles:TILINGSxTILES, fourier:ORDER, random:COUNT, frames:COUNT, '
  'traces:DECAY, last_reward:LEVEL,LEVEL or MODULE:FUNCTION.',
)
flags.DEFINE_string(
  'bounds',
  None,
  "LOW:HIGH,... for the first three of those. By default the spec's, or else "
  'those that random actions reach.',
)
flags.DEFINE_string(
  'policy',
  None,
  'The behaviour in prediction: uniform, P0,P1,... or MODULE:FUNCTION.',
)
flags.DEFINE_string(
  'target_policy', None, 'The policy to learn the values of, in the same forms.'
)
flags.DEFINE_integer(
  'episode_limit', None, 'Cuts episodes after this many steps, and carries on.'
)
flags.DEFINE_integer(
  'eval_every', None, 'Steps between greedy evaluations of a control agent.'
)
_SCHEDULER = flags.DEFINE_string(
  'scheduler', None, 'The address of a Dask scheduler to run on.'
)
_OUTPUT_DIR = flags.DEFINE_string(
  'output_dir',
  None,
  'Where results go; by default under results/, named for these flags.',
)
_OVERWRITE = flags.DEFINE_bool(
  'overwrite', False, 'Replace stored runs that are of other code or settings.'
)
_TENSORBOARD = flags.DEFINE_bool(
  'tensorboard',
  False,
  'Write event files to OUTPUT_DIR/tensorboard as runs go.',
)
_RANDOM = flags.DEFINE_bool(
  'random', True, 'Show random actions beside control agents; or --norandom.'
)


def print_scores(runs: Any, arguments: dict[str, Any]) -> None:
  """Prints the closing table of the runs that `arguments` gave."""
  from acme_synthdyna.analysis import floor
  from acme_synthdyna.analysis import statistics

  try:
    if _RANDOM.value:
      runs = floor.beside(runs, arguments['setup'], arguments['output_dir'])
  except errors.Error as error:  # The results themselves are sound.
    print(f'Random actions could not be scored. {error}', file=sys.stderr)
  common.print_tables([statistics.scores(runs)])
  for verdict in floor.verdicts(runs):
    print(verdict)
  print(f'\nResults are in {arguments["output_dir"]}')


def seed_range(name: str, first: int, count: int) -> range:
  """`count` seeds from `first` on."""
  if count < 1:
    raise errors.InputError(f'--{name} must be at least 1, not {count}.')
  return range(first, first + count)


def arguments(
  command: str, extra_values: dict[str, Any] | None = None, base: Any = None
) -> dict[str, Any]:
  """The keywords of `experiments.run` or `sweep` that these flags give.

  Args:
    command: which of the two, for the default folder's name.
    extra_values: settings and lists from the launcher's own flags.
    base: maps an agent's name to the settings that it starts from.

  Returns:
    The keywords.
  """
  from acme_synthdyna.agents import registry
  from acme_synthdyna.experiments import comparisons
  from acme_synthdyna.experiments import overrides
  from acme_synthdyna.experiments import runs
  from acme_synthdyna.experiments import setups
  from acme_synthdyna.experiments.store import sources

  named = overrides.parse_agents(_AGENT.value)
  if not named:
    raise errors.InputError(
      f'Give --agent, from: {", ".join(registry.AGENTS)}.'
    )
  fields = [
    f.name
    for f in dataclasses.fields(setups.Setup)
    if f.name not in ('task', 'code', 'registered')
  ]
  setup = setups.Setup(
    **{name: getattr(flags.FLAGS, name) for name in fields}
  ).identified()
  fixed, extra_values = (
    overrides.parse_flags(_SET.value, lists=False),
    extra_values or {},
  )
  if both := sorted(fixed.keys() & extra_values.keys()):
    raise errors.InputError(f'{both[0]} is given by both --set and --grid.')
  entries = comparisons.as_entries(
    dataclasses.replace(entry, settings=base(entry.name) if base else {})
    for entry in named
  )
  if _CONFIG.value:
    entries = overrides.assign(entries, overrides.read_config(_CONFIG.value))
  entries = overrides.assign(entries, fixed | extra_values)

  # Other settings or code get another folder, so the default is never refused.
  changed = {
    entry.name: [entry.settings, entry.code] + [entry.agent] * bool(entry.label)
    for entry in entries
    if entry.settings or entry.code or entry.label
  }
  identity = [setup.record(), setup.code, sources.OURS, repr(changed)]
  default = pathlib.Path(
    'results', f'{command}-{runs.slug(setup.env)}-{runs.digest(identity)[:8]}'
  )
  return {
    'agents': entries,
    'setup': setup,
    'output_dir': _OUTPUT_DIR.value or default,
    'seeds': seed_range('seeds', _FIRST_SEED.value, SEEDS.value),
    'overwrite': _OVERWRITE.value,
    'scheduler': _SCHEDULER.value,
    'progress': True,
    'tensorboard': _TENSORBOARD.value,
  }
