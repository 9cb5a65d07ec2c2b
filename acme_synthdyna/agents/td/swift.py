"""SwiftTD's step rule (Javed, Sharifnassab and Sutton, 2024), as a rival.

It is taken at lambda = 0, so that only the rule differs from our TD(0).
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from acme_synthdyna import components
from acme_synthdyna import types
from acme_synthdyna.agents.td import one_step
from acme_synthdyna.planning import settings
from acme_synthdyna.planning import step_rules
from acme_synthdyna.runtime import products

_SMALLEST_STEP, _DECAY = 1e-10, 0.999


@dataclasses.dataclass(frozen=True, kw_only=True)
class SwiftTDConfig(settings.StepConfig):
  """SwiftTD's settings.

  Attributes:
    first_step: each feature's step size at the start.
    largest_step: the bound on each, and on the share of an error closed.
    meta_step: the step by which they are tuned.
  """

  first_step: float = settings.rate(0.1)
  largest_step: float = settings.rate(0.35)
  meta_step: float = settings.rate(0.02)


class Swift:
  """A step size for each feature, whose logarithm follows a gradient."""

  def __init__(self, config: SwiftTDConfig, problem: types.Problem):
    self._config, self._size = config, problem.num_features

  def init(self, learner: types.Tree) -> tuple[jax.Array, jax.Array]:
    # The step sizes, and each weight's slope in the logarithm of its own.
    zeros = jnp.zeros(self._size, jnp.float32)
    return zeros + self._config.first_step, zeros

  def update(
    self, state: tuple, learner: types.Tree, lesson: step_rules.Lesson
  ) -> tuple:
    (sizes, slopes), config, real = state, self._config, lesson.real
    step, error = (
      self.step(state, None),
      real.ratio * lesson.td_error(learner, learner),
    )
    moves, squares = step(real) * real.features, jnp.square(real.features)
    is_bounded = products.dot(sizes, squares) > config.largest_step
    slopes = jnp.where(is_bounded, 0, slopes)
    sizes *= _DECAY ** (is_bounded * squares)
    sizes *= jnp.exp(config.meta_step / sizes * error * slopes * real.features)
    sizes = jnp.clip(sizes, _SMALLEST_STEP, config.largest_step)
    slopes += moves * (error - real.ratio * slopes * real.features)
    return (sizes, slopes), lesson.learn(learner, step)

  def step(self, state: tuple, scale: Any) -> step_rules.Step:
    def bounded(transition: types.Transition) -> jax.Array:
      share = products.dot(state[0], jnp.square(transition.features))
      return state[0] / jnp.maximum(1, share / self._config.largest_step)

    return bounded


@dataclasses.dataclass(frozen=True)
class _SwiftOneStep(one_step.OneStep):
  step_rule: Any = Swift


class SwiftTD(components.Agent):
  """TD(0) with SwiftTD's step rule."""

  algorithm_type = _SwiftOneStep
  config_type = SwiftTDConfig
