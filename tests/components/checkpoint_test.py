import copy
import json
import pathlib
import pickle
import sys

import acme
import dm_env
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import td
from acme_synthdyna.environments import exact
from acme_synthdyna.features import observations
from acme_synthdyna.planning import value_updates
from tests import support

SPEC = acme.make_environment_spec(environments.WindyHallway())


def carry_on(env, agent):
  """Forty more steps, from the middle of an episode."""
  support.step(
    env, agent, dm_env.transition(0.0, env.mdp.observations()[env.state]), 40
  )
  agent.close()
  return support.weights(agent).tolist()


def resume(name, path):
  env, log = environments.WindyHallway(seed=99), support.Rows()
  agent = presets.load(name).agent.load(
    path, SPEC, env, logger=log, true_value=env.true_value
  )
  return carry_on(env, agent), log.rows


@pytest.mark.parametrize('name', ['synthdyna', 'gradient_dyna_control'])
@pytest.mark.slow
def test_a_new_process_continues_exactly_across_a_switch(name, tmp_path):
  env, log = environments.WindyHallway(seed=4), support.Rows()
  agent = support.make(name, env, seed=5, logger=log, true_value=env.true_value)
  support.step(env, agent, None, 1_498)
  agent.save_to(tmp_path / 'agent.npz', env)
  expected = carry_on(env, agent), log.rows[299:]
  _, output, problems = support.launch(
    name, tmp_path / 'agent.npz', module='tests.components.checkpoint_test'
  )
  assert output.strip() == repr(expected), problems
  assert env.regime == 1


def test_format_1_still_opens():
  path = (
    pathlib.Path(__file__).parents[1] / 'data' / 'format_1' / 'checkpoint.npz'
  )
  env = support.Loop()
  agent = presets.load('synthdyna').agent.load(
    path, acme.make_environment_spec(env)
  )
  stored = np.load(path)['agent/learner/weights']
  assert agent.config.memory_capacity == 20
  assert (
    agent.value(env.observation) == pytest.approx(stored.sum())
    and stored.sum() > 1
  )
  assert support.train(env, agent, num_steps=2_000).value(
    env.observation
  ) == pytest.approx(10, rel=0.05)


FORMAT_1 = support.ROOT / 'tests' / 'data' / 'format_1'
SAMPLES = json.loads((FORMAT_1 / 'agents' / 'expected.json').read_text())


@pytest.mark.parametrize(
  'sample',
  [
    pytest.param(x, marks=[pytest.mark.slow] * ('synth' in x or 'given' in x))
    for x in SAMPLES
  ],
)
def test_every_agent_of_format_1_opens_and_continues(sample):
  """The expected values are what release 0.1.0 gave."""
  env = environments.WindyHallway(rows=2, columns=3, wind=0.2, regimes=[{0: 1}])
  agent = presets.load(sample.partition('-')[0]).agent.load(
    FORMAT_1 / 'agents' / f'{sample}.npz', acme.make_environment_spec(env), env
  )

  def values():
    return [agent.value(x) for x in np.eye(4)]

  expected = SAMPLES[sample]
  assert values() == pytest.approx(expected['saved'], abs=1e-5)
  middle = dm_env.transition(0.0, env.mdp.observations()[env.state])
  support.step(env, agent, middle, 60)
  if 'after_60_steps' in expected:
    assert values() == pytest.approx(expected['after_60_steps'], abs=1e-3)
  else:  # Automatic steps are free to improve, and must go on learning.
    best = (
      exact.optimal_values
      if sample.partition('-')[0] in support.CONTROLLERS
      else exact.values
    )
    support.train(env, agent, num_steps=3_000)
    assert values() != pytest.approx(expected['saved'], abs=1e-3)
    assert values()[1] == pytest.approx(best(env.mdp, 0.9)[0, 1], abs=0.15)


def test_format_1_keeps_reading_categories_as_numbers(tmp_path):
  pairs = observations.Categories((2,), np.int64, 0, [3, 1])
  spec = SPEC._replace(observations=pairs)
  agent = td.TD.load(FORMAT_1 / 'multi_discrete.npz', spec)
  agent.save_to(tmp_path / 'again.npz')
  for loaded in agent, td.TD.load(tmp_path / 'again.npz', spec):
    assert loaded.value(np.array([1, 0])) == pytest.approx(1.80703, abs=1e-5)


