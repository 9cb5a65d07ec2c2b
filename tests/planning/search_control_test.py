"""Search control and the memory that forgets locally, against plain Dyna-Q."""

import jax.numpy as jnp
import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna import types
from acme_synthdyna.environments import mdp
from acme_synthdyna.environments.catalogue import loca
from acme_synthdyna.planning import places
from acme_synthdyna.planning import search_control
from acme_synthdyna.runtime import streams
from tests import support

CELLS = np.eye(4, dtype=np.float32)


def chain():
  """Four states in a row. Action 1 moves on, and the last such move pays 1."""

  def outcomes(_, state, action):
    ends = state + action == 4
    return [mdp.Outcome(1, None if ends else state + action, float(ends))]

  tables = mdp.tabulate(outcomes, num_states=4, num_actions=2, start=0)
  return environments.FiniteEnvironment(tables)


def move(state, action, reward=None):
  ends = state + action == 4
  return (
    types.Problem(4, 2)
    .blank()
    ._replace(
      features=CELLS[state],
      reward=float(ends) if reward is None else reward,
      discount=float(not ends),
      next_features=CELLS[(state + action) % 4] * (not ends),
      action=action,
      ratio=1.0,
    )
  )


def learned(steps, name='replay_dyna_q', parts=None, **settings):
  """[A, S] the weights after some moves."""
  agent = support.make(
    name, chain(), {'discount': 0.5, 'step_size': 1} | settings, **parts or {}
  )
  return support.feed(agent, steps)[-1].reshape(-1, 4)


@pytest.mark.parametrize('bonus', [0, 0.01])
def test_it_is_the_textbooks_dyna_q(bonus):
  random = np.random.default_rng(0)
  pairs = list(
    zip(random.integers(4, size=30), random.integers(2, size=30), strict=True)
  )
  draws = np.array(streams.uniform(0, int(streams.Stream.PLANNING), 0, 30, 7))
  q, model, tried = np.zeros((2, 4)), {}, np.zeros((4, 2))

  def back_up(state, action, reward, later):
    following = 0 if later == 4 else 0.5 * q[:, later].max()
    q[action, state] += 0.3 * (reward + following - q[action, state])

  for t, (state, action) in enumerate(pairs):
    model[state, action] = float(state + action == 4), state + action
    tried[state, action] = t + 1
    back_up(state, action, *model[state, action])
    seen = list(dict.fromkeys(s for s, _ in model))
    for draw in draws[t, 1::2]:
      index, left = divmod(draw * len(seen), 1)
      s = seen[int(index)]
      actions = [a for a in (0, 1) if bonus or (s, a) in model]
      a = actions[int(left * len(actions))]
      reward, later = model.get((s, a), (0, s))
      back_up(s, a, reward + bonus * np.sqrt(t + 1 - tried[s, a]), later)
  found = learned(
    [move(*pair) for pair in pairs],
    search_control='uniform',
    step_size=0.3,
    planning_steps=3,
    exploration_bonus=bonus,
  )
  assert q.min() > 0.01
  np.testing.assert_allclose(found, q, atol=1e-5)


def test_prioritized_sweeping_works_back_from_the_goal():
  walk = [move(state, 1) for state in range(4)]
  found = learned(walk, search_control='prioritized', planning_steps=3)
  assert found.tolist() == [[0] * 4, [1 / 8, 1 / 4, 1 / 2, 1]]


def test_it_does_so_through_an_expectation_model_too():
  found = learned(
    [move(state, 1) for state in range(4)],
    'gradient_dyna_control',
    search_control='prioritized',
    planner='td',
    planning_steps=4,
    model_step_size=1,
    warm_up=0,
  )
  assert found.tolist() == [[1 / 8, 1 / 4, 1 / 2, 1]]


