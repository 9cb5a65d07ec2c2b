"""Draws what the trained agents in a folder of results have learned.

  synthdyna inspect results/hallway

Each agent gets a picture of its values, its policy and what its model plans
with, and a film of a greedy episode if the task can render. For prediction on a
built-in finite task, it also compares each model with the true one.
"""

import os
import pathlib
import sys

from absl import flags

from acme_synthdyna import errors
from acme_synthdyna.launchers import common

_ENV = flags.DEFINE_string(
  'env', None, "The task to look at; the folder's first by default."
)
_SEED = flags.DEFINE_integer(
  'seed', None, "The run to look at; each agent's first by default."
)
_OUTPUT_DIR = flags.DEFINE_string(
  'output_dir', None, 'Where the pictures go; DIR/inspect by default.'
)


def main(*directories: str) -> None:
  if len(directories) != 1:
    raise errors.InputError('Name one folder of results. See --help.')
  for device in 'VIDEO', 'AUDIO':  # A film needs no screen or sound.
    os.environ.setdefault(f'SDL_{device}DRIVER', 'dummy')
  from acme_synthdyna.analysis import inspection

  output_dir = _OUTPUT_DIR.value or pathlib.Path(directories[0], 'inspect')
  tables, notes = inspection.inspect(
    directories[0], output_dir, _ENV.value, _SEED.value
  )
  common.print_tables(tables)
  for note in notes:
    print(f'Note: {note}', file=sys.stderr)
  print(f'\nThe pictures are in {output_dir}')


if __name__ == '__main__':
  common.launch(main, takes_arguments=True)
