import os
import pathlib

import hypothesis
import pytest

# Many tests, in many processes, compile the same programs.
_CACHE = pathlib.Path(__file__).parents[1] / '.pytest_cache' / 'jax'
os.environ.setdefault(
  'JAX_COMPILATION_CACHE_DIR', os.environ.get('TEST_TMPDIR', str(_CACHE))
)
os.environ.setdefault('JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS', '0.02')

hypothesis.settings.register_profile(
  'seeded', derandomize=True, deadline=None, database=None, max_examples=8
)
hypothesis.settings.load_profile('seeded')


def pytest_configure(config):
  # The default tests take few steps, so most of their time is in compiling.
  if config.getoption('markexpr') == 'not slow':
    os.environ.setdefault(
      'XLA_FLAGS',
      '--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes',
    )


@pytest.fixture(autouse=True)
def _own_home(monkeypatch, tmp_path):
  """Acme's default logger writes under ~/acme."""
  monkeypatch.setenv('HOME', str(tmp_path))


@pytest.fixture
def short_hallway():
  from acme_synthdyna import experiments  # JAX must see the settings above.

  return experiments.Setup('hallway', episodes=400)
