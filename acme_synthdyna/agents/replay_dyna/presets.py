"""The replay agents by name."""

from acme_synthdyna.agents import presets
from acme_synthdyna.agents import replay_dyna

_ONE_STEP = {
  'step_size': [0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6]
}
_TWO_STEPS = {
  'step_size': [0.02, 0.05, 0.1, 0.2, 0.3, 0.5],
  'planning_step_size': [0.003, 0.01, 0.03, 0.1, 0.3],
}

REPLAY = presets.Preset(
  replay_dyna.ReplayDyna,
  'Replay of all experience, with its two step sizes tuned apart',
  grid=_TWO_STEPS,
)
ALL_EXPERIENCE = presets.Preset(
  replay_dyna.ReplayDyna,
  "The paper's replay of all experience, with one step size",
  grid=_ONE_STEP,
)
STABLE_EXPERIENCE = presets.Preset(
  replay_dyna.ReplayDyna,
  "The paper's replay of the transitions that do not terminate",
  settings={'replay_terminal': False},
  grid=_ONE_STEP,
)
RECENT_EXPERIENCE = presets.Preset(
  replay_dyna.ReplayDyna,
  'Replay of the latest steps',
  settings={'memory_capacity': 50},
  grid=_TWO_STEPS | {'memory_capacity': [20, 50, 200, 500, 1_500]},
)
CONTROL = presets.Preset(
  replay_dyna.ReplayDynaQ,
  'Dyna-Q with replay',
  grid={
    'step_size': [None, 0.1, 0.2, 0.4, 0.7],
    'planning_step_size': [None, 0.01, 0.03, 0.1, 0.3],
    'memory_capacity': [None, 30, 100, 300, 1_000],
  },
)
