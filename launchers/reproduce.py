"""Runs a whole protocol, and writes its results, figure and tables.

  synthdyna reproduce
  synthdyna reproduce --figure=baird

The default is Figure 1 of "Should Models Be Accurate?": 4 agents on 30 seeds of
15,000 episodes, and its two-sample t-test. `synthdyna list` names the others.
"""

from absl import flags

from acme_synthdyna.launchers import common

_FIGURE = flags.DEFINE_string(
  'figure',
  'hallway',
  'hallway, or another figure from `synthdyna list`.',
)
_SEEDS = flags.DEFINE_integer(
  'seeds', None, "Another number of seeds than the protocol's."
)
_EPISODES = flags.DEFINE_integer(
  'episodes', None, "Another length than the protocol's, for a quick look."
)
_SCHEDULER = flags.DEFINE_string(
  'scheduler', None, 'The address of a Dask scheduler to run on.'
)
_OUTPUT_DIR = flags.DEFINE_string(
  'output_dir', None, 'Where results go; results/FIGURE by default.'
)
_OVERWRITE = flags.DEFINE_bool(
  'overwrite', False, 'Replace stored runs that are of other code or settings.'
)
_TENSORBOARD = flags.DEFINE_bool(
  'tensorboard',
  False,
  'Write event files to OUTPUT_DIR/tensorboard as runs go.',
)


def main() -> None:
  from acme_synthdyna import papers
  from acme_synthdyna.experiments.store import folders
  from acme_synthdyna.experiments.store import sources

  length = '' if _EPISODES.value is None else f'-{_EPISODES.value}'
  output_dir = _OUTPUT_DIR.value or f'results/{_FIGURE.value}{length}'
  if not (_OUTPUT_DIR.value or _OVERWRITE.value) and folders.holds_other_code(
    output_dir
  ):
    output_dir += f'-{sources.OURS[:8]}'
  common.print_tables(
    papers.reproduce(
      _FIGURE.value,
      output_dir,
      seeds=_SEEDS.value,
      episodes=_EPISODES.value,
      overwrite=_OVERWRITE.value,
      scheduler=_SCHEDULER.value,
      progress=True,
      tensorboard=_TENSORBOARD.value,
    )
  )
  print(
    f'\nThe figure is {output_dir}/{_FIGURE.value}.png, beside its results.'
  )


if __name__ == '__main__':
  common.launch(main)
