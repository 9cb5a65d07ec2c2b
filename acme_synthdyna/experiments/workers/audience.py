"""Passes the news of runs on to the progress bar, and to TensorBoard."""

from collections.abc import Iterable, Mapping
import math

from acme_synthdyna import storage
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import watching
from acme_synthdyna.experiments.store import board
from acme_synthdyna.experiments.store import folders
from acme_synthdyna.experiments.workers import status


class Audience:
  """Follows the runs that a command has yet to do."""

  def __init__(
    self,
    runs: Mapping[str, runs_lib.Run],
    store: folders.Store,
    bar: status.Progress,
  ):
    self._runs, self._store, self._bar = runs, store, bar
    self._shares: dict[str, float] = {}
    self._writers: dict[str, board.Writer] = {}
    self._done, self._score = 0.0, ''

  def hear(self, heard: Iterable[watching.News]) -> None:
    """Takes news, which may be none, and moves the bar."""
    for news in heard:
      run = self._runs[news.key]
      self._done += news.share - self._shares.get(news.key, 0)
      self._shares[news.key] = news.share
      if not math.isnan(news.score):
        self._score = f'{run.label}: {run.metric} {news.score:.3g}'
      if run.watched:
        self._write(run, news)
    self._bar.show(self._done, self._score)

  def _write(self, run: runs_lib.Run, news: watching.News) -> None:
    if news.is_first:
      self._close(news.key)
      self._writers[news.key] = board.Writer(
        self._store.directory, run.header()
      )
    if news.key in self._writers:
      self._writers[news.key].add(news.points)
    if news.share == 1:
      self._close(news.key)

  def _close(self, key: str) -> None:
    if writer := self._writers.pop(key, None):
      writer.close()

  def close(self) -> None:
    """Closes the bar, and the files of the runs that did not finish."""
    for key in list(self._writers):
      self._close(key)
    self._bar.close()


def write_stored(runs: Iterable[runs_lib.Run], store: folders.Store) -> None:
  """Gives TensorBoard the scores of runs that were done without it."""
  for run in runs:
    if run.key in store.headers and not board.has(
      store.directory, run.header()
    ):
      arrays = storage.read(store.path(run.key), 'run')[1]
      ends = arrays['episode_length'].cumsum(dtype=int)
      writer = board.Writer(store.directory, run.header())
      writer.add(watching.thinned(run.metric, ends, arrays['score']))
      if 'evaluation' in arrays:
        found = arrays['evaluation_steps'], arrays['evaluation']
        writer.add(watching.thinned('evaluation', *found))
      writer.close()
