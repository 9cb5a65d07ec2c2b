"""Brings an agent's checkpoint from an older format up to today's."""

from typing import Any

import acme
from dm_env import specs
import numpy as np
import tree

from acme_synthdyna.features import observations


def upgrade(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
  """Changes what `storage.read` returned, in place."""
  if header['format_version'] == 1:
    header['flat_categories'] = True
    arrays['agent/witness'] = np.array('')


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
