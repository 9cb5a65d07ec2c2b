"""Brings an agent's checkpoint from an older format up to today's."""

from typing import Any

import acme
from dm_env import specs
import numpy as np
import tree

from acme_synthdyna import storage
from acme_synthdyna import types
from acme_synthdyna.features import observations
from acme_synthdyna.planning import algorithm as algorithm_lib
from acme_synthdyna.planning import scale
from acme_synthdyna.planning import settings as settings_lib
from acme_synthdyna.planning import settling


def upgrade(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
  """Changes what `storage.read` returned, in place."""
  if header['format_version'] == 1:
    header.update(flat_categories=True, sparse=False)
    arrays['agent/witness'] = np.array('')
    pending = arrays['agent/next_true_value'], arrays['agent/log/true_values']
    if not np.isnan(pending[0]):
      arrays['agent/log/true_values'] = np.append(pending[1], pending[0])
    held = len(arrays['agent/log/steps/reward'])
    arrays['agent/log/losses'] = np.zeros((1 + held, 0))
    arrays['agent/planned'] = np.array(0)
    _upgrade_scale(arrays)


def settings(header: dict[str, Any], config_type: type) -> dict[str, Any]:
  """A checkpoint's settings. Every agent in format 1 was linear."""
  is_old = header['format_version'] == 1
  if is_old and 'torso' in settings_lib.names(config_type):
    return header['settings'] | {'torso': 'none'}
  return header['settings']


def _upgrade_scale(arrays: dict[str, np.ndarray]) -> None:
  """Turns running maxima into sizes that give the networks the same units."""
  prefix = 'agent/learner/scale/'
  norm, reward, ratio, initial_weight = (
    arrays.pop(prefix + name)
    for name in ('feature', 'reward', 'ratio', 'initial_weight')
  )
  steps = np.float32(arrays['agent/learner/step'])
  ones = np.ones_like(arrays['agent/adder/features'])
  size: Any = scale.Size
  make: Any = scale.Scale
  sizes = make(
    size(norm * ones, steps * ones),
    ones,
    (norm or 1) * ones,
    *(size(np.float32(x), steps) for x in (norm > 0, reward, ratio)),
    reward,
    initial_weight,
  )
  arrays |= {prefix + name: x for name, x in storage.named(sizes).items()}


def nested(
  header: dict[str, Any],
  arrays: dict[str, np.ndarray],
  like: types.Tree,
  algorithm: algorithm_lib.Algorithm,
) -> types.Tree:
  """`storage.nest`, with new self-tuning steps if the format had none."""
  if header['format_version'] > 1:
    return storage.nest(like, arrays)
  state = storage.nest(like, storage.named(_only_self_tuning(like)) | arrays)
  learner = state['agent']['learner']
  if learner.weights.shape == like['agent']['learner'].weights.shape:
    state['agent']['learner'] = learner._replace(
      step_rule=algorithm.init_steps(learner),
      settling=settling.first(learner.weights) if algorithm.settles else (),
    )
  return state


def _only_self_tuning(state: types.Tree) -> types.Tree:
  learner = state['agent']['learner']
  parts = {name: getattr(learner, name) for name in ('step_rule', 'settling')}
  return {'agent': {'learner': parts}}


def with_flat_categories(
  spec: acme.specs.EnvironmentSpec,
) -> acme.specs.EnvironmentSpec:
  """The spec as format 1 saw it, where only a lone integer was a category."""

  def flat(leaf: Any) -> Any:
    if not isinstance(leaf, observations.Categories):
      return leaf
    return specs.BoundedArray(
      leaf.shape, leaf.dtype, leaf.minimum, leaf.maximum
    )

  return spec._replace(observations=tree.map_structure(flat, spec.observations))
