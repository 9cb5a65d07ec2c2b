"""Tunes each agent on one set of seeds, and reports its winner on another.

  synthdyna sweep --agent=td,td_lambda --env=hallway
  synthdyna sweep --agent=td --grid=step_size=0.1,0.2,0.4 --output_dir=td

An agent that is given no grid uses its built-in one. The same command again, or
one with more seeds or grid points, runs only what is missing.
"""

from absl import flags

from acme_synthdyna.launchers import common
from acme_synthdyna.launchers import experiment_flags

flags.adopt_module_key_flags(experiment_flags)
_GRID = flags.DEFINE_multi_string(
  'grid', [], 'NAME=A,B,... or AGENT.NAME=A,B,...: values to try. Repeatable.'
)
_TUNING_SEEDS = flags.DEFINE_integer(
  'tuning_seeds',
  None,
  'How many seeds to tune on; --seeds, up to 10, by default.',
)
_FIRST_TUNING_SEED = flags.DEFINE_integer(
  'first_tuning_seed', 1000, 'The first of them.'
)
_CRITERION = flags.DEFINE_string(
  'criterion', 'final', 'The score to tune: final or overall.'
)


def main() -> None:
  from acme_synthdyna import experiments
  from acme_synthdyna.experiments import overrides

  arguments = experiment_flags.arguments(
    'sweep', overrides.parse_flags(_GRID.value, lists=True)
  )
  count = _TUNING_SEEDS.value
  count = min(experiment_flags.SEEDS.value, 10) if count is None else count
  winners, summary = experiments.sweep(
    tuning_seeds=experiment_flags.seed_range(
      'tuning_seeds', _FIRST_TUNING_SEED.value, count
    ),
    criterion=_CRITERION.value,
    **arguments,
  )
  print()
  for agent, winner in winners.items():
    print(f'{agent}:', *(f'{k}={v}' for k, v in winner.settings.items()))
    for name in winner.edges:
      print(f'  The best {name} is at the edge of its grid; try a wider one.')
    if lost := winner.points['diverged'].sum():
      print(
        f'  {lost} tuning runs diverged, which counted against their settings.'
      )
  experiment_flags.print_scores(summary, arguments)


if __name__ == '__main__':
  common.launch(main)
