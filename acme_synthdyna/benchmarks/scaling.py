"""Times how the work grows with the steps, the runs and a memory's capacity."""

from collections.abc import Iterator, Sequence
import tempfile
from typing import Any

import jax

from acme_synthdyna.benchmarks import cases
from acme_synthdyna.benchmarks import drivers
from acme_synthdyna.benchmarks import timing
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import compiled

_RUNS, _STEPS = 4, 30_000
_REPEATS = 3


def _time_command(case: cases.Case) -> float:
  """The seconds that `experiments.run` takes, storing its results included."""
  setup = case.make_runs()[0].setup
  entry = runs_lib.Entry(case.agent, case.settings)
  with tempfile.TemporaryDirectory() as folder:
    return timing.seconds(
      lambda: comparisons.run([entry], setup, folder, seeds=range(case.runs))
    )


def _time_steps(case: cases.Case) -> float:
  """The seconds that one run's steps take, once its memory has been made."""
  if not case.runs:
    return drivers.time_loop(case)[1].steady
  driver = compiled.CompiledDriver(case.make_runs())
  jax.block_until_ready(driver.save())
  seconds = 0.0
  while driver.curves[0].progress < 1:
    seconds += timing.seconds(driver.advance)
  return seconds


def _rows(agent: str) -> list[dict[str, Any]]:
  base = cases.Case(agent, _RUNS, cases.HALLWAY_FEATURES, _STEPS, {})
  changes = [
    ('10x steps', _time_command, base, base._replace(steps=10 * _STEPS)),
    ('10x runs', _time_command, base, base._replace(runs=10 * _RUNS)),
  ]
  if hasattr(base.make_runs()[0].config, 'memory_capacity'):
    for driver, runs in ('compiled', 1), ("Acme's loop", 0):
      # Both hold the whole run, so that only the capacity differs.
      small, large = (
        base._replace(runs=runs, settings={'memory_capacity': size})
        for size in (_STEPS, 100 * _STEPS)
      )
      changes.append((f'100x capacity, {driver}', _time_steps, small, large))
  rows = []
  for change, measure, *pair in changes:
    before, after = (min(map(measure, [case] * _REPEATS)) for case in pair)
    row = {'agent': agent, 'change': change, 'ratio': after / before}
    rows.append(row | {'before_s': before, 'after_s': after})
  return rows


def time_scaling(agents: Sequence[str]) -> Iterator[dict[str, Any]]:
  """Yields each agent's times before and after each change: the best of 3."""
  for agent in agents:
    yield from timing.in_new_process(_rows, agent)
