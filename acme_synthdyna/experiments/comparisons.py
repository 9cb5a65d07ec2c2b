"""Runs agents with settled settings over a range of seeds."""

from collections.abc import Iterable, Mapping, Sequence
import dataclasses
from typing import Any

import pandas as pd

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import setups
from acme_synthdyna.experiments import tuned
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.experiments.store import folders
from acme_synthdyna.experiments.workers import execution
from acme_synthdyna.planning import settings as settings_lib
from acme_synthdyna.runtime import streams

MAX_RUNS = 1_000_000

Agents = Iterable[str | runs_lib.Entry] | str
# Agents to run on one setup, over the same seeds.
Comparison = tuple[Agents, setups.Setup | str, Sequence[int]]


# What this process has run, since a folder cannot hold what was made in Python.
MADE: dict[tuple, tuple[setups.Setup, runs_lib.Entry]] = {}


def origin(header: Mapping[str, Any]) -> tuple:
  """A run's key in `MADE`."""
  return tuple(header.get(name) for name in ('env', 'agent', 'preset', 'code'))


def run(
  agents: Agents,
  setup: setups.Setup | str,
  output_dir: storage.Path,
  *,
  seeds: Sequence[int] = range(30),
  overwrite: bool = False,
  scheduler: str | None = None,
  progress: bool = False,
  tensorboard: bool = False,
) -> pd.DataFrame:
  """Runs each agent on each seed, unless `output_dir` has that run already.

  Args:
    agents: names or entries. They start from the settings tuned for the task.
    setup: the task, or its name.
    output_dir: where the results go.
    seeds: the seeds.
    overwrite: whether to replace stored runs of other code or settings.
    scheduler: the address of a Dask scheduler; this machine if absent.
    progress: whether to draw a progress bar.
    tensorboard: whether to write event files there as the runs go.

  Returns:
    A row for each of these runs, as in `summary.csv`.
  """
  return run_all(
    [(agents, setup, seeds)],
    output_dir,
    overwrite=overwrite,
    scheduler=scheduler,
    progress=progress,
    tensorboard=tensorboard,
  )


def run_all(
  comparisons: Iterable[Comparison],
  output_dir: storage.Path,
  *,
  overwrite: bool = False,
  **options: Any,
) -> pd.DataFrame:
  """`run`, for several comparisons at once."""
  groups = []
  for agents, setup, seeds in comparisons:
    entries, setup = as_entries(agents), as_setup(setup)
    check_size(len(entries) * len(seeds))
    for entry in entries:
      if entry.grid:
        raise errors.InputError(
          f'{", ".join(entry.grid)} must be one value; a list needs a sweep.'
        )
      settings = {**tuned.tuned_settings(setup, entry), **entry.settings}
      groups.append(make_runs(setup, entry, settings, seeds))
  runs = [run for group in groups for run in group]
  with folders.Store(output_dir, overwrite) as store:
    for group in groups:
      store.claim(group[0])
      store.check_seeds(group)
    store.commit()
    execution.execute(runs, store, **options)
    return store.summary(runs)


def as_setup(setup: setups.Setup | str) -> setups.Setup:
  """A setup, given one or a task's name."""
  return (setups.Setup(setup) if isinstance(setup, str) else setup).identified()


def as_entries(agents: Agents) -> list[runs_lib.Entry]:
  """Entries, given them or names."""
  agents = [agents] if isinstance(agents, str) else agents
  entries = [runs_lib.Entry(a) if isinstance(a, str) else a for a in agents]
  names = [entry.name for entry in entries]
  if not names or len(set(names)) < len(names):
    raise errors.InputError(f'Name at least one agent, and each once: {names}.')
  return [entry.identified() for entry in entries]


def check_size(count: int) -> None:
  """Refuses an experiment with no runs, or with too many."""
  if not 1 <= count <= MAX_RUNS:
    raise errors.InputError(
      f'This makes {count:,} runs, and the limits are 1 and {MAX_RUNS:,}. '
      'Change the seeds or the grid.'
    )


def make_runs(
  setup: setups.Setup,
  entry: runs_lib.Entry,
  settings: Mapping[str, Any],
  seeds: Sequence[int],
  phase: str = 'report',
) -> list[runs_lib.Run]:
  """A checked run for each seed, with `settings` over the preset's."""
  preset = entry.load()
  values = {'discount': setup.load().discount, **preset.settings, **settings}
  config = settings_lib.build(preset.config_type, values)
  preset.check()
  if not preset.is_factory:  # What is stored says what each setting came to.
    plan = runs_lib.Run(setup, entry, preset, config, 0).wiring()
    fitted = dataclasses.asdict(plan.algorithm.config)
    config = dataclasses.replace(config, **fitted)
  runs = [
    runs_lib.Run(
      setup,
      entry,
      preset,
      config,
      int(streams.check_seed(seed)),
      phase,
    )
    for seed in seeds
  ]
  driving.needs(runs[0])
  MADE[origin(runs[0].header())] = setup, entry
  return runs
