"""The figures to reproduce: a file for each, with its `RUNS` and `draw`."""

import dataclasses
import pathlib
from typing import Any

import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import plugins
from acme_synthdyna import storage
from acme_synthdyna.analysis import tables
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.store import results

FIGURES = {
  name: f'{__name__}.{name}'
  for name in (
    'hallway',
    'baird',
    'model_class',
    'off_policy',
    'defaults',
    'tracking',
    'control',
    'benchmarks',
    'minatar',
    'loca',
    'mazes',
    'dodge',
  )
}


@canvas.styled
def reproduce(
  name: str,
  output_dir: storage.Path,
  *,
  seeds: int | None = None,
  episodes: int | None = None,
  **options: Any,
) -> list[pd.DataFrame]:
  """Runs a protocol, and writes its figure and tables beside its results.

  Args:
    name: a key of `FIGURES`, and the name of the figure's files.
    output_dir: where all of it goes.
    seeds: another number of seeds than the protocol's.
    episodes: another length than the protocol's.
    **options: `overwrite`, `progress` and the like, as for `run`.

  Returns:
    The tables.
  """
  protocol = plugins.resolve('figure', name, FIGURES)
  output_dir = pathlib.Path(output_dir).expanduser()
  length: dict[str, Any] = (
    {} if episodes is None else {'episodes': episodes, 'steps': None}
  )
  wanted = [
    (
      agents,
      dataclasses.replace(setup, **length),
      usual if seeds is None else range(seeds),
    )
    for agents, setup, usual in protocol.RUNS
  ]
  summary = comparisons.run_all(wanted, output_dir, **options)
  if getattr(protocol, 'DRAWS_ALL_STORED', False):
    summary = results.load_results(output_dir)
  figure, made = protocol.draw(results.with_traces(summary))
  canvas.save(figure, output_dir / name)
  for table_name, table in made.items():
    tables.save(table, output_dir / table_name)
  return list(made.values())
