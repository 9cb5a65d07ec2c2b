"""Builds one run's curve as its episodes arrive, until it is long enough."""

from collections.abc import Mapping
import time
from typing import Any

import numpy as np

from acme_synthdyna import environments

# An episode as long as the whole run, and as this, is taken to have no end.
_ENDLESS_STEPS = 10_000
_CHUNK_STEPS = 64  # Losses are kept as means over this many steps.


class Curve:
  """A length and a score for each episode. A score of NaN ends a diverged run.

  Attributes:
    joins: whether the stretches of an episode that was cut add up to one score,
      as a return's do. Otherwise each counts as an episode.
    episodes: how many are recorded.
    steps: the steps in those.
    diverged: whether the run ended by diverging.
    endless: whether stretches stand for episodes after all, as none ever ended.
    seconds: the wall time so far, less that of evaluations.
    loss_names: the losses that a watched run has.
    losses: blocks of rows, each with a step and then those losses.
  """

  def __init__(self, task: environments.Task, metric: str):
    self._task = task
    self.loss_names: list[str] = []
    self.losses: list[np.ndarray] = []
    self.joins = metric == 'return'
    self._clear()
    self.set_clock(0)

  def set_clock(self, seconds: float) -> None:
    """Counts on from so many seconds."""
    self._started = time.monotonic() - seconds

  @property
  def seconds(self) -> float:
    return time.monotonic() - self._started

  def add_evaluation(self, steps: float, mean: float, took: float) -> None:
    """Takes an evaluation that has just ended, and lasted `took` seconds."""
    self._started += took
    self._evaluations.append((steps, self.seconds, mean))

  def add_losses(
    self, first: int, count: int, means: Mapping[str, np.ndarray]
  ) -> None:
    """Takes the `chunk_means` of the `count` steps after the `first`."""
    ends = np.arange(_CHUNK_STEPS, count + _CHUNK_STEPS, _CHUNK_STEPS)
    ends = first + np.minimum(ends, count)
    self.loss_names = sorted(means)
    columns = [means[name][: len(ends)] for name in self.loss_names]
    self.losses.append(np.column_stack([ends, *columns]))

  def _clear(self) -> None:
    self.loss_names, self.losses = [], []
    self._lengths, self._scores = (
      [np.zeros(0, np.int32)],
      [np.zeros(0, np.float32)],
    )
    self._held: list[float] = []  # The scores of the episode under way.
    self._evaluations: list[Any] = []
    self.episodes = self.steps = 0
    self.diverged = self.endless = self._given_up = False

  @property
  def _held_steps(self) -> int:
    return len(self._held) * self._task.episode_limit

  @property
  def _held_share(self) -> float:
    return progress(self._task, len(self._held), self.steps + self._held_steps)

  @property
  def progress(self) -> float:
    """The share of the run that is done; 1 once it is over."""
    if self.diverged or self._given_up:
      return 1.0
    done = progress(self._task, self.episodes, self.steps)
    return max(done, 0.99 * self._held_share)

  def steps_left(self) -> int:
    """An estimate of the steps that the run still needs."""
    done = self.progress
    if not done:
      return self._task.steps or self._task.episodes
    left = round((self.steps + self._held_steps) * (1 - done) / done)
    return max(left, self._task.episode_limit) if self._held else left

  def extend(
    self, lengths: np.ndarray, scores: np.ndarray, cut: np.ndarray
  ) -> None:
    """Takes the next stretches, and ignores any past the run's end."""
    if not (self.joins and (self._held or cut.any())):
      return self._append(lengths, scores)
    for length, score, is_cut in zip(lengths, scores, cut, strict=True):
      if self.progress == 1:
        return
      if not is_cut or np.isnan(score):
        self._end_episode(length, score)
        continue
      self._held.append(float(score))
      if self._held_share == 1 and self._held_steps >= _ENDLESS_STEPS:
        self._give_up()

  def _end_episode(self, length: int = 0, score: float = 0) -> None:
    whole = (
      np.array([self._held_steps + length]),
      np.array([sum(self._held, score)]),
    )
    self._held = []
    self._append(*whole)

  def _give_up(self) -> None:
    if self.episodes:
      self._end_episode()
    else:
      scores, self._held, self.endless = np.array(self._held), [], True
      self._append(np.full(len(scores), self._task.episode_limit), scores)
    self._given_up = True

  def _append(self, lengths: np.ndarray, scores: np.ndarray) -> None:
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

  def latest(self, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The last `count` episodes' scores, and the step at which each ended."""
    blocks = held = 0
    while held < count:
      blocks, held = blocks + 1, held + len(self._scores[-blocks - 1])
    lengths, scores = (
      np.concatenate(x[-blocks - 1 :]) for x in (self._lengths, self._scores)
    )
    ends = self.steps - lengths.sum() + lengths.cumsum()
    return scores[len(scores) - count :], ends[len(ends) - count :]

  def evaluations(self) -> np.ndarray:
    """[n, 3] each one's step, seconds and mean return, up to the run's end."""
    rows = np.reshape(self._evaluations, (-1, 3))
    return rows[rows[:, 0] <= self.steps]

  def save(self) -> dict[str, np.ndarray]:
    """The curve, and the episode under way."""
    flags = np.array([self.endless, self._given_up])
    return self.arrays() | {
      'held': np.array(self._held),
      'flags': flags,
      'loss_names': np.array(self.loss_names, str),
      'losses': np.vstack(self.losses or [np.zeros(0)]),
      'evaluations': np.array(self._evaluations),
    }

  def restore(self, state: dict[str, np.ndarray]) -> None:
    """Continues from what `save` returned."""
    self._clear()
    self._append(state['episode_length'], state['score'])
    self._held = state['held'].tolist()
    self.loss_names = state['loss_names'].tolist()
    self.losses = [state['losses']] * bool(self.loss_names)
    self._evaluations = state['evaluations'].tolist()
    self.endless, self._given_up = state['flags'].tolist()


def progress(task: environments.Task, episodes: int, steps: int) -> float:
  """The share of a run that so many episodes and steps make, up to 1."""
  return min(steps / task.steps if task.steps else episodes / task.episodes, 1)


def chunk_means(losses: Any, count: Any, xp: Any) -> dict[str, Any]:
  """Each loss's mean over chunks of its first `count` steps, or else NaN.

  Args:
    losses: a `Steps`'.
    count: how many of its steps were taken.
    xp: `numpy`, or `jax.numpy`.

  Returns:
    The means.
  """

  def means(values: Any) -> Any:
    values = xp.pad(values, (0, -len(values) % _CHUNK_STEPS))
    known = (xp.arange(len(values)) < count) & ~xp.isnan(values)
    totals, counts = (
      x.reshape(-1, _CHUNK_STEPS).sum(1)
      for x in (xp.where(known, values, 0), known)
    )
    return totals / xp.where(counts > 0, counts, xp.nan)

  return {name: means(values) for name, values in dict(losses).items()}
