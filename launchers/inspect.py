"""Draws what the trained models in a folder of results do.

  synthdyna inspect results/hallway

It repeats each prediction agent's first run from its stored settings, and draws
the values around a regime switch, the transitions that each model plans with,
and each model's accuracy against its usefulness.
"""

import pathlib

from absl import flags

from acme_synthdyna import errors
from acme_synthdyna.launchers import common

_ENV = flags.DEFINE_string(
  'env', None, "The task to look at; the folder's first by default."
)
_OUTPUT_DIR = flags.DEFINE_string(
  'output_dir', None, 'Where the pictures go; DIR/inspect by default.'
)


def main(*directories: str) -> None:
  if len(directories) != 1:
    raise errors.InputError('Name one folder of results. See --help.')
  from acme_synthdyna.analysis import inspection

  output_dir = _OUTPUT_DIR.value or pathlib.Path(directories[0], 'inspect')
  common.print_tables(
    [inspection.inspect(directories[0], output_dir, _ENV.value)]
  )
  print(f'\nThe pictures are in {output_dir}')


if __name__ == '__main__':
  common.launch(main, takes_arguments=True)