def test_a_place_plans_with_the_mean_of_its_own_outcomes():
  def leading_to(state, reward):
    return move(1, 1, reward)._replace(next_features=CELLS[state])

  steps = [move(3, 1, 8.0), leading_to(3, 1.0), leading_to(0, 3.0)]
  found = learned(steps, search_control='cyclic', planning_steps=8)
  # Over the first two visits, the fastest of the six rates is at 0.7.
  latest = (0.7 + 5 * 0.5) / 6
  expected = (1 - latest) * (1 + 0.5 * 8) + latest * 3
  assert found[1].tolist() == pytest.approx([0, expected, 0, 8], abs=1e-3)


def test_the_memory_is_long_until_a_place_changes():
  noisy = np.random.default_rng(0).normal(1, 1, 600)
  steps = [move(2, 1), *(move(3, 1, x) for x in [*noisy, *noisy[:15] + 10])]
  agent = support.make('replay_dyna_q', chain(), {'discount': 0.5})
  values = support.feed(agent, steps)[:, 6:]
  assert abs(values[400:601, 1] - 1).max() < 0.15
  assert values[-1, 1] > 9 and values[-1, 0] > 4


@pytest.mark.parametrize(
  ('settings', 'keywords', 'kind'),
  [
    ({}, {}, 'cyclic'),
    ({'planning_steps': 0}, {}, 'recent'),
    ({'memory_capacity': 100}, {}, 'recent'),
    ({'step_size': 0.1}, {}, 'recent'),
    ({}, {'features': lambda x: np.append(x, np.float32(1))}, 'recent'),
  ],
)
def test_replay_searches_a_table_by_default(settings, keywords, kind):
  agent = support.make('replay_dyna_q', chain(), settings, **keywords)
  assert agent.config.search_control == kind


def test_a_users_search_control_sees_the_errors_and_the_weights():
  class AfterASurprise:
    def init(self):
      return jnp.float32(0)

    def observe(self, state, start, draw):
      return state

    def review(self, state, feedback):
      if not feedback.is_real:
        return state
      return feedback.td_error + 10 * feedback.weights.sum()

    def sample(self, state, draw):
      return search_control.Start(CELLS[2], None, 1, bonus=state)

  parts = {'search_control': AfterASurprise()}
  found = learned([move(2, 1), move(3, 1, 2.0)], parts=parts)
  assert found[1].tolist() == [0, 0, 22 + 0.5 * 2, 2]


def test_an_index_gives_the_oldest_slot_to_a_new_key():
  index, slots = places.Index.empty(2), []
  for cell in 0, 1, 0, 2, 1:
    index, slot, _ = index.add(places.key(CELLS[cell]))
    slots.append(int(slot))
  assert slots == [0, 1, 0, 0, 1] and index.find(places.key(CELLS[0])) == -1
  assert places.key(np.float32([0, 1])) == places.key(np.float32([-0.0, 1]))


def test_each_action_is_tried_unless_epsilon_is_given():
  for settings, chances in ({}, [1, 0]), ({'epsilon': 0}, [0, 1]):
    agent = support.make('replay_dyna_q', chain(), settings)
    support.feed(agent, [move(3, 1)] * 4)
    assert agent.learner.probabilities(CELLS[3], False).tolist() == chances


def test_a_bonus_that_would_do_nothing_is_refused():
  with pytest.raises(errors.InputError, match='exploration_bonus needs'):
    support.make(
      'replay_dyna_q', chain(), {'exploration_bonus': 1, 'step_size': 1}
    )


@pytest.mark.slow
@pytest.mark.parametrize('name', ['replay_dyna_q', 'gradient_dyna_control'])
def test_a_change_in_one_place_reaches_the_whole_policy(name, tmp_path):
  task = loca.task(rows=3, columns=18, change_at=40_000)
  setup = experiments.Setup('loca', task=task, eval_every=20_000)
  experiments.run(name, setup, tmp_path, seeds=[0])
  assert experiments.load_evaluations(tmp_path)['evaluation'][1:].min() > 0.95
