"""Replay Dyna's settings."""

import dataclasses
from typing import Any

from acme_synthdyna import errors
from acme_synthdyna.networks import config as network_config
from acme_synthdyna.planning import settings

_MOST_OUTCOMES = 2**18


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
    search_control: 'recent' replays the latest steps. The others keep what
      has followed each state and action, and plan with its mean. They take
      those in turn if 'cyclic', at random if 'uniform', and back from each
      change if 'prioritized'.
    outcomes_kept: how many distinct next states they keep for each, which takes
      that much of `memory_capacity`.
    exploration_bonus: Dyna-Q+'s kappa, for 'cyclic' or 'uniform'.
  """

  planning_step_size: float | None = settings.rate(None)
  planning_steps: int = settings.by_torso(
    settings.count(5, low=0, high=1_000), mlp=1, conv=1
  )
  replay_terminal: bool = settings.flag(True)
  search_control: str = settings.by_torso(
    settings.choice('recent', 'cyclic', 'uniform', 'prioritized'),
    mlp='recent',
    conv='recent',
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

  On a table, `search_control` is 'cyclic' by default, and `planning_steps` is
  then 10. It is 'recent' if you set a step size or the memory, or do not plan.
  """

  def fitted(self: Any, fit: settings.Fit) -> Any:
    room = fit.table_size * self.outcomes_kept
    given = self.step_size, self.planning_step_size, self.memory_capacity
    if (
      0 < room <= _MOST_OUTCOMES
      and self.search_control in (None, 'cyclic')
      and given == (None, None, None)
      and self.replay_terminal
      and self.planning_steps != 0
    ):
      self = dataclasses.replace(
        self, search_control='cyclic', memory_capacity=room
      )
    if self.planning_steps is None and self.search_control == 'cyclic':
      self = dataclasses.replace(self, planning_steps=10)
    return super().fitted(fit)
