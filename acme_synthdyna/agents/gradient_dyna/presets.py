"""The expectation-model agents by name."""

from acme_synthdyna.agents import gradient_dyna
from acme_synthdyna.agents import presets

_GRID = {'step_size': [0.6, 1.0, 1.3], 'model_step_size': [0.1, 0.2, 0.3, 0.5]}
_MLP_GRID = {
  'step_size': [0.03, 0.1, 0.3, 1.0],
  'model_step_size': [3e-4, 1e-3, 3e-3, 1e-2],
}

GRADIENT = presets.Preset(
  gradient_dyna.GradientDyna,
  'Gradient Dyna: an expectation model and a planner that is sound',
  grid=_GRID,
)
LINEAR = presets.Preset(
  gradient_dyna.GradientDyna,
  'An expectation model and TD planning, which can diverge',
  settings={'planner': 'td'},
  grid=_GRID,
)
GRADIENT_MLP = presets.Preset(
  gradient_dyna.GradientDyna,
  'Gradient Dyna with an MLP model',
  settings={'model': 'mlp'},
  grid=_MLP_GRID,
)
LINEAR_MLP = presets.Preset(
  gradient_dyna.GradientDyna,
  'TD planning with an MLP model',
  settings={'model': 'mlp', 'planner': 'td'},
  grid=_MLP_GRID,
)
CONTROL = presets.Preset(
  gradient_dyna.GradientDynaControl,
  'Gradient Dyna that acts by one step of lookahead',
  grid={
    'step_size': [0.1, 0.3, 1.0],
    'model_step_size': [0.05, 0.1, 0.2, 0.3, 0.5],
    'planning_steps': [5, 20],
  },
)
