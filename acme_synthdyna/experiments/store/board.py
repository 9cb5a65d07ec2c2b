"""A folder's TensorBoard event files, which are written without TensorFlow."""

from collections.abc import Iterable, Mapping
import pathlib
import re
import shutil
import time
from typing import Any

from acme_synthdyna.experiments import runs as runs_lib

Header = Mapping[str, Any]

_LONGEST_NAME = 50


def _folder(directory: pathlib.Path, header: Header) -> pathlib.Path:
  """A run's own. TensorBoard shows its path as the run's name."""
  env, agent = map(_safe, (header['env'], header['agent']))
  point, seed = runs_lib.digest(header['settings'])[:6], header['seed']
  name = f'{header["phase"]} {point} seed {seed}'
  return directory / 'tensorboard' / env / agent / name


def _safe(name: str) -> str:
  safe = re.sub(r'[^\w =,+()\[\].-]|^\.', '_', name)[:_LONGEST_NAME]
  return safe if safe == name else f'{safe} {runs_lib.digest(name)[:4]}'


def has(directory: pathlib.Path, header: Header) -> bool:
  """Whether a run has been written."""
  return _folder(directory, header).exists()


def clear(directory: pathlib.Path, header: Header) -> None:
  """Deletes what has been written of a run."""
  shutil.rmtree(_folder(directory, header), ignore_errors=True)


class Writer:
  """Writes one run's curves, in place of any that it had."""

  def __init__(self, directory: pathlib.Path, header: Header):
    from tensorboard.summary.writer import event_file_writer  # It is slow.

    clear(directory, header)
    folder = str(_folder(directory, header))
    self._writer = event_file_writer.EventFileWriter(folder, 10_000)

  def add(self, points: Iterable[tuple[str, int, float]]) -> None:
    """Writes points, each of them a name, a step and a value."""
    from tensorboard.compat.proto import event_pb2

    for name, step, value in points:
      event = event_pb2.Event(wall_time=time.time(), step=step)
      event.summary.value.add(tag=name, simple_value=value)
      self._writer.add_event(event)
    self._writer.flush()

  def close(self) -> None:
    """Closes the file."""
    self._writer.close()
