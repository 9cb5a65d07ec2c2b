"""SynthDyna's settings."""

import dataclasses

from acme_synthdyna import errors
from acme_synthdyna.networks import config as network_config
from acme_synthdyna.planning import settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(network_config.ReplayConfig, settings.StepConfig):
  """What every SynthDyna has. `step_size` is the paper's alpha.

  Attributes:
    planning_step_size: beta, the step of a planned update. At None it is
      automatic, and planning counts only as far as it beats learning without.
    inner_step_size: zeta, that step within the meta-loss. If None, it is
      `planning_step_size`, or automatic where that is None too.
    planning_steps: k, the synthetic transitions after each real one.
    bound_planning: whether a planned step is shortened where it could
      overshoot. The paper's is not.
    hidden_units: the generator's width.
    learning_rate: Adam's; at 0 the generator is never trained.
    halving_steps: the real steps after which that rate has fallen to a half, on
      its way down as 1 / t; it stays constant if 0.
    weight_decay: AdamW's.
    batch_size: the stored samples in a training step.
    train_period: the real steps between training steps.
    meta_loss: the paper's 'one_step', or our 'window'.
    window: the real steps in a stored sample.
    trace_decay: lambda, for the returns of the 'window' loss.
  """

  planning_step_size: float | None = settings.rate(None)
  inner_step_size: float | None = settings.rate(None)
  planning_steps: int = settings.count(5, low=0, high=100)
  bound_planning: bool = settings.flag(True)
  hidden_units: int = settings.count(32)
  learning_rate: float = settings.rate(3e-4)
  halving_steps: float = settings.rate(0.0)
  weight_decay: float = settings.rate(0.0)
  batch_size: int = settings.count(128, high=100_000)
  train_period: int = settings.count(10)
  meta_loss: str = settings.choice('one_step', 'window')
  window: int = settings.count(1, high=10_000)
  trace_decay: float = settings.fraction(0.9)

  def __post_init__(self) -> None:
    super().__post_init__()
    if self.memory_capacity and (self.window or 0) > self.memory_capacity:
      raise errors.InputError(
        f'memory_capacity must be at least the window, {self.window}, not '
        f'{self.memory_capacity}.'
      )


@dataclasses.dataclass(frozen=True, kw_only=True)
class SynthDynaConfig(Config):
  """The settings of the paper's SynthDyna.

  Attributes:
    noise_size: the Gaussian inputs of the generator.
  """

  noise_size: int = settings.count(8, high=10_000)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ContextualConfig(Config):
  """What the contextual agents add, and the defaults that they change.

  Attributes:
    context: whether the generator sees anything; False is an ablation.
    reward_gain: multiplies one of its inputs, the latest reward. A large gain
      lets it tell rewards that are close apart.
    value_gain: likewise for the values along its directions.
    update_gain: likewise for the latest TD error times the features.
    mismatch: the share of a batch that starts from another sample's weights,
      which rehearses recovery from a change more often than changes happen.
  """

  context: bool = settings.flag(True)
  reward_gain: float = settings.rate(25.0)
  value_gain: float = settings.rate(5.0)
  update_gain: float = settings.rate(1.0)
  mismatch: float = settings.fraction(0.15)

  learning_rate: float = settings.rate(3e-3)
  halving_steps: float = settings.rate(20_000.0)
  weight_decay: float = settings.rate(0.1)
  batch_size: int = settings.count(32, high=100_000)
  train_period: int = settings.count(50)
  meta_loss: str = settings.choice('window', 'one_step')
  window: int = settings.count(40, high=10_000)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ContextualSynthDynaConfig(ContextualConfig):
  """Contextual SynthDyna's settings."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class SynthDynaQConfig(network_config.ReplayControlConfig, ContextualConfig):
  """SynthDyna's settings for control.

  With a network, `step_size` is that of the weights on the learned features.

  Attributes:
    learned_features: how many a network gives for each action.
  """

  reward_gain: float = settings.rate(4.0)
  value_gain: float = settings.rate(1.5)
  update_gain: float = settings.rate(10.0)
  mismatch: float = settings.by_torso(settings.fraction(0.4), mlp=0.0, conv=0.0)
  learning_rate: float = settings.by_torso(
    settings.rate(3e-3), mlp=3e-4, conv=3e-4
  )
  halving_steps: float = settings.rate(5_000.0)
  trace_decay: float = settings.by_torso(
    settings.fraction(0.5), mlp=0.7, conv=0.7
  )
  batch_size: int = settings.by_torso(
    settings.count(16, high=100_000), mlp=8, conv=4
  )
  train_period: int = settings.by_torso(settings.count(40), mlp=3, conv=4)
  window: int = settings.by_torso(
    settings.count(40, high=10_000), mlp=29, conv=29
  )
  learned_features: int = settings.count(4, high=1_000)