def right_at_the_end(observation):
  return [0.2, 0.8] if observation[12:].any() else [0.5, 0.5]


@pytest.mark.parametrize(
  ('name', 'saved', 'same', 'other'),
  [
    ('features', lambda x: 2 * x, lambda x: x + x, lambda x: 2 * x[::-1]),
    ('features', lambda x: 2 * x, lambda x: x + x, None),
    ('features', None, lambda x: x, lambda x: x / 2),
    ('policy', right_at_the_end, right_at_the_end, lambda _: [0.5, 0.5]),
    ('policy', None, lambda _: [0.5, 0.5], right_at_the_end),
    ('target_policy', right_at_the_end, right_at_the_end, None),
    ('value_update', value_updates.bounded_td, value_updates.bounded_td, None),
  ],
)
def test_notices_other_functions(name, saved, same, other, tmp_path):
  def keywords(function):
    return {name: function} if function else {}

  env, path = environments.WindyHallway(), tmp_path / 'agent.npz'
  agent = support.make('td', env, **keywords(saved))
  support.train(env, agent, num_episodes=20).save_to(path)
  # The evidence must outlive a load and another save.
  td.TD.load(path, SPEC, **keywords(same)).save_to(path)
  with pytest.raises(errors.StorageError, match=f'`{name}`.*strict=False'):
    td.TD.load(path, SPEC, **keywords(other))
  loose = td.TD.load(path, SPEC, strict=False, **keywords(other))
  assert (support.weights(loose) == support.weights(agent)).all()


@pytest.mark.parametrize('name', ['td_lambda', 'replay_dyna_q'])
@pytest.mark.parametrize(
  'clone', [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_continues_alike_and_apart(name, clone):
  env, log = environments.WindyHallway(), support.Rows()
  agent = support.make(name, env, features=lambda x: 2 * x, logger=log)
  agent.note = 'mine'
  support.step(env, agent, None, 52)
  twin_env, twin = clone((env, agent))
  before = support.weights(agent).tolist()
  after = carry_on(twin_env, twin)
  assert support.weights(agent).tolist() == before != after
  assert len(log.rows) == 10 and not log.closed and twin.note == 'mine'
  assert carry_on(env, agent) == after


def test_a_pickled_agent_keeps_its_default_features():
  agent = pickle.loads(pickle.dumps(td.TD(SPEC, seed=0, initial_weights=3)))
  assert agent.value(np.eye(15)[4]) == 3


def test_paths_expand_the_home_folder(tmp_path):
  td.TD(SPEC, seed=0, initial_weights=3).save_to('~/deep/agent.npz')
  assert (tmp_path / 'deep' / 'agent.npz').exists()
  assert td.TD.load('~/deep/agent.npz', SPEC).value(np.eye(15)[0]) == 3


@pytest.fixture
def path(tmp_path):
  td.TD(SPEC, seed=0).save_to(tmp_path / 'agent.npz')
  return tmp_path / 'agent.npz'


def test_refuses_another_agents_checkpoint(path):
  with pytest.raises(errors.StorageError, match='from a TD agent, not a TDRC'):
    td.TDRC.load(path, SPEC)
  with pytest.raises(errors.StorageError, match='other features'):
    td.TD.load(path, acme.make_environment_spec(support.Loop()))


def test_refuses_a_truncated_file(path):
  path.write_bytes(path.read_bytes()[:-30])
  with pytest.raises(errors.StorageError, match='truncated'):
    td.TD.load(path, SPEC)


def test_refuses_a_newer_format(path):
  storage.write(path, 'checkpoint', {'format_version': 99}, {})
  with pytest.raises(errors.StorageError, match='version 99'):
    td.TD.load(path, SPEC)


def test_loading_runs_no_code(path, tmp_path):
  class Payload:
    def __reduce__(self):
      return pathlib.Path.touch, (tmp_path / 'ran',)

  np.savez(path, header=np.array(Payload()))
  with pytest.raises(
    errors.StorageError, match='not an acme_synthdyna checkpoint'
  ):
    td.TD.load(path, SPEC)
  assert not (tmp_path / 'ran').exists()


if __name__ == '__main__':
  print(resume(*sys.argv[1:]))
