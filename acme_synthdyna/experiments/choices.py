"""Reads the features and policies that a Setup names in text."""

import re
from typing import Any

from dm_env import specs
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import features
from acme_synthdyna import plugins
from acme_synthdyna import policies
from acme_synthdyna import types

_NUMBER = r'[-+]?(?:\d+\.?\d*|\.\d+)'
_BUILT_IN = re.compile(
  rf'tiles(:\d+x\d+)?|frames(:\d+)?|traces(:{_NUMBER})?'
  rf'|last_reward(:{_NUMBER}(, ?{_NUMBER})*)?'
)
_EXAMPLES = 'tiles', 'tiles:4x8', 'frames:4', 'traces:0.9', 'last_reward:1,-1'


def is_users(text: str) -> bool:
  """Whether `text` names the user's own function."""
  return ':' in text and not _BUILT_IN.fullmatch(text)


def parse_features(text: str, spec: Any) -> features.Chosen:
  """The features that `text` names, for observations that follow `spec`."""
  if not _BUILT_IN.fullmatch(text):
    return plugins.resolve('features', text, dict.fromkeys(_EXAMPLES, ''))
  name, _, given = text.partition(':')
  numbers = list(map(float, re.findall(_NUMBER, given)))
  if name == 'frames':
    return features.FrameStack(*map(int, numbers))
  if name == 'traces':
    return features.Traces(*numbers)
  if name == 'last_reward':
    return features.LastReward(*[tuple(numbers)] * bool(numbers))
  if not isinstance(spec, specs.BoundedArray):
    raise errors.InputError(f'Tile coding needs a bounded array, not {spec}.')
  low, high = (
    np.broadcast_to(bound, spec.shape) for bound in (spec.minimum, spec.maximum)
  )
  return features.tile_coding(low, high, *map(int, numbers))


def parse_policy(text: str, spec: Any) -> policies.Policy:
  """The policy that `text` names, for actions that follow `spec`."""
  count = len(types.whole_numbers(spec))
  if text == 'uniform':
    return lambda _: [1 / count] * count
  try:
    probabilities = [float(part) for part in text.split(',')]
  except ValueError:
    return plugins.resolve('policy', text, {'uniform': '', 'P0,P1,...': ''})
  return lambda _: probabilities
