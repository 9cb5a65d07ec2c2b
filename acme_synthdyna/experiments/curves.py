"""Builds one run's curve as its episodes arrive, until it is long enough."""

import numpy as np

from acme_synthdyna import environments


class Curve:
  """A length and a score for each episode. A score of NaN ends a diverged run.

  Attributes:
    episodes: how many are recorded.
    steps: the steps in those.
    diverged: whether the run ended by diverging.
  """

  def __init__(self, task: environments.Task):
    self._task = task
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

  def extend(self, lengths: np.ndarray, scores: np.ndarray) -> None:
    """Takes the next episodes, and ignores any past the run's end."""
    if self.progress == 1 or not len(lengths):
      return
    steps = lengths.cumsum()
    if self._task.steps:
      keep = 1 + int(steps.searchsorted(self._task.steps - self.steps))
    else:
      keep = self._task.episodes - self.episodes
    lost = np.isnan(scores[:keep])
    self.diverged = bool(lost.any())
    keep = 1 + int(lost.argmax()) if self.diverged else len(lost)
    self._lengths.append(lengths[:keep].astype(np.int32))
    # A score may pass float32's range without its run having diverged.
    self._scores.append(scores[:keep].clip(-3e38, 3e38).astype(np.float32))
    self.episodes += keep
    self.steps += int(steps[keep - 1])

  def arrays(self) -> dict[str, np.ndarray]:
    """The curve so far, as `episode_length` and `score`."""
    return {
      'episode_length': np.concatenate(self._lengths),
      'score': np.concatenate(self._scores),
    }

  def restore(self, arrays: dict[str, np.ndarray]) -> None:
    """Continues from what `arrays` returned."""
    self._clear()
    self.extend(arrays['episode_length'], arrays['score'])


def progress(task: environments.Task, episodes: int, steps: int) -> float:
  """The share of a run that so many episodes and steps make, up to 1."""
  return min(steps / task.steps if task.steps else episodes / task.episodes, 1)
