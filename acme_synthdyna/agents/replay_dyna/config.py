"""Replay Dyna's settings."""

import dataclasses
from typing import Any

from acme_synthdyna import errors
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
    search_control: 'recent' replays the latest steps. The others keep the
      latest outcomes of each state and action, and plan with their mean. They
      take those in turn if 'cyclic', at random if 'uniform', and back from each
      change if 'prioritized'.
    outcomes_kept: how many that is. A state and action takes that much of
      `memory_capacity`.
    exploration_bonus: Dyna-Q+'s kappa, for 'cyclic' or 'uniform'.
  """

  planning_step_size: float | None = settings.rate(None)
  planning_steps: int = settings.by_torso(
    settings.count(5, low=0, high=1_000), mlp=1, conv=1
  )
  replay_terminal: bool = settings.flag(True)
  search_control: str = settings.choice(
    'recent', 'cyclic', 'uniform', 'prioritized'
  )
  outcomes_kept: int = settings.count(8, high=10_000)
  exploration_bonus: float = settings.rate(0.0)

  def fitted(self: Any, fit: settings.Fit) -> Any:
    config = super().fitted(fit)
    kind = config.search_control
    if kind != 'recent' and (fit.torso != 'none' or not config.replay_terminal):
      raise errors.InputError(
        f'search_control={kind!r} needs linear values, and replay_terminal.'
      )
    if config.exploration_bonus and kind not in ('cyclic', 'uniform'):
      raise errors.InputError(
        "exploration_bonus needs search_control 'cyclic' or 'uniform'."
      )
    return config


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplayDynaConfig(Config):
  """Replay Dyna's settings for prediction."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplayDynaQConfig(
  settings.SearchingConfig, network_config.ReplayControlConfig, Config
):
  """Replay Dyna's settings for control.

  With 'cyclic' search control, `planning_steps` is 10 by default.
  """

  def fitted(self: Any, fit: settings.Fit) -> Any:
    if self.planning_steps is None and self.search_control == 'cyclic':
      self = dataclasses.replace(self, planning_steps=10)
    return super().fitted(fit)
