"""The agent's own log, its counter, and the observer."""

import copy
import gc
import subprocess
import sys

from acme.utils import counting
import numpy as np
import pytest

from acme_synthdyna import components
from tests import support

SCRIPT = """
from acme.utils import loggers
from tests import support
env = support.Loop()
agent = support.make('td', env, logger=loggers.CSVLogger({!r}, add_uid=False))
support.train(env, agent, num_episodes=77)
"""


def test_a_script_that_never_closes_its_agent_keeps_every_row(tmp_path):
  script = SCRIPT.format(str(tmp_path))
  subprocess.run([sys.executable, '-c', script], cwd=support.ROOT, check=True)
  assert len((tmp_path / 'logs' / 'logs.csv').read_text().splitlines()) == 78


def test_an_agent_that_is_dropped_writes_its_last_rows():
  env, log = support.Loop(), support.Rows()
  support.train(env, support.make('td', env, logger=log), num_episodes=7)
  gc.collect()
  assert len(log.rows) == 7


@pytest.mark.parametrize('prefix', ['', 'learner'])
@pytest.mark.parametrize('restores_counter', [False, True])
def test_counts_have_one_prefix_and_survive_a_restore(prefix, restores_counter):
  def build():
    parent = counting.Counter()
    child = counting.Counter(parent, prefix, time_delta=0)
    return parent, support.make('td', env, counter=child)

  env = support.Loop()
  (counter, agent), (new_counter, new_agent) = build(), build()
  state = support.train(env, agent, num_episodes=10).save()
  if restores_counter:
    new_counter.restore(copy.deepcopy(counter.save()))
  new_agent.restore(state)
  support.train(env, new_agent, num_episodes=1).close()
  assert new_counter.get_counts() == {
    'learner_episodes': 11,
    'learner_steps': 55,
  }


def test_off_policy_rows_have_no_error_against_the_behaviours_returns():
  env, log = support.Loop(), support.Rows()
  agent = support.make('td', env, logger=log, target_policy=lambda _: [1, 0])
  support.train(env, agent, num_episodes=1).close()
  assert 'return_error' not in log.rows[0]


@pytest.mark.parametrize('attached', [False, True])
def test_the_observer_scores_each_state_before_its_own_update(attached):
  """One state, whose value is 0, 1/2 and 3/4 as the three steps begin."""
  env, log = support.Loop(length=3), support.Rows()
  keywords = {} if attached else {'logger': log, 'true_value': lambda _: 1}
  agent = actor = support.make(
    'td', env, {'discount': 0, 'step_size': 0.25}, **keywords
  )
  if attached:
    actor = components.Attached(support.make('td', env), agent.make_adder())
  observer = components.ValueErrorObserver(agent.value, lambda *_: 1)

  timestep = env.reset()  # In the order of Acme's loop.
  actor.observe_first(timestep)
  observer.observe_first(env, timestep)
  while not timestep.last():
    timestep = env.step(0)
    actor.observe(0, timestep)
    observer.observe(env, timestep, 0)
    actor.update()
  agent.close()
  found = [observer.get_metrics()['value_error'], *log.column('value_error')]
  np.testing.assert_allclose(found, (1 + 1 / 4 + 1 / 16) / 3)
  assert len(found) == 2 - attached
