import hypothesis
import pytest

from acme_synthdyna import experiments

hypothesis.settings.register_profile(
  'seeded', derandomize=True, deadline=None, database=None, max_examples=8
)
hypothesis.settings.load_profile('seeded')


@pytest.fixture(autouse=True)
def _own_home(monkeypatch, tmp_path):
  """Acme's default logger writes under ~/acme."""
  monkeypatch.setenv('HOME', str(tmp_path))


@pytest.fixture
def short_hallway():
  return experiments.Setup('hallway', episodes=400)
