"""Acme's own DQN, as a rival. It needs the full environment."""

import dataclasses
import functools
from importlib import util
import math
import types
from typing import Any
from unittest import mock

import acme
import dm_env
import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import components
from acme_synthdyna import errors
from acme_synthdyna.agents import presets
from acme_synthdyna.planning import settings
from acme_synthdyna.runtime import loopback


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


def is_installed() -> bool:
  """Whether this is the released full environment."""
  return bool(util.find_spec('reverb')) and acme.__version__ == '0.4.0'


def check_installed() -> None:
  """Says how to get the environment that DQN needs, if this is another."""
  if not is_installed():
    raise errors.InputError(
      'acme_dqn needs the full Acme 0.4.0 environment. In a clone of '
      'acme_synthdyna, build it with: python3 bootstrap.py --full'
    )


def patch_jax() -> None:
  """Lets this process import Acme 0.4.0's JAX agents."""
  # Acme 0.4.0 uses four names that JAX has since dropped.
  vars(jax).update(
    xla=types.SimpleNamespace(Device=jax.Device, DeviceArray=jax.Array),
    pxla=types.SimpleNamespace(ShardedDeviceArray=jax.Array),
    tree_map=jax.tree_util.tree_map,
  )
  vars(jnp).update(DeviceArray=jax.Array)
  import rlax  # noqa: F401  Must come first, to load TensorFlow Probability.


def build(
  spec: acme.specs.EnvironmentSpec, config: DqnConfig, seed: int
) -> Any:
  """Acme's DQN for vectors, and its network. It patches JAX for the process."""
  loopback.check()
  patch_jax()
  from acme.agents.jax import dqn
  from acme.agents.jax.dqn import losses
  from acme.jax import networks

  sizes = [config.hidden_units] * 2 + [spec.actions.num_values]
  mlp: Any = hk.without_apply_rng(hk.transform(lambda x: hk.nets.MLP(sizes)(x)))
  example = jnp.zeros((1, *spec.observations.shape))
  shared = dataclasses.asdict(config)
  del shared['hidden_units'], shared['stall_seconds']
  network = networks.FeedForwardNetwork(
    lambda key: mlp.init(key, example), mlp.apply
  )
  # Its loss clips each n-step sum of rewards to 1, and has no setting here.
  loss = functools.partial(
    losses.PrioritizedDoubleQLearning, max_abs_reward=math.inf
  )
  with mock.patch.object(losses, 'PrioritizedDoubleQLearning', loss):
    return dqn.DQN(spec, network, seed=seed, **shared), jax.jit(mlp.apply)


class AcmeDqn(acme.Actor):
  """Acme's DQN, which starts to train only as an episode starts.

  It waits for ever if it samples before its adder has flushed enough, and the
  adder is sure to flush only as an episode ends.
  """

  config_type = DqnConfig

  def __init__(
    self, spec: acme.specs.EnvironmentSpec, config: DqnConfig, seed: int
  ):
    self._dqn, self._apply = build(spec, config, seed)
    self._steps_short = config.min_replay_size
    self._trains = False

  def select_action(self, observation: Any) -> Any:
    return self._dqn.select_action(observation)

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    self._trains = self._steps_short <= 0
    self._dqn.observe_first(timestep)

  def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
    self._steps_short -= 1
    self._dqn.observe(action, next_timestep)

  def update(self, wait: bool = False) -> None:
    if self._trains:
      self._dqn.update()

  def evaluation_actor(self) -> acme.Actor:
    """An actor that is greedy for the network as it is now."""
    (params,) = self._dqn.get_variables([''])
    return components.Acts(lambda x: np.argmax(self._apply(params, x[None])))


PRESET = presets.Preset(
  AcmeDqn,
  "Acme's own DQN, in the full environment",
  grid={
    'max_replay_size': [120, 600, 10_000],
    'n_step': [3, 5],
    'learning_rate': [1e-3, 3e-3],
  },
  driver='child_process',
  sees_features=True,
  check=check_installed,
)
