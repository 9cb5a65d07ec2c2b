"""Decides whether an agent has a network, and builds its algorithm if so."""

from collections.abc import Callable, Collection
import dataclasses
from typing import Any

import tree

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.features import defaults
from acme_synthdyna.features import inputs as inputs_lib
from acme_synthdyna.networks import config as config_lib
from acme_synthdyna.networks import heads
from acme_synthdyna.networks import torsos
from acme_synthdyna.networks import values
from acme_synthdyna.planning import algorithm as algorithm_lib
from acme_synthdyna.planning import settings

# Whoever passes one of these has written it for linear values.
LINEAR_KEYWORDS = (
  'features',
  'initial_weights',
  'value_function',
  'value_update',
  'step_rule',
  'search_control',
)


def has_network(
  config: settings.Config, spec: types.Tree, given: Collection[str]
) -> bool:
  """Whether an agent has one, given its observation spec and its keywords."""
  if not isinstance(config, config_lib.Config):
    if 'network' in given:
      raise errors.InputError('This agent takes no network.')
    return False
  if 'network' in given and config.torso != 'auto':
    raise errors.InputError(
      f'Give a network or torso={config.torso!r}, not both.'
    )
  if 'network' in given or config.torso != 'auto':
    return config.torso != 'none'
  return (
    config.acting.is_control
    and set(given).isdisjoint(LINEAR_KEYWORDS)
    and not all(map(defaults.is_one_hot, tree.flatten(spec)))
  )


def linear_config(
  config: settings.ConfigT, table_size: int = 0
) -> settings.ConfigT:
  """`config`, fitted to linear values."""
  fitted: Any = config.fitted(settings.Fit('none', 1, table_size))
  if isinstance(fitted, config_lib.Config):
    fitted = dataclasses.replace(fitted, torso='none')
  return fitted


def build(
  linear: type[algorithm_lib.Algorithm],
  config: Any,
  problem: types.Problem,
  inputs: inputs_lib.Inputs,
  network: Callable | None = None,
  **parts: Any,
) -> algorithm_lib.Algorithm:
  """The algorithm that stands in for a linear one, with its config fitted."""
  if not (network is None or callable(network)):
    raise errors.InputError(
      f'`network` must be an untransformed Haiku function, not {network!r}.'
    )
  kind = torsos.suited_to(inputs) if config.torso == 'auto' else config.torso
  config = config.fitted(settings.Fit(kind, inputs.num_bytes))
  if network is None:
    config = dataclasses.replace(config, torso=kind)
  torso = torsos.Torso(inputs, network or kind, config.standardize)
  shared: dict[str, Any] = {
    name: parts.pop(name) for name in ('acting', 'revision') if name in parts
  }
  shared['value_function'] = values.Network(torso)

  # A subclass does not inherit this, which would ignore all that it changed.
  whole = vars(linear).get('with_network')
  if unfit := [
    name
    for name in parts
    if name == 'value_function' or (whole and name in LINEAR_KEYWORDS)
  ]:
    raise errors.InputError(f'With a network, this agent takes no {unfit[0]}.')
  if whole:
    return whole(config, problem, **shared, **parts)
  return heads.OverTorso(
    config, problem, linear, tuple(parts.items()), **shared
  )
