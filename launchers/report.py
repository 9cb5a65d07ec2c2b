"""Draws figures and tables from stored results, without running anything.

  synthdyna report results/first results/second --baseline=td
  synthdyna report results/control my_dqn=~/acme/my_dqn_runs

An argument is a folder of results, or [LABEL=]PATH for logs from Acme's
CSVLogger or Stable-Baselines3's Monitor: a file for each run, a folder of them,
or a quoted pattern such as 'dqn=~/acme/*/logs/evaluator'.
"""

import pathlib
import sys
import warnings

from absl import flags

from acme_synthdyna.launchers import common

_BASELINE = flags.DEFINE_string(
  'baseline',
  None,
  "The agent to take differences from; each task's best by default.",
)
_ENV = flags.DEFINE_string('env', None, 'The task that the logs ran on.')
_FORMAT = flags.DEFINE_enum(
  'format',
  'terminal',
  ['terminal', 'markdown', 'latex'],
  'How to print the tables.',
)
_OUTPUT_DIR = flags.DEFINE_string(
  'output_dir',
  None,
  'Where files go; report/ in the first folder of results by default.',
)
_RUNS = flags.DEFINE_enum(
  'runs',
  None,
  ['separate', 'last', 'joined'],
  'How to read a log that may hold several runs: as separate runs, the last '
  'alone, or joined into one.',
)


def main(*sources: str) -> None:
  from acme_synthdyna.analysis import log_files
  from acme_synthdyna.analysis import reports

  with warnings.catch_warnings(record=True) as notes:
    warnings.simplefilter('always', log_files.LogWarning)
    runs = reports.gather(sources, _ENV.value, runs=_RUNS.value)
  for note in notes:
    print(f'Note: {note.message}', file=sys.stderr)
  first = (
    pathlib.Path(runs['path'].iloc[0]).parents[1]
    if 'path' in runs
    else 'results'
  )
  output_dir = _OUTPUT_DIR.value or pathlib.Path(first, 'report')
  common.print_tables(
    reports.report(runs, output_dir, baseline=_BASELINE.value), _FORMAT.value
  )
  print(f'\nFigures and tables are in {output_dir}')


if __name__ == '__main__':
  common.launch(main, takes_arguments=True)
