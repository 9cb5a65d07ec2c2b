"""Tunes each agent on one set of seeds, and reports its winner on another."""

from collections.abc import Mapping, Sequence
import dataclasses
import itertools
import json
import math
import numbers
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.agents import presets
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments import overrides
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import sensitivity
from acme_synthdyna.experiments import setups
from acme_synthdyna.experiments import tuned
from acme_synthdyna.experiments.store import folders
from acme_synthdyna.experiments.workers import execution

CRITERIA = 'final', 'overall'


class Winner(NamedTuple):
  """An agent's best grid point.

  Attributes:
    settings: its values, with the settings that were held fixed.
    edges: the settings whose best value is at an end of their grid.
    points: a row for each grid point, with its values, its `diverged` runs and
      its mean `score`, which is NaN if there are any.
    metric: what the score measures.
    scores: [points, seeds] each tuning run's.
  """

  settings: dict[str, Any]
  edges: list[str]
  points: pd.DataFrame
  metric: str
  scores: np.ndarray


class Sweep(NamedTuple):
  """The winners by agent, and a row for each of their runs on fresh seeds."""

  winners: dict[str, Winner]
  summary: pd.DataFrame


def sweep(
  agents: comparisons.Agents,
  setup: setups.Setup | str,
  output_dir: storage.Path,
  *,
  grid: Mapping[str, Sequence[Any]] | None = None,
  seeds: Sequence[int] = range(30),
  tuning_seeds: Sequence[int] = range(1000, 1010),
  criterion: str = 'final',
  overwrite: bool = False,
  scheduler: str | None = None,
  progress: bool = False,
  tensorboard: bool = False,
) -> Sweep:
  """Runs a grid search, skipping the runs that `output_dir` has already.

  The winner has the fewest diverged runs and, among those, the best mean score.
  The points and tuning seeds of the folder's earlier sweeps take part too.

  Args:
    agents: names or entries. One without a grid gets its built-in grid.
    setup: the task, or its name.
    output_dir: where the results, `best.json` and the sensitivity figure go.
    grid: values to try, for every agent that has the setting.
    seeds: the seeds on which each winner is reported.
    tuning_seeds: the seeds on which it is chosen.
    criterion: the score to compare, 'final' or 'overall'.
    overwrite: whether to replace stored runs of other code or settings.
    scheduler: the address of a Dask scheduler; this machine if absent.
    progress: whether to draw progress bars.
    tensorboard: whether to write event files there as the runs go.

  Returns:
    The winners, and their results.
  """
  if criterion not in CRITERIA:
    raise errors.unknown('criterion', criterion, CRITERIA)
  setup = comparisons.as_setup(setup)
  lists = {name: list(values) for name, values in (grid or {}).items()}
  given = overrides.assign(comparisons.as_entries(agents), lists)
  entries = [_complete(setup, entry) for entry in given]
  count = sum(math.prod(map(len, entry.grid.values())) for entry in entries)
  comparisons.check_size(count * len(tuning_seeds))
  comparisons.check_size(len(entries) * len(seeds))
  asked = [
    [
      comparisons.make_runs(setup, e, {**e.settings, **p}, tuning_seeds, 'tune')
      for p in _points(e)
    ]
    for e in entries
  ]
  options: dict[str, Any] = {
    'scheduler': scheduler,
    'progress': progress,
    'tensorboard': tensorboard,
  }
  with folders.Store(output_dir, overwrite) as store:
    trials = []
    for entry, fixed, groups in zip(entries, given, asked, strict=True):
      store.claim(groups[0][0], entry.grid)
      trials.append(_with_stored(groups, fixed.settings, store))
      settings = dataclasses.asdict(groups[0][0].config)
      reported = comparisons.make_runs(setup, entry, settings, seeds)
      store.check_seeds(trials[-1][0] + reported)
    store.commit()
    tuning_runs = [
      run for groups in trials for group in groups for run in group
    ]
    execution.execute(tuning_runs, store, **options)

    winners, runs = {}, []
    for entry, groups in zip(entries, trials, strict=True):
      winner = winners[entry.name] = _choose(groups, store, criterion)
      runs += comparisons.make_runs(setup, entry, winner.settings, seeds)
      store.claim(runs[-1], entry.grid)
    store.commit()
    execution.execute(runs, store, **options)
    store.write_winners()
    if any(len(winner.points) > 1 for winner in winners.values()):
      figure = sensitivity.draw(winners, criterion)
      canvas.save(
        figure, store.directory / f'sensitivity_{runs_lib.slug(setup.env)}'
      )
    return Sweep(winners, store.summary(runs))


