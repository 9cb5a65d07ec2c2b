"""What the benchmark times: a tuned agent on the hallway, at a given size."""

import dataclasses
from typing import Any, NamedTuple

from acme_synthdyna.agents import registry
from acme_synthdyna.environments.catalogue import hallway
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import setups
from acme_synthdyna.experiments import tuned
from acme_synthdyna.planning import settings as settings_lib

_LEFT_OUT = (
  'bayes_filter',
  'random',
  'swift_td',
  'acme_dqn',
  'contextual_untrained',
  'contextual_no_context',
  'contextual_no_rehearsal',
  'contextual_one_step',
  'sb3_dqn',
)
AGENTS = tuple(name for name in registry.AGENTS if name not in _LEFT_OUT)
HALLWAY_FEATURES, HALLWAY_STEPS = 15, 75_000
# The baseline holds all of its runs at once, and they must fit in this.
MAX_BYTES = 2**30
RUNS_FOR_FEATURES = 4


class Case(NamedTuple):
  """What to time. `runs` is 0 for Acme's loop, and `steps` 0 until chosen."""

  agent: str
  runs: int
  features: int
  steps: int
  settings: dict[str, Any]

  def make_runs(self) -> list[runs_lib.Run]:
    """The runs, on the steerable hallway if the agent is for control."""
    entry, count = runs_lib.Entry(self.agent), self.runs or 1
    preset = entry.load()
    config_type = preset.config_type
    is_control = config_type.acting.is_control
    setup = setups.Setup(
      'steerable_hallway' if is_control else 'hallway', steps=self.steps or 1
    )
    settings = {**preset.settings, **tuned.tuned_settings(setup, entry)}
    if self.features != HALLWAY_FEATURES:
      task = hallway.with_dense_features(setup.load(), self.features)
      setup = dataclasses.replace(setup, task=task)
    if 'memory_capacity' in settings_lib.names(config_type):
      size = setup.load().tables.features.shape[1]
      fitting = MAX_BYTES // (20 * max(count, RUNS_FOR_FEATURES) * size)
      settings['memory_capacity'] = min(
        settings.get('memory_capacity', HALLWAY_STEPS), fitting
      )
    if settings.get('model') == 'mlp' and self.features > 1_000:
      settings.setdefault('planner', 'vector')
    return comparisons.make_runs(
      setup, entry, settings | self.settings, range(count)
    )
