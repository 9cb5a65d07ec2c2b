"""Runs a feature function on the host, and checks what it returns."""

import math
from typing import Any

import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.features import defaults
from acme_synthdyna.features import observations


class Checked:
  """Runs a feature function, and returns a checked float32 copy of its result.

  Attributes:
    example: the observation from which the size was found.
    example_features: its features.
    size: the number of features.
  """

  def __init__(
    self,
    spec: types.Tree,
    features: observations.Features | None = None,
    example: Any = None,
  ):
    self._features = defaults.from_spec(spec) if features is None else features
    if example is None:
      example = observations.example(spec, real=features is not None)
    try:
      with np.errstate(all='ignore'):  # A made-up example may divide by zero.
        vector = np.array(self._features(example), np.float32).ravel()
    except errors.Error:
      raise
    except Exception as error:
      raise errors.InputError(
        f'`features` failed on the observation {example!r}, with {error!r}. If '
        'the environment never shows that one, pass one that it does as '
        '`example_observation`.'
      ) from error
    self.example, self.example_features = example, vector
    self.size = len(vector)
    observations.check_size(self.size)

  def __call__(self, observation: Any) -> np.ndarray:
    vector = np.array(self._features(observation), np.float32).ravel()
    if len(vector) != self.size:
      raise errors.InputError(
        f'The number of features changed from {self.size} to {len(vector)}.'
      )
    if not math.isfinite(vector.dot(vector)):
      raise errors.InputError(
        'The observation or its features hold NaN, infinity or a number too '
        f'large for float32: {observation!r}.'
      )
    return vector
