"""Gradient Dyna's settings."""

import dataclasses

from acme_synthdyna.networks import config as network_config
from acme_synthdyna.planning import settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(network_config.ReplayConfig):
  """What Gradient Dyna has for both prediction and control.

  A step size is used exactly as given; None is automatic.

  Attributes:
    step_size: alpha, the planner's step on the value weights.
    auxiliary_step_size: beta, a gradient planner's step on its own weights.
    model_step_size: the model's: SGD's for 'linear' and Adam's for 'mlp'.
    planner: 'guarded' plans by TD(0), and falls back on GTD2 where that does
      better. 'matrix' is the paper's O(d^2) update, 'vector' descends the same
      objective in O(d), and 'td' is TD(0) alone, which can diverge.
    model: the class of expectation model.
    hidden_units: the width of the 'mlp' model.
    weight_model: whether importance ratios weight the model's loss, which keeps
      it unbiased where the target differs between states that share features.
    search_control: where planning starts: from 'recent' states, or from 'all'.
      Or from each distinct state: in turn if 'cyclic', at random if 'uniform',
      and back from each change if 'prioritized'.
    search_states: how many states that keeps; for 'all', a uniform sample.
    planning_steps: planned updates after each real step.
    warm_up: real steps that only train the model, before planning starts.
  """

  step_size: float | None = settings.rate(None)
  auxiliary_step_size: float | None = settings.rate(None)
  model_step_size: float | None = settings.rate(None)
  planner: str = settings.choice('guarded', 'matrix', 'vector', 'td')
  model: str = settings.choice('linear', 'mlp')
  hidden_units: int = settings.count(64)
  weight_model: bool = settings.flag(True)
  search_control: str = settings.choice(
    'recent', 'all', 'cyclic', 'uniform', 'prioritized'
  )
  search_states: int = settings.count(1_000)
  planning_steps: int = settings.count(5, low=0, high=1_000)
  warm_up: int = settings.count(100, low=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class GradientDynaConfig(Config):
  """Gradient Dyna's settings for prediction.

  Attributes:
    sample_actions: whether a planning step draws one action from the target
      policy, as the paper does. The default averages over the actions, which is
      the same in expectation and far less noisy.
  """

  sample_actions: bool = settings.flag(False)


@dataclasses.dataclass(frozen=True, kw_only=True)
class GradientDynaControlConfig(
  settings.SearchingConfig, network_config.ReplayControlConfig, Config
):
  """Gradient Dyna's settings for control."""

  search_control: str = settings.by_torso(
    settings.choice('cyclic', 'recent', 'all', 'uniform', 'prioritized'),
    mlp='recent',
    conv='recent',
  )
  search_states: int = settings.by_torso(
    settings.count(5_000), mlp=1_000, conv=1_000
  )
