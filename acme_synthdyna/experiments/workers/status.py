"""Tells whoever is waiting what an experiment is doing, on standard error."""

import sys
import time

import tqdm

_LINE_SECONDS = 5


def say(text: str) -> None:
  """Prints a line now, above any bar."""
  tqdm.tqdm.write(text, sys.stderr)
  sys.stderr.flush()


class Progress:
  """A bar on a terminal; elsewhere whole lines, which a pipe passes on."""

  def __init__(self, title: str, total: int, shown: bool):
    is_terminal = shown and sys.stderr.isatty()
    self._title, self._total, self._done = title, total, 0.0
    self._score = ''
    self._in_lines = shown and not is_terminal
    self._bar = tqdm.tqdm(
      desc=title,
      total=total,
      bar_format='{l_bar}{bar}| {elapsed}<{remaining}{postfix}',
      miniters=0,  # The clock runs even while nothing finishes.
      smoothing=0,
      disable=not is_terminal,
    )
    self._started = time.monotonic()
    self._print_line()

  def show(self, done: float, score: str) -> None:
    """Takes the runs done, with shares of those under way, and a late score."""
    self._score = score
    self._bar.set_postfix_str(score, refresh=False)
    self._done = min(max(done, self._done), self._total)
    self._bar.update(self._done - self._bar.n)
    if time.monotonic() - self._printed_at > _LINE_SECONDS:
      self._print_line()

  def close(self) -> None:
    self._bar.close()
    self._print_line()

  def _print_line(self) -> None:
    self._printed_at = time.monotonic()
    if self._in_lines:
      say(
        tqdm.tqdm.format_meter(
          self._done,
          self._total,
          self._printed_at - self._started,
          prefix=self._title,
          bar_format='{desc}: {percentage:.0f}% {elapsed}<{remaining}{postfix}',
          postfix=self._score,
        )
      )
