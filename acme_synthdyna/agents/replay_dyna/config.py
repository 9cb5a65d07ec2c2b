"""Replay Dyna's settings."""

import dataclasses

from acme_synthdyna.networks import config as network_config
from acme_synthdyna.planning import settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(network_config.ReplayConfig, settings.StepConfig):
  """What replay Dyna has for both prediction and control.

  Attributes:
    planning_step_size: the step of a planned update; `step_size` if None, as in
      the paper.
    planning_steps: planned updates after each real one. With a network,
      each is a batch.
    replay_terminal: whether terminating transitions are kept. The paper's
      StableExperienceDyna drops them, knowing that only they ever change.
  """

  planning_step_size: float | None = settings.rate(None)
  planning_steps: int = settings.by_torso(
    settings.count(5, low=0, high=1_000), mlp=1, conv=1
  )
  replay_terminal: bool = settings.flag(True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplayDynaConfig(Config):
  """Replay Dyna's settings for prediction."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplayDynaQConfig(network_config.ReplayControlConfig, Config):
  """Replay Dyna's settings for control."""
