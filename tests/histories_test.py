"""Features of the history, by hand and on both drivers."""

import dataclasses

import acme
import dm_env
from dm_env import specs
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna import features
from acme_synthdyna.environments.catalogue import dodge
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.drivers import compiled
from acme_synthdyna.experiments.drivers import driving
from tests import support


@pytest.mark.parametrize(
  ('history', 'expected'),
  [
    (features.FrameStack(2), [[1, 0], [2, 1], [4, 2], [8, 0]]),
    (features.Traces(0.5), [[1, 0], [2, 0.5], [4, 1.25], [8, 0]]),
    (features.LastReward(), [[1, 0], [0, 2], [0, 4], [0, 8]]),
  ],
)
def test_by_hand(history, expected):
  history = dataclasses.replace(history, base=lambda x: [x])
  checked, found = features.Checked(specs.Array((), float), history), []
  for action, timestep in (
    (None, dm_env.restart(1)),
    (0, dm_env.transition(-3, 2)),
    (0, dm_env.termination(0, 4)),
    (None, dm_env.restart(8)),
  ):
    found.append(checked.advance(action, timestep).tolist())
    checked(99)  # Asking changes nothing.
    assert checked(timestep.observation).tolist() == found[-1]
  assert found == expected


@pytest.mark.parametrize(
  ('name', 'env', 'text'),
  [
    ('td', 'hallway', 'last_reward'),
    ('td', 'baird', 'traces:0.5'),
    ('q_learning', 'steerable_hallway', 'frames:2'),
  ],
)
def test_both_drivers_agree(name, env, text):
  found = []
  for runner in 'compiled', 'acme':
    setup = experiments.Setup(
      env,
      steps=1_800,
      runner=runner,
      features=text,
      metric='mse',
      eval_every=900,
    )
    runs = comparisons.make_runs(
      setup,
      experiments.Entry(name),
      {'step_size': 0.002 if env == 'baird' else 0.25},
      [0],
    )
    is_compiled = driving.driver_type(runs[0]) is compiled.CompiledDriver
    assert is_compiled == (runner == 'compiled')
    (result,) = driving.drive(runs)
    found.append(np.append(result.score, result.evaluations[:, 2]))
  np.testing.assert_allclose(*found, atol=1e-5)


def test_the_last_reward_is_the_hallways_cue(tmp_path):
  setup = experiments.Setup('hallway', 3_000, features='last_reward:1,-1')
  entry = experiments.Entry('td', {'step_size': 0.05})
  assert (
    experiments.run([entry], setup, tmp_path, seeds=[0])['final'].item() < 0.01
  )


def test_a_checkpoint_holds_the_history(tmp_path):
  env, stack = environments.WindyHallway(), features.FrameStack(3)
  agent = support.make('td', env, features=stack)
  seen = support.step(env, agent, None, 203).observation
  agent.save_to(tmp_path / 'a.npz')
  spec = acme.make_environment_spec(env)
  again = type(agent).load(tmp_path / 'a.npz', spec, features=stack)
  assert again.value(seen) == agent.value(seen) != 0
  assert again._features(seen).sum() == 3


def test_dodges_cue_is_the_last_episodes_regime():
  task = dodge.task(period=2)
  env, cues = task.make_environment(0), []
  checked = features.Checked(task.spec.observations, dodge.LastOutcome())
  for action in 0, 1, 2, 0, 1, 2:
    timestep = env.reset()
    cues.append(checked.advance(None, timestep)[-1])
    while not timestep.last():
      checked.advance(action, timestep := env.step(action))
  assert cues == [0, 1, 1, -1, -1, 1]


@pytest.mark.parametrize('text', ['frames:0', 'traces:1', 'last_reward:1'])
def test_bad_settings_are_refused(text):
  with pytest.raises(errors.InputError, match='must be'):
    experiments.Setup(features=text).load()
