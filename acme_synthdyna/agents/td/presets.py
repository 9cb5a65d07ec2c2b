"""The model-free agents by name."""

from acme_synthdyna.agents import presets
from acme_synthdyna.agents import td
from acme_synthdyna.agents.td import swift

_STEPS = {'step_size': [0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.9]}

TD = presets.Preset(td.TD, "TD(0), the paper's Model-free", grid=_STEPS)
TD_LAMBDA = presets.Preset(
  td.TDLambda,
  'True online TD(lambda)',
  grid=_STEPS | {'trace_decay': [0.0, 0.4, 0.6, 0.8, 0.9, 1.0]},
)
TDRC = presets.Preset(
  td.TDRC,
  'TD with regularised corrections, which is sound off policy',
  grid={'step_size': [0.0003, 0.001, 0.003, *_STEPS['step_size']]},
)
FORGETFUL_LSTD = presets.Preset(
  td.ForgetfulLSTD,
  'LSTD(lambda) that forgets old data',
  grid=_STEPS | {'trace_decay': [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]},
)
SWIFT = presets.Preset(
  swift.SwiftTD,
  "TD(0) with SwiftTD's step rule",
  grid={
    'first_step': [0.1, 0.2, 0.3],
    'largest_step': [0.35, 0.5, 0.8],
    'meta_step': [3e-3, 0.01, 0.02, 0.03, 0.06],
  },
)
Q_LEARNING = presets.Preset(
  td.QLearning, 'Q-learning, with no memory', grid=_STEPS
)
