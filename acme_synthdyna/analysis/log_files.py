"""Reads the numbers in a CSV log of Acme's, or a Stable-Baselines3 Monitor."""

import csv
import math
import pathlib
import re
import warnings

import pandas as pd

from acme_synthdyna import errors

_MONITOR = {'r': 'episode_return', 'l': 'episode_length', 't': 'monitor_time'}
_RUN_COLUMNS = 'seed', 'run', 'run_id', 'trial'
# 1,234 and 1.234 may each be about one, or about a thousand.
_GROUPED = re.compile(r'[-+]?[1-9]\d{0,2}([.,])\d{3}')


class LogWarning(UserWarning):
  """A log's scores rest on something other than a row for every episode."""


def note(file: pathlib.Path, text: str) -> None:
  """Tells the user how a log was read."""
  warnings.warn(f'{file} {text}', LogWarning, stacklevel=2)


def damaged(file: pathlib.Path, line: int, cause: object) -> errors.Error:
  """The error for a row that cannot be read."""
  return errors.StorageError(f'{file}, line {line}: {cause}.')


def read(file: pathlib.Path, column: str) -> pd.DataFrame | None:
  """A row for each logged episode, indexed by its line.

  Args:
    file: the log.
    column: the name of the score.

  Returns:
    None if no line names `column`. Otherwise `score`, `episode_length`, each
    counter's episodes and steps, and a Monitor's `monitor_time`, all NaN where
    blank; `run`, from any columns that name runs; `header`, the line of the
    row's header; and `open_cell`, the name of a cell that no newline follows.
  """
  try:
    lines = file.read_text(encoding='utf-8-sig').split('\n')
    headers = {
      number
      for number, line in enumerate(lines, 1)
      if column in _names(re.split('[,;\t]', line))
    }
    if not headers:
      return None
    start = min(headers) - 1  # Past any title, or a Monitor's comment.
    delimiter = csv.Sniffer().sniff(lines[start], ',;\t').delimiter
  except (OSError, UnicodeError, csv.Error) as error:
    raise errors.StorageError(
      f'Cannot read {file} as UTF-8 CSV: {error}'
    ) from error

  last = max(n for n, line in enumerate(lines, 1) if line.strip())
  rows, scores = {}, {}
  for number, line in enumerate(lines[start:], start + 1):
    is_open = number == len(lines)
    is_short = False
    try:
      cells = [x.strip() for x in next(csv.reader([line], delimiter=delimiter))]
      if not any(cells) or cells[0].startswith('#{'):
        continue
      if number in headers:
        names, header = _names(cells), number
        counts = _count_columns(names)
        continue
      is_short = len(cells) < len(names)
      if is_short or any(cells[len(names) :]):
        raise ValueError(f'{len(cells)} cells under {len(names)} names')
      texts = dict(zip(names, cells, strict=False))
      if not texts[column] and texts.get('episode_length') == '':
        continue  # A learner that shares the logger wrote this row.
      if is_open and not cells[-1] and names[-1] in counts:
        raise ValueError('no last count')
      rows[number] = _row(texts, column, counts) | {
        'header': header,
        'open_cell': names[-1] if is_open else '',
      }
      scores[number] = texts[column]
    except (ValueError, csv.Error) as error:
      if not (is_open or (is_short and number == last)):
        raise damaged(file, number, error) from error
      note(file, f'is cut short at line {number}, which is left out.')
  _check_decimal_marks(file, scores, delimiter)
  return pd.DataFrame(list(rows.values()), index=list(rows))


def _names(cells: list[str]) -> list[str]:
  names = ['_'.join(x.strip(' "\ufeff').lower().split()) for x in cells]
  while names and not names[-1]:
    names.pop()
  is_monitor = set(_MONITOR) <= set(names)
  return [_MONITOR.get(x, x) for x in names] if is_monitor else names


def prefixes(names: list[str]) -> list[str]:
  """The prefix, such as 'actor_' or '', of each pair of episodes and steps."""
  found = [x.removesuffix('episodes') for x in names if x.endswith('episodes')]
  return [prefix for prefix in found if f'{prefix}steps' in names]


def _count_columns(names: list[str]) -> list[str]:
  pairs = [p + x for p in prefixes(names) for x in ('episodes', 'steps')]
  return [x for x in names if x in (*pairs, 'actor_steps')]


def _row(texts: dict[str, str], column: str, counts: list[str]) -> dict:
  row: dict = {'score': _number(column, texts[column])}
  # Our agents' returns stay finite after their weights have diverged.
  if texts.get('diverged', '').lower() in ('1', '1.0', 'true'):
    row['score'] = math.nan
  if 'monitor_time' in texts:
    row['monitor_time'] = _number('t', texts['monitor_time'])
  for name in 'episode_length', *counts:
    text = texts.get(name)
    row[name] = count = _number(name, text) if text else math.nan
    if text and (_GROUPED.fullmatch(text) or count < 0 or count % 1):
      raise ValueError(f'{name} is {text!r}, not a plain whole number')
  row['run'] = ', '.join(f'{x} {texts[x]}' for x in _RUN_COLUMNS if x in texts)
  return row


def _number(name: str, text: str) -> float:
  try:
    # A reward of shape (1,) is logged in brackets.
    return float(text.strip('[]').replace(',', '.'))
  except ValueError:
    raise ValueError(f'{name} is {text!r}, not a plain number') from None


def _check_decimal_marks(
  file: pathlib.Path, scores: dict[int, str], delimiter: str
) -> None:
  """Refuses a score whose mark may separate thousands."""
  grouped = {n: m for n, x in scores.items() if (m := _GROUPED.fullmatch(x))}
  plain = ''.join(text for n, text in scores.items() if n not in grouped)
  marks = set(plain) & set('.,') or set('.,' if delimiter == ';' else '.')
  for line, match in grouped.items():
    if match[1] not in marks:
      raise damaged(
        file,
        line,
        f'{match[0]!r} may have a thousands separator. Save the numbers with '
        'decimal points and no separators',
      )
