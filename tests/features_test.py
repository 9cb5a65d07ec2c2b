from dm_env import specs
import haiku as hk
import numpy as np
import pytest

from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna import features


@pytest.mark.parametrize(
  ('spec', 'observation', 'expected'),
  [
    (specs.DiscreteArray(3), 2, [0, 0, 1]),
    (specs.BoundedArray((), np.int8, -1, 1), -1, [1, 0, 0]),
    (specs.Array((), bool), True, [0, 1]),
    (specs.Array((), np.int64), 7, [7, 1]),
    (specs.Array((1, 2), np.uint8), np.uint8([[255, 3]]), [255, 3, 1]),
    (specs.Array((2,), np.float16), np.float16([0.5, -2]), [0.5, -2, 1]),
    (
      {'b': (specs.Array((), float),), 'a': specs.DiscreteArray(2)},
      {'a': 1, 'b': [4.0]},
      [0, 1, 4],
    ),
  ],
)
def test_defaults_follow_the_spec(spec, observation, expected):
  assert features.Checked(spec)(observation).tolist() == expected


@pytest.mark.parametrize(
  ('spec', 'observation', 'message'),
  [
    ({'name': specs.StringArray(())}, None, r"observation\['name'\]"),
    (specs.Array((), complex), None, 'not a real-valued array'),
    (specs.Array((2000, 2000), float), None, '4,000,000 features'),
    (specs.DiscreteArray(3), 3, 'is 3, but its spec says 0 to 2'),
    (specs.DiscreteArray(3), -1, 'is -1'),
    (specs.Array((2,), float), np.zeros(3), r'shape \(3,\)'),
    (specs.Array((1,), float), [np.nan], 'NaN'),
    (specs.Array((1,), float), [np.inf], 'infinity'),
    ({'a': specs.Array((), float)}, {'b': 1.0}, 'not nested as its spec'),
  ],
)
def test_refuses_by_name(spec, observation, message):
  with pytest.raises(errors.InputError, match=message):
    features.Checked(spec)(observation)


def test_refuses_features_that_change_length():
  checked = features.Checked(specs.DiscreteArray(3), lambda n: np.ones(n + 1))
  with pytest.raises(errors.InputError, match='from 1 to 3'):
    checked(2)


def test_copies_an_observation_that_the_environment_reuses():
  observation = np.ones(2, np.float32)
  vector = features.Checked(specs.Array((2,), np.float32), lambda x: x)(
    observation
  )
  observation[:] = 5
  assert vector.tolist() == [1, 1]


def test_tile_coding_by_hand():
  # Tiles are 2/3 wide, and the second grid is shifted by half of one.
  tiles = features.tile_coding([0], [1], tilings=2, tiles=2)
  active = [np.flatnonzero(tiles([x])).tolist() for x in (-5, 0.3, 0.4, 0.7, 1)]
  assert active == [[0, 2], [0, 2], [0, 3], [1, 3], [1, 3]]


def test_tile_coding_needs_bounds():
  with pytest.raises(errors.InputError, match='finite bounds'):
    features.tile_coding([0], [np.inf])


def test_haiku_encoder_uses_the_given_parameters():
  params = {'linear': {'w': np.float32([[1], [2]]), 'b': np.float32([3])}}
  spec = specs.Array((2,), np.float32)
  encoder = features.haiku_encoder(
    lambda x: hk.Linear(1)(x), spec, params=params
  )
  assert features.Checked(spec, encoder)(np.float32([10, 100])).tolist() == [
    213
  ]


def test_hashed_tiles_keep_near_points_near():
  tiles = features.tile_coding([0] * 12, [1] * 12, tilings=8)
  here, near, far = (tiles(np.full(12, x)) for x in (0.5, 0.501, 0.9))
  assert len(here) == 2**16 and here.sum() == far.sum() == 8
  assert here @ near >= 6 and here @ far == 0


def test_the_fourier_basis():
  found = features.fourier([0, 0], [2, 4], order=1)([1, 4])
  np.testing.assert_allclose(found, [1, 0, -1, 0], atol=1e-12)
  assert len(features.fourier([0] * 8, [1] * 8)(np.zeros(8))) == 1 + 24 + 252


def test_random_features_approach_a_gaussian():
  encode = features.random_fourier([0], [10], 20_000, width=0.1)
  assert encode(3) @ encode(4) == pytest.approx(np.exp(-0.5), abs=0.03)


def test_bounds_come_from_a_flag_or_from_experience():
  def tiles(**keywords):
    setup = experiments.Setup(
      'gymnasium:CartPole-v1', features='tiles:1x9', **keywords
    )
    return lambda speed: setup.load().features([0, speed, 0, 0]).argmax()

  assert tiles()(-1) < tiles()(0) < tiles()(1) < tiles()(5) == tiles()(50)
  assert tiles(bounds='-80:80')(5) < tiles(bounds='-80:80')(50)
  with pytest.raises(errors.InputError, match='one LOW:HIGH, or 4'):
    tiles(bounds='0:1,0:1')(0)
  np.testing.assert_allclose(features.bounds_of([[0], [10]]), [[-1], [11]])
