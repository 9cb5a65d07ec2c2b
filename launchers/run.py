"""Runs agents on a task over many seeds, and stores the results.

  synthdyna run --agent=td,synthdyna --env=hallway --seeds=10
  synthdyna run --agent=td --env=gymnasium:CartPole-v1 --set=discount=0.9

Agents start from the settings tuned for the task, where there are any. The same
command again runs only what is missing.
"""

import functools

from absl import flags

from acme_synthdyna.launchers import common
from acme_synthdyna.launchers import experiment_flags

flags.adopt_module_key_flags(experiment_flags)
_SETTINGS_FROM = flags.DEFINE_string(
  'settings_from', None, "A sweep's folder, whose winners to start from."
)


def main() -> None:
  from acme_synthdyna import experiments
  from acme_synthdyna.experiments import tuned

  winners = _SETTINGS_FROM.value and functools.partial(
    tuned.read_winner, _SETTINGS_FROM.value, experiment_flags.ENV.value
  )
  arguments = experiment_flags.arguments('run', base=winners)
  experiment_flags.print_scores(experiments.run(**arguments), arguments)


if __name__ == '__main__':
  common.launch(main)
