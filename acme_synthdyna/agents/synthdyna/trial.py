"""Ours: planning on trial, so that a young or stale generator does no harm."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.planning import mixture
from acme_synthdyna.planning import step_rules

# The planner rejoins the mix when it is behind, and the other never does.
_EAGERNESS = np.array([1, 0], np.float32)
# Predictions say little of the actions seldom taken, which planning may spoil.
# So in control the planner pays a toll at each step, and loses any tie.
_TOLL = np.array([0.997, 1], np.float32)


class Trial(NamedTuple):
  """A learner that plans, beside one that does not.

  Attributes:
    offsets: [2, n] their weights, less the mix of the two.
    plain_rule: the state of the second one's step rule.
    judge: their standing.
  """

  offsets: jax.Array
  plain_rule: types.Tree
  judge: mixture.Judge


def first(weights: jax.Array, rule: step_rules.StepRule) -> Trial:
  """The trial before any experience."""
  offsets = jnp.zeros((2, len(weights)), jnp.float32)
  return Trial(offsets, rule.init(weights), mixture.first(2))


def update(
  trial: Trial,
  mix: jax.Array,
  planned: jax.Array,
  rule: step_rules.StepRule,
  lesson: step_rules.Lesson,
  is_control: bool,
) -> tuple[jax.Array, Trial]:
  """Learns without planning too, and mixes the two by how each has done.

  Args:
    trial: the trial so far.
    mix: the weights before this transition.
    planned: the planner's weights after it.
    rule: the step rule of the learner that does not plan.
    lesson: that learner's.
    is_control: whether the agent acts on its values.

  Returns:
    The new weights, and the new trial.
  """
  before = mix[None] + trial.offsets
  plain_rule, plain = rule.update(trial.plain_rule, before[1], lesson)
  after = jnp.stack([planned, plain])
  errors = jax.vmap(lesson.td_error)(before, after)
  standing = trial.judge
  if is_control:
    standing = standing._replace(shares=standing.shares * _TOLL)
  judge, pulls = mixture.judge(
    standing, errors, lesson.real, lesson.discount, _EAGERNESS
  )
  move, offsets = mixture.blend(after - mix[None], judge.shares, pulls)
  return mix + move, Trial(offsets, plain_rule, judge)
