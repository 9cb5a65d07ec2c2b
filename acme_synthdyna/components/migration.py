"""Brings an agent's checkpoint from an older format up to today's."""

from typing import Any

import acme
from dm_env import specs
import numpy as np
import tree

from acme_synthdyna import storage
from acme_synthdyna import types
from acme_synthdyna.features import observations


def upgrade(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
  """Changes what `storage.read` returned, in place."""
  if header['format_version'] == 1:
    header['flat_categories'] = True
    arrays['agent/witness'] = np.array('')
    pending = arrays['agent/next_true_value'], arrays['agent/log/true_values']
    if not np.isnan(pending[0]):
      arrays['agent/log/true_values'] = np.append(pending[1], pending[0])
    for name in 'endings', 'visits':
      if (old := f'agent/learner/scale/{name}') in arrays:
        arrays[f'agent/learner/step_rule/{name}'] = arrays[old]


def completed(
  header: dict[str, Any], arrays: dict[str, np.ndarray], new: types.Tree
) -> dict[str, np.ndarray]:
  """`arrays`, with a new agent's state for what their format did not have."""
  if header['format_version'] > 1:
    return arrays
  rule = {
    'agent': {'learner': {'step_rule': new['agent']['learner'].step_rule}}
  }
  return storage.named(rule) | arrays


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