def _complete(setup: setups.Setup, entry: runs_lib.Entry) -> runs_lib.Entry:
  """Fills in the built-in grid, or tuned settings around the user's grid."""
  if entry.grid:
    base = tuned.tuned_settings(setup, entry)
  else:
    if _has_network(setup, entry):
      base = dict(presets.NETWORK_GRID)
    else:
      preset_grid = {name: list(v) for name, v in entry.load().grid.items()}
      base = tuned.task_grid(setup, entry) or preset_grid
  given = {
    **entry.settings,
    **{name: list(v) for name, v in entry.grid.items()},
  }
  entry = overrides.with_values(entry, base | given)
  for name, values in entry.grid.items():
    if not values:
      raise errors.InputError(f'The grid for {name} is empty.')
  return entry


def _has_network(setup: setups.Setup, entry: runs_lib.Entry) -> bool:
  if entry.load().is_factory:
    return False
  (run,) = comparisons.make_runs(setup, entry, entry.settings, [0])
  return run.wiring().has_network


def _points(entry: runs_lib.Entry) -> list[dict[str, Any]]:
  return [
    dict(zip(entry.grid, values, strict=True))
    for values in itertools.product(*entry.grid.values())
  ]


def _with_stored(
  asked: list[list[runs_lib.Run]],
  fixed: Mapping[str, Any],
  store: folders.Store,
) -> list[list[runs_lib.Run]]:
  """Each point's runs, stored points included, all on the same seeds."""
  first = asked[0][0]
  stored = [
    header
    for header in store.headers.values()
    if (header['env'], header['agent']) == (first.setup.env, first.label)
    and header['phase'] == 'tune'
    and all(header['settings'][k] == getattr(first.config, k) for k in fixed)
  ]
  seeds = sorted({run.seed for run in asked[0]} | {h['seed'] for h in stored})
  points = [runs[0].header() for runs in asked] + stored
  distinct = {json.dumps(h['settings']): h['settings'] for h in points}
  return [
    comparisons.make_runs(first.setup, first.entry, settings, seeds, 'tune')
    for settings in distinct.values()
  ]


def _choose(
  trials: list[list[runs_lib.Run]], store: folders.Store, criterion: str
) -> Winner:
  first = trials[0][0]
  found = store.summary().set_index('key')[criterion].to_dict()
  scores = np.ma.masked_invalid(
    [[found[r.key] for r in runs] for runs in trials]
  )
  diverged = np.ma.count_masked(scores, axis=1)
  costs = (metrics.sign(first.metric) * scores.mean(axis=1)).filled(np.inf)
  names = dict.fromkeys([*first.entry.grid, *store.swept(first)])
  points = [{n: getattr(runs[0].config, n) for n in names} for runs in trials]
  winning = np.lexsort((costs, diverged))[0]
  best = points[winning]
  table = pd.DataFrame(points, dtype=object)
  table['diverged'] = diverged
  table['score'] = scores.filled(np.nan).mean(axis=1)
  edges = [n for n in names if _at_edge(first, n, best[n], list(table[n]))]
  settings = _pinned({**first.entry.settings, **best}, trials[winning][0])
  return Winner(settings, edges, table, first.metric, scores.filled(np.nan))


def _pinned(settings: dict[str, Any], run: runs_lib.Run) -> dict[str, Any]:
  """`settings`, with any automatic ones that they would not bring back."""
  (again,) = comparisons.make_runs(run.setup, run.entry, settings, [0])
  return settings | {
    name: value
    for name, value in dataclasses.asdict(run.config).items()
    if getattr(again.config, name) != value
  }


def _at_edge(
  run: runs_lib.Run, name: str, best: Any, values: Sequence[Any]
) -> bool:
  """Whether `best` ends a numeric grid that could be extended past it."""
  ordered = sorted(
    {
      v
      for v in values
      if isinstance(v, numbers.Real) and not isinstance(v, bool)
    }
  )
  if len(ordered) < 2 or best not in (ordered[0], ordered[-1]):
    return False
  nudge = 1 if isinstance(getattr(run.config, name), int) else 1e-12
  beyond = best + nudge if best == ordered[-1] else best - nudge
  try:
    dataclasses.replace(run.config, **{name: beyond})
  except errors.InputError:
    return False
  return True
