import numpy as np
import pytest

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.agents import gradient_dyna
from acme_synthdyna.agents import replay_dyna
from acme_synthdyna.planning import settings


@pytest.mark.parametrize(
  ('name', 'value', 'valid'),
  [
    ('discount', 1.5, 'from 0 to 1'),
    ('discount', None, 'from 0 to 1'),
    ('step_size', -1, '0 or more'),
    ('step_size', np.nan, '0 or more'),
    ('step_size', '0.1', '0 or more'),
    ('planning_steps', 2.5, 'whole number'),
    ('search_states', 0, 'from 1 to'),
    ('planner', 'best', 'matrix, vector, td'),
    ('weight_model', 'no', 'True, False'),
    ('alpha', 0.1, 'step_size'),
  ],
)
def test_names_the_setting_and_what_it_may_be(name, value, valid):
  with pytest.raises(errors.InputError, match=f'{name}.*{valid}'):
    settings.build(gradient_dyna.GradientDynaConfig, {name: value})


def test_only_shapes_need_another_compilation():
  def key(**values):
    config = replay_dyna.ReplayDynaConfig(**values)
    return replay_dyna.ReplayDyna.algorithm_type(
      config, types.Problem(3, 2)
    ).split()[0]

  assert key(step_size=1, discount=0.5) == key(step_size=0.2)
  assert key(planning_steps=2) != key()
