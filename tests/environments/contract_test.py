"""Every environment passes `dm_env`'s contract."""

from absl.testing import absltest
from dm_env import test_utils
import pytest

from acme_synthdyna import environments
from acme_synthdyna.environments import registry


class Contract(test_utils.EnvironmentTestMixin):
  name = ''

  def make_object_under_test(self):
    if ':' in self.name:
      pytest.importorskip(self.name.partition(':')[0])
    return environments.load_task(self.name).make_environment(0)


class HallwayTest(test_utils.EnvironmentTestMixin, absltest.TestCase):
  def make_object_under_test(self):
    return environments.WindyHallway(seed=0)


class MountainCarTest(test_utils.EnvironmentTestMixin, absltest.TestCase):
  def make_object_under_test(self):
    return environments.MountainCar(seed=0)


globals().update(
  {
    f'Test_{name}': type(
      f'Test_{name}', (Contract, absltest.TestCase), {'name': task}
    )
    for name, task in {
      **{name: name for name in registry.TASKS},
      'cartpole': 'gymnasium:CartPole-v1',
      'jax_cartpole': 'gymnax:CartPole-v1',
      'blackjack': 'gymnasium:Blackjack-v1',
    }.items()
  }
)
