"""What a run tells the command of itself, as it goes."""

import math
from typing import NamedTuple

import numpy as np

from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import curves

_POINTS = 300  # On a watched curve, over a whole run.

# A name, a step and a value.
Point = tuple[str, int, float]


class News(NamedTuple):
  """What is new in a run.

  Attributes:
    key: the run's.
    share: how much of it is done.
    score: the mean of its new episodes; NaN if there are none.
    points: the new ones on its curves, if it is watched.
    is_first: whether those start from the run's beginning.
  """

  key: str
  share: float
  score: float
  points: list[Point]
  is_first: bool = False


def thinned(
  name: str, steps: np.ndarray, values: np.ndarray, count: int = _POINTS
) -> list[Point]:
  """The means of up to `count` stretches of a curve, at their last steps."""
  steps, values = steps[~np.isnan(values)], values[~np.isnan(values)]
  if not len(values):
    return []
  stretches = np.array_split(np.arange(len(values)), min(count, len(values)))
  return [
    (name, int(steps[x[-1]]), float(values[x].mean(dtype=float)))
    for x in stretches
  ]


class Correspondent:
  """Follows one run's curve."""

  def __init__(self, run: runs_lib.Run, curve: curves.Curve):
    self._run, self._curve = run, curve
    self._episodes = self._evaluations = self._losses = 0
    self._share: float | None = None

  def news(self) -> News:
    """What has happened since the last call."""
    curve, share, points = self._curve, self._curve.progress, []
    scores, ends = curve.latest(curve.episodes - self._episodes)
    if self._run.watched:
      count = math.ceil(_POINTS * (share - (self._share or 0))) or 1
      points = thinned(self._run.metric, ends, scores, count)
      evaluations = curve.evaluations()[self._evaluations :]
      points += [('evaluation', int(x), mean) for x, _, mean in evaluations]
      self._evaluations += len(evaluations)
      if blocks := curve.losses[self._losses :]:
        rows = np.vstack(blocks)
        # The compiled runner takes a few steps past the end.
        steps, *columns = rows[(rows[:, 0] <= curve.steps) | (share < 1)].T
        for name, values in zip(curve.loss_names, columns, strict=True):
          points += thinned(name, steps, values, count)
    score = float(scores.mean(dtype=float)) if len(scores) else math.nan
    news = News(self._run.key, share, score, points, self._share is None)
    self._episodes, self._losses = curve.episodes, len(curve.losses)
    self._share = share
    return news
