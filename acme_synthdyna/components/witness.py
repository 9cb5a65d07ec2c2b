"""Tells whether a checkpoint meets the functions that it was saved with.

Functions are never stored. What they gave for a few observations is, and so the
same function passes however it is written.
"""

import collections
from collections.abc import Callable, Collection, Mapping
import contextlib
import json
from typing import Any

import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import policies
from acme_synthdyna.features import checking

_MAX_SAMPLES, _MAX_CHARACTERS = 32, 2**18
_FREQUENCIES = np.sqrt([2, 3, 5, 7])


class Witness:
  """Keeps observations from all through a run, with their features."""

  def __init__(
    self,
    features: checking.Checked,
    named_policies: Mapping[str, Callable[[Any], policies.Distribution]],
    given: Collection[str],
    settings: Mapping[str, Mapping[str, Any]],
  ):
    """Builds the witness.

    Args:
      features: the agent's features, before any experience.
      named_policies: its policies, by their keywords.
      given: the keywords of the functions and parts that the user passed.
      settings: each part's own.
    """
    self._features = features
    self._policies = named_policies
    self._given = sorted(given)
    self._settings = {
      f'{part}.{name}': float(value) if isinstance(value, int) else value
      for part, own in settings.items()
      for name, value in own.items()
    }
    self._samples: dict[str, list[float]] = {}
    self._count = self._next = 0

  def note(self, observation: Any, features: np.ndarray) -> None:
    """Keeps an observation, ever more seldom."""
    self._count += 1
    if self._count < self._next or len(self._samples) >= _MAX_SAMPLES:
      return
    self._next = self._count + self._count // 8
    if sum(map(len, self._samples)) < _MAX_CHARACTERS:
      if not isinstance(self._features.encoder, checking.Stateless):
        features = self._features(observation)
      with contextlib.suppress(TypeError):  # It holds objects of the user's.
        self._samples[json.dumps(_encode(observation))] = _sketch(features)

  def save(self) -> str:
    """The evidence, as JSON."""
    outputs = {'features': list(self._samples.values())}
    for name in self._policies:
      outputs[name] = [self._output(name, text) for text in self._samples]
    return json.dumps(
      {
        'given': self._given,
        'seen': list(self._samples),
        'outputs': outputs,
        'settings': self._settings,
      }
    )

  def check(self, saved: str) -> None:
    """Refuses evidence that these functions would not have given."""
    evidence = json.loads(saved)
    if missing := [x for x in evidence['given'] if x not in self._given]:
      raise errors.StorageError(
        f'The checkpoint was saved with `{"` and `".join(missing)}`, which is '
        'never stored. Pass it again, or pass strict=False to do without.'
      )
    for name, before in evidence.get('settings', {}).items():
      if str(now := self._settings.get(name, before)) != str(before):
        raise errors.StorageError(
          f'The checkpoint was saved with {name}={before!r}, not {now!r}. If '
          'the change is meant, pass strict=False.'
        )
    for name, outputs in evidence['outputs'].items():
      for text, before in zip(evidence['seen'], outputs, strict=True):
        if before and not _agree(before, self._output(name, text)):
          raise errors.StorageError(
            f'The checkpoint was saved with other {name}, which gave another '
            'result for an observation that it had seen. Pass the same '
            f'`{name}` again. If the change is meant, or it keeps a hidden '
            'state, pass strict=False.'
          )

  def restore(self, saved: str) -> None:
    """Takes up evidence that `check` has accepted."""
    evidence = json.loads(saved)
    self._samples = dict(
      zip(evidence['seen'], evidence['outputs']['features'], strict=True)
    )

  def _output(self, name: str, text: str) -> list[float]:
    """A function's result in brief; empty if it cannot take the observation."""
    observation = _decode(json.loads(text))
    try:
      if name == 'features':
        return _sketch(self._features(observation))
      return self._policies[name](observation).probabilities
    except Exception:
      return []


def _sketch(features: np.ndarray) -> list[float]:
  """A few numbers that other features would not give; empty unless finite."""
  if not np.isfinite(features).all():
    return []
  active = np.flatnonzero(features)
  waves = np.sin(np.outer(1 + active, _FREQUENCIES))
  return (features[active] @ waves).tolist()


def _agree(first: list[float], second: list[float]) -> bool:
  # Other hardware may round otherwise.
  tolerance = 1e-3 * np.linalg.norm(first)
  return len(first) == len(second) and np.allclose(first, second, 0, tolerance)


def _encode(value: Any) -> list:
  """An observation as JSON data that keeps its containers and dtypes."""
  if isinstance(value, Mapping):
    return ['dict', [[_encode(k), _encode(v)] for k, v in value.items()]]
  if hasattr(value, '_asdict'):
    return ['namedtuple', _encode(value._asdict())]
  if isinstance(value, tuple | list):
    kind = 'tuple' if isinstance(value, tuple) else 'list'
    return [kind, list(map(_encode, value))]
  if hasattr(value, '__array__'):
    array, kind = np.asarray(value), 'scalar' if np.isscalar(value) else 'array'
    return [kind, [array.tolist(), array.dtype.str]]
  return ['plain', value]


def _decode(encoded: list) -> Any:
  match encoded:
    case ['dict', items]:
      return {_decode(key): _decode(value) for key, value in items}
    case ['namedtuple', fields]:
      named = _decode(fields)
      make: Any = collections.namedtuple
      return make('Observation', named)(**named)
    case ['tuple' | 'list' as kind, items]:
      return (tuple if kind == 'tuple' else list)(map(_decode, items))
    case ['scalar' | 'array' as kind, [values, dtype]]:
      return np.array(values, dtype)[() if kind == 'scalar' else ...]
  return encoded[1]
