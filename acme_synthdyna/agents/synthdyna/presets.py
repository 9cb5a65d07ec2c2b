"""The SynthDyna agents by name."""

from acme_synthdyna.agents import presets
from acme_synthdyna.agents import synthdyna

_GRID: dict[str, list] = {
  'step_size': [None, 0.03, 0.1, 0.3],
  'learning_rate': [1e-3, 3e-3, 1e-2],
}
_ABLATION_GRID: dict[str, list] = {
  'step_size': [None, 0.1, 0.3, 0.6],
  'learning_rate': [1e-3, 3e-3, 1e-2],
}
# Otherwise an ablation that did harm would just be set aside.
_ALWAYS_PLANS = {'planning_step_size': 0.5}

SYNTHDYNA = presets.Preset(
  synthdyna.SynthDyna,
  "The paper's SynthDyna: a model meta-learned to be useful",
  grid={
    'step_size': [0.05, 0.1, 0.2, 0.4],
    'planning_step_size': [0.03, 0.1, 0.3],
    'learning_rate': [1e-4, 3e-4, 1e-3],
  },
)
CONTEXTUAL = presets.Preset(
  synthdyna.ContextualSynthDyna,
  'Our SynthDyna, whose model sees the weights and the latest step',
  grid=_GRID,
)
UNTRAINED = presets.Preset(
  synthdyna.ContextualSynthDyna,
  'An ablation of it: the generator is never trained',
  settings=_ALWAYS_PLANS | {'learning_rate': 0},
  grid={'step_size': [None, 0.03, 0.1, 0.3, 0.6]},
)
NO_CONTEXT = presets.Preset(
  synthdyna.ContextualSynthDyna,
  'An ablation: the generator sees nothing',
  settings=_ALWAYS_PLANS | {'context': False},
  grid=_ABLATION_GRID | {'step_size': [None, 0.1, 0.3, 0.6, 0.8, 1.0]},
)
NO_REHEARSAL = presets.Preset(
  synthdyna.ContextualSynthDyna,
  'An ablation: no changes are rehearsed',
  settings=_ALWAYS_PLANS | {'mismatch': 0},
  grid=_ABLATION_GRID,
)
ONE_STEP = presets.Preset(
  synthdyna.ContextualSynthDyna,
  "An ablation: the paper's one-step meta-loss",
  settings=_ALWAYS_PLANS
  | {
    'meta_loss': 'one_step',
    'window': 1,
    'batch_size': 128,
    'train_period': 5,
  },
  grid=_ABLATION_GRID | {'learning_rate': [3e-5, 1e-4, 3e-4, 1e-3]},
)
CONTROL = presets.Preset(
  synthdyna.SynthDynaQ, 'Contextual SynthDyna over action values', grid=_GRID
)
