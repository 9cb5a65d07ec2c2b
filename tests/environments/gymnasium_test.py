"""Gymnasium environments, as people write them."""

import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna import features
from tests import support

gymnasium = pytest.importorskip('gymnasium')
spaces = gymnasium.spaces


class Shows(gymnasium.Env):
  """Shows each observation in turn, and pays on leaving the last but one."""

  action_space = spaces.Discrete(2)

  def __init__(self, space, shown=None, pay=1.0):
    self.observation_space, self._shown, self._pay = space, shown, pay
    self.resets = 0

  def _show(self):
    return (
      self._shown[self._t] if self._shown else self.observation_space.sample()
    )

  def reset(self, seed=None, options=None):
    self._t, self.resets = 0, self.resets + 1
    return self._show(), {}

  def step(self, action):
    self._t += 1
    ended = self._t == 2
    return self._show(), self._pay * ended, ended, False, {}


@pytest.mark.parametrize(
  ('space', 'value', 'size', 'active'),
  [
    (spaces.Discrete(3), True, 3, [1]),
    (spaces.Discrete(5_000, start=-7), np.array(4_992), 5_000, [4_999]),
    (spaces.MultiDiscrete([3, 2], start=[1, -1]), [3, -1], 5, [2, 3]),
    (
      spaces.MultiDiscrete([[2, 3], [1, 2]]),
      np.array([[1, 0], [0, 1]]),
      8,
      [1, 2, 5, 7],
    ),
    (spaces.Tuple([spaces.Discrete(2)] * 2), np.array([1, 0]), 4, [1, 2]),
    (
      spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]),
      [0, [0, 1]],
      4,
      [0, 3],
    ),
    (
      spaces.Dict(
        b=spaces.Tuple([spaces.MultiDiscrete([2])]),
        a=spaces.Discrete(2, start=9),
      ),
      {'b': [[1]], 'a': 9},
      4,
      [0, 3],
    ),
  ],
)
def test_every_category_is_one_hot(space, value, size, active):
  assert space.contains(value)
  spec = environments.FromGymnasium(Shows(space)).observation_spec()
  vector = features.Checked(spec)(value)
  assert (len(vector), np.flatnonzero(vector).tolist()) == (size, active)
  assert vector.max() == 1


def test_a_value_outside_a_box_is_accepted():
  spec = environments.FromGymnasium(
    Shows(spaces.Box(0, 1, (1,)))
  ).observation_spec()
  assert features.Checked(spec)([7.0]).tolist() == [7, 1]


@pytest.mark.parametrize('name', ['td', 'q_learning'])
def test_features_get_real_observations_as_given_and_once(name):
  space = spaces.Dict(
    word=spaces.Text(5), trail=spaces.Sequence(spaces.Discrete(2))
  )
  shown = [{'word': word, 'trail': (0, 1)} for word in ('start', 'mid', 'end')]
  inner, seen = Shows(space, shown, np.ones(1)), []
  env = environments.FromGymnasium(inner)

  def look_up(observation):
    seen.append(observation)
    return np.eye(3)[shown.index(observation)]

  agent = support.make(name, env, {'step_size': 1}, features=look_up)
  support.train(env, agent, num_episodes=20)
  assert seen == shown[:1] + shown * 20 and seen[-1] is shown[-1]
  assert inner.resets == 20
  assert agent.value(shown[0]) == pytest.approx(0.9)
  with pytest.raises(errors.InputError, match=r"\['trail'\].*`features`"):
    support.make(name, env)


def test_an_example_can_be_given_where_a_made_up_one_fails():
  env = support.Loop(observation=4.0)
  keywords = {'features': lambda x: {4.0: [1, 2]}[x[0]], 'initial_weights': 1}
  with pytest.raises(errors.InputError, match=r'KeyError.*example_observation'):
    support.make('td', env, **keywords)
  agent = support.make('td', env, example_observation=[4.0], **keywords)
  assert agent.value([4.0]) == 3


def test_a_vector_of_environments_is_refused():
  with pytest.raises(errors.InputError, match='vector'):
    environments.FromGymnasium(gymnasium.make_vec('CartPole-v1', 1))


def test_spaces_are_seeded():
  def first(seed):
    inner = Shows(spaces.Discrete(10**6))
    return environments.FromGymnasium(inner, seed=seed).reset().observation

  assert first(1) == first(1) != first(2)


@pytest.mark.slow
def test_an_id_registered_here_reaches_the_workers(tmp_path):
  gymnasium.register(
    'ThreeStepCar-v0',
    'gymnasium.envs.classic_control:MountainCarEnv',
    max_episode_steps=3,
  )
  setup = experiments.Setup('gymnasium:ThreeStepCar-v0', episodes=4)
  runs = experiments.run('q_learning', setup, tmp_path, seeds=range(2))
  assert runs['overall'].tolist() == [-3, -3]
