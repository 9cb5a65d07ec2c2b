"""Acme's own DQN, unedited, as a rival. It needs the full environment."""

import dataclasses
import functools
from importlib import util
import os
import subprocess
import sys
import types
from typing import Any

import acme
import haiku as hk
import jax
import jax.numpy as jnp

from acme_synthdyna import errors
from acme_synthdyna.agents import loopback
from acme_synthdyna.agents import presets
from acme_synthdyna.planning import settings

# The order matters: a new namespace needs a process with one thread, and may
# undo the tie to the parent.
_PREAMBLE = """
import sys
from acme_synthdyna import errors, signals
from acme_synthdyna.agents import loopback
try:
  loopback.enter()
except errors.Error as error:
  sys.exit(str(error))
signals.follow_parent(int(sys.argv[1]))
"""


@dataclasses.dataclass(frozen=True, kw_only=True)
class DqnConfig(settings.ControlConfig):
  """The settings of Acme's DQN that we vary; each has Acme's meaning.

  Attributes:
    hidden_units: the width of the network's two hidden layers.
    stall_seconds: a run that finishes no episode for this long is stopped.
  """

  learning_rate: float = settings.rate(1e-3)
  hidden_units: int = settings.count(64)
  batch_size: int = settings.count(32)
  samples_per_insert: int = settings.count(16)
  n_step: int = settings.count(5)
  target_update_period: int = settings.count(4)
  min_replay_size: int = settings.count(108)
  max_replay_size: int = settings.count(10_000)
  stall_seconds: int = settings.count(120)

  def __post_init__(self) -> None:
    super().__post_init__()
    if self.max_replay_size < self.min_replay_size:
      raise errors.InputError(
        f'max_replay_size must be at least min_replay_size, '
        f'{self.min_replay_size}, not {self.max_replay_size}.'
      )


class AcmeDqn:
  """Describes the agent to the experiments, which run it in a child process."""

  algorithm_type = None
  config_type = DqnConfig


def is_installed() -> bool:
  """Whether this is the released full environment."""
  return bool(util.find_spec('reverb')) and acme.__version__ == '0.4.0'


def check_installed() -> None:
  """Says what DQN lacks here: its environment, or a private network."""
  if not is_installed():
    raise errors.InputError(
      'acme_dqn needs the full Acme 0.4.0 environment. In a clone of '
      'acme_synthdyna, build it with: python3 bootstrap.py --full'
    )
  if not loopback.is_waived():
    _try_a_child()


@functools.cache
def _try_a_child() -> None:
  child = start_child('', stderr=subprocess.PIPE, text=True)
  _, problems = child.communicate()
  if child.returncode:
    raise errors.InputError(problems.strip().rpartition('\n')[2])


def start_child(code: str, **options: Any) -> subprocess.Popen:
  """Runs `code` where Reverb is safe, for no longer than this thread lives."""
  return subprocess.Popen(
    [sys.executable, '-c', _PREAMBLE + code, str(os.getpid())],
    env=os.environ | {'PYTHONPATH': os.pathsep.join(sys.path)},
    start_new_session=True,  # Ctrl-C is for the parent to handle.
    **options,
  )


def build(
  spec: acme.specs.EnvironmentSpec, config: DqnConfig, seed: int
) -> Any:
  """Acme's DQN, for vector observations. It patches JAX for the process."""
  loopback.check()
  # Acme 0.4.0 uses four names that JAX has since dropped.
  vars(jax).update(
    xla=types.SimpleNamespace(Device=jax.Device, DeviceArray=jax.Array),
    pxla=types.SimpleNamespace(ShardedDeviceArray=jax.Array),
    tree_map=jax.tree_util.tree_map,
  )
  vars(jnp).update(DeviceArray=jax.Array)
  import rlax  # noqa: F401  Must come first, to load TensorFlow Probability.

  # isort: split
  from acme.agents.jax import dqn
  from acme.jax import networks

  sizes = [config.hidden_units] * 2 + [spec.actions.num_values]
  mlp: Any = hk.without_apply_rng(hk.transform(lambda x: hk.nets.MLP(sizes)(x)))
  example = jnp.zeros((1, *spec.observations.shape))
  shared = dataclasses.asdict(config)
  del shared['hidden_units'], shared['stall_seconds']
  network = networks.FeedForwardNetwork(
    lambda key: mlp.init(key, example), mlp.apply
  )
  return dqn.DQN(spec, network, seed=seed, **shared)


PRESET = presets.Preset(
  AcmeDqn,
  "Acme's own DQN, in the full environment",
  grid={
    'max_replay_size': [120, 600, 10_000],
    'n_step': [3, 5],
    'learning_rate': [1e-3, 3e-3],
  },
)
