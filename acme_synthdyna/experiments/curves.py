"""Builds one run's curve as its steps arrive, until the run is long enough."""

from typing import Any

import numpy as np

from acme_synthdyna import environments
from acme_synthdyna.components import scoring
from acme_synthdyna.experiments import metrics
from acme_synthdyna.planning import loop


class Curve:
  """A length and a score for each episode. A score of NaN ends a diverged run.

  Attributes:
    episodes: how many are recorded.
    steps: the steps in those.
    diverged: whether the run ended by diverging.
  """

  def __init__(self, task: environments.Task, metric: metrics.Metric):
    self._task = task
    self._score = metric.score
    self._splitter = scoring.EpisodeSplitter(
      scoring.no_steps(metric.probe, metrics.Facts())
    )
    self._clear()

  def _clear(self) -> None:
    self._lengths, self._scores = (
      [np.zeros(0, np.int32)],
      [np.zeros(0, np.float32)],
    )
    self.episodes = self.steps = 0
    self.diverged = False

  @property
  def progress(self) -> float:
    """The share of the run that is done; 1 once it is over."""
    if self.diverged:
      return 1.0
    return progress(self._task, self.episodes, self.steps)

  def steps_left(self) -> int:
    """An estimate of the steps that the run still needs."""
    done = self.progress
    if not done:
      return self._task.steps or self._task.episodes
    return round(self.steps * (1 - done) / done)

  def add(self, steps: loop.Steps) -> None:
    """Takes the next steps, and ignores any past the run's end."""
    if self.progress < 1 and (episodes := self._splitter.add(steps)):
      self.extend(episodes.lengths, self._score(episodes))

  def extend(self, lengths: np.ndarray, scores: np.ndarray) -> None:
    """Takes the next episodes, already scored."""
    with np.errstate(over='ignore'):
      scores = np.asarray(scores, np.float32)
    counts = self.episodes + 1 + np.arange(len(lengths))
    ends = progress(self._task, counts, self.steps + np.cumsum(lengths)) == 1
    keep = 1 + min(
      np.flatnonzero(ends | np.isnan(scores))[:1], default=len(lengths)
    )
    self._lengths.append(np.asarray(lengths[:keep], np.int32))
    self._scores.append(scores[:keep])
    self.episodes += len(self._lengths[-1])
    self.steps += int(self._lengths[-1].sum())
    self.diverged = bool(np.isnan(scores[:keep]).any())

  def arrays(self) -> dict[str, np.ndarray]:
    """The curve so far, as `episode_length` and `score`."""
    return {
      'episode_length': np.concatenate(self._lengths),
      'score': np.concatenate(self._scores),
    }

  def save(self) -> dict[str, Any]:
    """The curve so far, and the episode in progress."""
    return {**self.arrays(), 'held': self._splitter.save()}

  def restore(self, state: dict[str, Any]) -> None:
    """Continues from what `save` returned."""
    self._clear()
    self.extend(state['episode_length'], state['score'])
    self._splitter.restore(state['held'])


def progress(task: environments.Task, episodes: Any, steps: Any) -> Any:
  """The share of a run that so many episodes and steps make, up to 1."""
  return np.minimum(
    steps / task.steps if task.steps else episodes / task.episodes, 1
  )
