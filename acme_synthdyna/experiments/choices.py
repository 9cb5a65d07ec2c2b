"""Reads the features and policies that a Setup names in text."""

from collections.abc import Iterator
import math
import re
from typing import Any

from dm_env import specs
import numpy as np

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import features
from acme_synthdyna import plugins
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.runtime import seeding

_NUMBER = r'[-+]?(?:\d+\.?\d*|\.\d+)'
_BUILT_IN = re.compile(
  rf'tiles(:\d+x\d+(:\d+)?)?|(fourier|random|frames)(:\d+)?|traces(:{_NUMBER})?'
  rf'|last_reward(:{_NUMBER}(, ?{_NUMBER})*)?'
)
_EXAMPLES = (
  'tiles:4x8',
  'fourier:3',
  'random:256',
  'frames:4',
  'traces:0.9',
  'last_reward:1,-1',
)
_OVER_A_BOX: dict[str, Any] = {
  'tiles': features.tile_coding,
  'fourier': features.fourier,
  'random': features.random_fourier,
}
# Bounds that a spec lacks come from a walk that no run shares.
_WALK_STEPS, _WALK_SEED = 10_000, 2**32 - 2
_UNBOUNDED = 1e30


def is_users(text: str) -> bool:
  """Whether `text` names the user's own function."""
  return ':' in text and not _BUILT_IN.fullmatch(text)


def takes_bounds(text: str) -> bool:
  """Whether `text` names features over a box."""
  return not is_users(text) and text.partition(':')[0] in _OVER_A_BOX


def parse_features(
  text: str, task: environments.Task, bounds: str | None = None
) -> features.Chosen:
  """The features that `text` names, for a task's observations."""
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
  if not isinstance(spec := task.spec.observations, specs.Array):
    raise errors.InputError(f'The features {name} need one array, not {spec}.')
  box = _parse_bounds(bounds, spec) if bounds else _find_bounds(task, spec)
  return _OVER_A_BOX[name](*box, *map(int, numbers))


def _parse_bounds(text: str, spec: specs.Array) -> np.ndarray:
  size = math.prod(spec.shape)
  try:
    pairs = [list(map(float, x.split(':', 1))) for x in text.split(',')]
    if {len(pair) for pair in pairs} == {2}:
      return np.broadcast_to(pairs, (size, 2)).T
  except ValueError:
    pass
  raise errors.InputError(
    f'bounds must be one LOW:HIGH, or {size} with commas, not {text!r}.'
  )


def _find_bounds(task: environments.Task, spec: specs.Array) -> np.ndarray:
  stated = [getattr(spec, x, np.inf) for x in ('minimum', 'maximum')]
  box = np.array([np.broadcast_to(x, spec.shape).ravel() for x in stated], 'f8')
  is_known = np.abs(box) < _UNBOUNDED
  if is_known.all():
    return box
  return np.where(is_known, box, features.bounds_of(_random_walk(task)))


def _random_walk(task: environments.Task) -> Iterator[np.ndarray]:
  actions = types.whole_numbers(task.spec.actions)
  if not actions:
    raise errors.InputError('Give bounds: these actions are not discrete.')
  drawn = np.random.RandomState(0).choice(actions, _WALK_STEPS)
  with (
    seeding.seeded(_WALK_SEED),
    task.make_environment(_WALK_SEED) as environment,
  ):
    for action in drawn.astype(task.spec.actions.dtype):
      yield np.array(environment.step(action).observation)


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
