import jax
import numpy as np
import pytest
import rlax

from acme_synthdyna import errors
from acme_synthdyna import policies
from acme_synthdyna.planning import acting
from acme_synthdyna.planning import settings
from acme_synthdyna.runtime import streams


@pytest.mark.parametrize(
  'output', [1, [1], [0.5, 0.6], [1.5, -0.5], [np.nan, 1], None, 'left']
)
def test_refuses_what_is_no_distribution(output):
  with pytest.raises(errors.InputError, match='policy must return 2 prob'):
    policies.checked(lambda _: output, 2)(None)


def test_never_draws_an_action_of_zero_probability():
  chances = np.float32([0, 0.1, 0.2, 0.7, 0])
  distribution = policies.checked(lambda _: chances, 5)(None)
  for draw, action in (2**-24, 1), (0.2, 2), (1 - 2**-24, 3):
    assert distribution.choose(draw) == action
    assert (
      jax.jit(policies.choose)(policies.cumulative(chances), draw) == action
    )


@pytest.mark.parametrize('epsilon', [0.0, 0.3])
def test_epsilon_greedy_matches_rlax(epsilon):
  values = np.float32([1, 3, 3, -2])
  expected = rlax.epsilon_greedy(epsilon).probs(values)
  policy = acting.EpsilonGreedy(settings.ControlConfig(epsilon=epsilon))
  found = jax.jit(policy.behaviour)(values, None)
  np.testing.assert_allclose(found, expected, rtol=1e-6)
  assert policy.target(values, None).tolist() == [0, 0.5, 0.5, 0]


def test_a_draw_depends_only_on_its_place():
  reader = streams.Reader(7, streams.Stream.POLICY)
  drawn = [reader.draw() for _ in range(2_100)]
  assert streams.uniform(7, 2, 2_040, 20, 2).tolist() == drawn[2_040:2_060]
  assert np.mean(drawn) == pytest.approx(0.5, abs=0.02)
  assert streams.uniform(7, 3, 0, 1, 2).tolist() != drawn[:1]
