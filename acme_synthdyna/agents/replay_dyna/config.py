"""Replay Dyna's settings."""

import dataclasses

from acme_synthdyna.planning import settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(settings.StepConfig):
  """What replay Dyna has for both prediction and control.

  Attributes:
    planning_step_size: the step of a planned update; `step_size` if None, as in
      the paper.
    planning_steps: planned updates after each real one.
    memory_capacity: how many of the latest transitions are kept.
    replay_terminal: whether terminating transitions are kept. The paper's
      StableExperienceDyna drops them, knowing that only they ever change.
  """

  planning_step_size: float | None = settings.rate(None)
  planning_steps: int = settings.count(5, low=0, high=1_000)
  memory_capacity: int = settings.count(75_000)
  replay_terminal: bool = settings.flag(True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplayDynaConfig(Config):
  """Replay Dyna's settings for prediction."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplayDynaQConfig(settings.ControlConfig, Config):
  """Replay Dyna's settings for control."""
