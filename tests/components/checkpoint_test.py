import pathlib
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
