"""The settings of an agent that can have a network."""

import dataclasses

from acme_synthdyna.planning import settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(settings.Config):
  """What every such agent has.

  Attributes:
    torso: 'none' for linear values, 'mlp' or 'conv'. 'auto' gives a control
      agent one that suits its observations, unless they are one-hot.
    standardize: whether your own `network` gets real-valued arrays in standard
      deviations from their mean. Images and integers always reach it unchanged.
    network_step_size: Adam's step on the network.
  """

  torso: str = settings.choice('auto', 'none', 'mlp', 'conv')
  standardize: bool = settings.flag(True)
  network_step_size: float = settings.by_torso(
    settings.rate(6e-4), mlp=6e-4, conv=1e-4
  )


@dataclasses.dataclass(frozen=True, kw_only=True)
class StreamingConfig(Config):
  """The settings of a network that learns from each step once.

  Attributes:
    network_trace_decay: lambda, for the network's eligibility trace.
  """

  network_trace_decay: float = settings.fraction(0.0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplayConfig(Config):
  """The settings of a network that learns from a memory.

  Attributes:
    network_batch_size: the transitions in one of its updates.
    return_steps: the real rewards in a target, before it bootstraps.
    memory_capacity: how many of the latest steps are kept.
  """

  network_step_size: float = settings.by_torso(
    settings.rate(2e-3), mlp=2e-3, conv=5e-4
  )
  network_batch_size: int = settings.by_torso(
    settings.count(128, high=100_000), mlp=128, conv=32
  )
  return_steps: int = settings.count(1, high=100)
  memory_capacity: int = settings.capacity(75_000)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplayControlConfig(settings.ExploringConfig, ReplayConfig):
  """The same in control."""

  return_steps: int = settings.count(2, high=100)
