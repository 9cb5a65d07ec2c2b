"""Mistakes in a user's part are refused, by name, as the agent is built."""

import dataclasses

import acme
import jax.numpy as jnp
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna import types
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import td
from acme_synthdyna.planning import search_control
from tests import support


class Scaled:
  def __init__(self, gain=1.0):
    self.gain = gain

  def init(self, key, num_features, outputs):
    return jnp.zeros((num_features, outputs))

  def apply(self, weights, features):
    return self.gain * features @ weights

  def update(self, weights, features, amounts):
    return weights + self.gain * jnp.outer(features, amounts)


class OneOutput(Scaled):
  def init(self, key, num_features, outputs):
    return super().init(key, num_features, 1)


class Whole(Scaled):
  def init(self, *arguments):
    return jnp.int32(super().init(*arguments))


@dataclasses.dataclass
class Unfrozen(Scaled):
  gain: float = 1.0


def generator(**changes):
  def generate(noise, moment):
    rows = jnp.zeros((len(noise), len(moment.transition.features)))
    return types.Transition(rows, rows[:, 0], rows[:, 0], rows)._replace(
      **changes
    )

  return lambda config: generate


def search(start):
  class Search:
    init = staticmethod(lambda: jnp.zeros(30))
    observe = staticmethod(lambda state, visit, draw: visit.features)
    sample = staticmethod(lambda state, draw: start(state))

  return Search()


@pytest.mark.parametrize(
  ('agent', 'part', 'given', 'message'),
  [
    ('q_learning', 'value_function', OneOutput, r'`apply`.*\(2,\), not \(1,\)'),
    ('td', 'value_function', Whole(), r'int32\[30, 1\] into float32'),
    ('td', 'value_function', Unfrozen(), 'frozen=True'),
    ('synthdyna', 'generator', generator(discount=1.0), r'`discount`.*\(5,\)'),
    ('synthdyna', 'generator', generator(reward=jnp.ones((5, 1))), '`reward`'),
    ('synthdyna_q', 'generator', generator(), r'`action` must have shape'),
    ('synthdyna_q', 'generator', generator(action=jnp.ones(5)), 'integer'),
    ('replay_dyna', 'search_control', search(lambda x: x), 'return a Start'),
    (
      'gradient_dyna',
      'search_control',
      search(lambda x: search_control.Start(x, None)),
      r'`target_probabilities` must have shape \(2,\), not None',
    ),
  ],
)
def test_a_mistake_is_named(agent, part, given, message):
  with pytest.raises(errors.InputError, match=message):
    support.make(agent, environments.SteerableHallway(), **{part: given})


def test_a_value_functions_class_has_settings(tmp_path):
  preset = presets.Preset(td.TD, parts={'value_function': Scaled})
  entries = [
    experiments.Entry('half', {'gain': 0.5, 'step_size': 0.4}, preset=preset),
    experiments.Entry('td', {'step_size': 0.1}),
  ]
  setup = experiments.Setup('random_walk', 50)
  half, plain = experiments.run(entries, setup, tmp_path, seeds=[0])['overall']
  assert half == pytest.approx(plain, rel=1e-4)  # The gain counts twice.


def test_a_checkpoint_refuses_a_part_with_other_settings(tmp_path):
  env, path = environments.WindyHallway(), tmp_path / 'a.npz'
  spec, start = acme.make_environment_spec(env), env.reset().observation
  agent = support.make('td', env, {'step_size': 0.3}, value_function=Scaled)
  support.train(env, agent, num_episodes=50).save_to(path)
  with pytest.raises(errors.StorageError, match=r'function.gain=1\.0, not 2'):
    td.TD.load(path, spec, value_function=Scaled(2))
  same = td.TD.load(path, spec, value_function=Scaled(1))
  other = td.TD.load(path, spec, value_function=Scaled(2), strict=False)
  assert same.value(start) == agent.value(start) > 0
  assert other.value(start) == pytest.approx(2 * agent.value(start))
