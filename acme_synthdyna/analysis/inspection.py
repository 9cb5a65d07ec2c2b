"""Shows what the trained agents in a folder of results have learned."""

import pathlib
from typing import NamedTuple

import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.analysis import films
from acme_synthdyna.analysis import portraits
from acme_synthdyna.analysis import usefulness
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import trained
from acme_synthdyna.experiments.store import results


class Inspection(NamedTuple):
  """The tables to show, and a sentence for each thing that was left out."""

  tables: list[pd.DataFrame]
  notes: list[str]


@canvas.styled
def inspect(
  directory: storage.Path,
  output_dir: storage.Path,
  env: str | None = None,
  seed: int | None = None,
) -> Inspection:
  """Writes pictures of each agent's first sound run on one task.

  Args:
    directory: a folder of results.
    output_dir: where the pictures go.
    env: the task to look at; by default the folder's first.
    seed: another run to look at.

  Returns:
    What there is to say beside them.
  """
  output_dir = pathlib.Path(output_dir).expanduser()
  stored = _sound_runs(directory, env, seed)
  rows, notes, repeatable, refusal = [], [], [], None
  for index, (_, row) in enumerate(stored.drop_duplicates('agent').iterrows()):
    try:
      run = trained.stored_run(row, env=env)
      if usefulness.can_repeat(row, run.setup):
        repeatable.append(row['agent'])
      agent = trained.restored(row, run)
    except errors.Error as error:
      notes.append(str(error))
      refusal = refusal or error
      continue
    stem = output_dir / f'{index + 1}_{runs_lib.slug(row["agent"])}'
    figure, facts = portraits.draw(agent, run)
    canvas.save(figure, stem)
    rows.append({'agent': row['agent'], 'seed': run.seed} | facts)
    if note := films.record(agent, run, stem.with_suffix('.gif')):
      notes.append(note)
  if refusal and not (rows or repeatable):
    raise refusal
  made = [pd.DataFrame(rows)] if rows else []
  if repeatable:
    chosen = stored[stored['agent'].isin(repeatable)]
    made.append(usefulness.draw(chosen, run.setup, output_dir))
  return Inspection(made, list(dict.fromkeys(notes)))


def _sound_runs(
  directory: storage.Path, env: str | None, seed: int | None
) -> pd.DataFrame:
  stored = results.load_results(directory)
  env = env or stored['env'].iloc[0]
  if env not in set(stored['env']):
    raise errors.unknown('task', env, stored['env'].unique())
  stored = stored[
    (stored['env'] == env)
    & (stored['phase'] == 'report')
    & (stored['status'] == 'ok')
    & ((stored['seed'] == seed) | (seed is None))
  ]
  if stored.empty:
    raise errors.InputError(
      f'{directory} has no reported run on {env} that did not diverge'
      + ('.' if seed is None else f', with seed {seed}.')
    )
  return stored
