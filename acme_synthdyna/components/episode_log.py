"""Writes a row for every episode to an Acme logger, and keeps a counter."""

from collections.abc import Callable
from typing import Any

from acme.utils import counting
from acme.utils import loggers
import numpy as np

from acme_synthdyna.components import scoring
from acme_synthdyna.planning import loop


class EpisodeLog:
  """A learner's listener. True values meet the predictions only here."""

  def __init__(
    self,
    logger: loggers.Logger | None,
    counter: counting.Counter | None,
    *,
    true_value: Callable[[Any], float] | None = None,
    scores_returns: bool = False,
  ):
    # One for each step that the learner has yet to report, or to take.
    self._true_values: list[float] = []
    self._logger = logger or loggers.NoOpLogger()
    self._counter = counter or counting.Counter()
    self._true_value = true_value
    self._scores_returns = scores_returns
    self._held = [scoring.no_steps()]  # The episode in progress.
    # The losses of the step before that episode, and then of its own steps.
    self._losses = [np.zeros((1, 0))]
    # The names differ from the loop's, so that the two can share a counter.
    # One that has the prefix `learner` adds that word itself.
    self._prefix = getattr(counter, '_prefix', '')
    lead = '' if self._prefix.endswith('learner') else 'learner_'
    self._names = f'{lead}episodes', f'{lead}steps'

  def __call__(self, steps: loop.Steps) -> None:
    self._held.append(steps._replace(losses=()))
    named = dict(steps.losses)
    self._keep_losses(
      np.reshape([*named.values()], (len(named), len(steps.last))).T
    )
    if not (steps.last.any() or steps.first.any()):
      return
    steps = scoring.join(self._held)
    episodes = scoring.whole_episodes(steps)
    if episodes is None:
      return
    count = episodes.lengths.sum()
    self._held = [scoring.take(steps, slice(count, None))]
    columns = {
      'episode_length': episodes.lengths,
      'episode_return': episodes.total(episodes.steps.reward),
      'diverged': episodes.diverged.astype(int),
    }
    if self._true_value:
      errors = episodes.squared_errors(np.array(self._true_values[:count]))
      columns['value_error'] = episodes.total(errors) / episodes.lengths
      del self._true_values[:count]
    elif self._scores_returns:
      columns['return_error'] = (
        episodes.total(episodes.return_errors()) / episodes.lengths
      )
    table = np.vstack(self._losses)
    for name, losses in zip(named, table.T, strict=True):
      columns[name] = episodes.total(losses[1 : 1 + count]) / episodes.lengths
    self._losses = [table[count:]]
    for values in zip(*(x.tolist() for x in columns.values()), strict=True):
      row = dict(zip(columns, values, strict=True))
      self._logger.write(row | self._count(1, row['episode_length']))

  def _keep_losses(self, rows: np.ndarray) -> None:
    """Takes [steps, n] losses. Between trainings, the latest one stands."""
    if self._losses[-1].shape[1] != rows.shape[1]:
      self._losses = [np.zeros((sum(map(len, self._losses)), rows.shape[1]))]
    rows = np.vstack([self._losses[-1][-1:], rows])
    known = ~np.isnan(rows) * np.arange(len(rows))[:, None]
    filled = np.take_along_axis(rows, np.maximum.accumulate(known), 0)
    self._losses.append(filled[1:])

  def _count(self, *increments: int) -> dict[str, Any]:
    named = dict(zip(self._names, increments, strict=True))
    return self._counter.increment(**named)

  def _totals(self) -> np.ndarray:
    """The counter's episodes and steps."""
    counts = self._counter.get_counts()
    return np.array(
      [counts.get(f'{self._prefix}_{x}', counts.get(x, 0)) for x in self._names]
    )

  def note(self, observation: Any, _: np.ndarray) -> None:
    """Takes the true value of an observation that will be acted from."""
    if self._true_value:
      self._true_values.append(self._true_value(observation))

  def expect(self, count: int) -> None:
    """Keeps true values for just `count` steps past those already reported."""
    count += sum(len(steps.reward) for steps in self._held)
    del self._true_values[count:]
    self._true_values += [np.nan] * (count - len(self._true_values))

  def close(self) -> None:
    """Closes the logger."""
    self._logger.close()

  def save(self) -> dict[str, Any]:
    """The counts, and the episode in progress."""
    return {
      'totals': self._totals(),
      'steps': scoring.join(self._held),
      'true_values': np.array(self._true_values),
      'losses': np.vstack(self._losses),
    }

  def restore(self, state: dict[str, Any]) -> None:
    """Continues from what `save` returned."""
    # The counter may have been restored too, and must not count twice.
    self._count(*(state['totals'] - self._totals()).tolist())
    self._held, self._losses = [state['steps']], [state['losses']]
    self._true_values = state['true_values'].tolist()
