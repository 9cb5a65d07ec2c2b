"""Tables for the terminal, Markdown and LaTeX, with labels as typed."""

import math
import pathlib
import re
from typing import Any

import pandas as pd
from pylatexenc import latexencode
import tabulate

from acme_synthdyna import storage

FORMATS = {
  'terminal': 'simple',
  'markdown': 'github',
  'latex': 'latex_raw',
}
_MOST_DIGITS = 6


def render(frame: pd.DataFrame, style: str = 'terminal') -> str:
  """`frame` as text, with each `x_interval` column joined to its `x`."""
  columns = [name for name in frame if not name.endswith('_interval')]
  rows = [
    [_cell(row, name) for name in columns] for row in frame.to_dict('records')
  ]
  if style == 'markdown':
    rows = [
      [re.sub(r'[\\`*_|$<>\[\]~&]', r'\\\g<0>', c) for c in r] for r in rows
    ]
  if style == 'latex':
    columns, *rows = [list(map(_latex, row)) for row in [columns, *rows]]
  text = tabulate.tabulate(rows, columns, FORMATS[style], disable_numparse=True)
  # Its booktabs format has escapes of its own, which know only ASCII.
  for rule in (r'\toprule', r'\midrule', r'\bottomrule') * (style == 'latex'):
    text = text.replace(r'\hline', rule, 1)
  return text


def _latex(text: str) -> str:
  encoded = latexencode.unicode_to_latex(text, unknown_char_warning=False)
  encoded = encoded.replace(r'\ensuremath{\pm}', r'$\pm$')
  # After the line break above, these would be read as its arguments.
  return '{}' * text.startswith(('[', '*')) + encoded.replace(
    '|', r'\textbar{}'
  )


def _cell(row: dict[str, Any], name: str) -> str:
  value = row[name]
  if not isinstance(value, float):
    return str(value)
  if math.isnan(value):
    return 'diverged' if row.get('diverged') else '-'
  return rounded(value, row.get(f'{name}_interval', math.nan))


def rounded(value: float, spread: float) -> str:
  """`value ± spread`, both to the second significant digit of `spread`."""
  if not (0 < spread < math.inf and math.isfinite(value)):
    return f'{value:.4g}' + ('' if math.isnan(spread) else f' ± {spread:g}')
  size = _exponent(max(abs(value), spread))
  # An interval from rounding alone must not ask for a dozen digits.
  places = min(1 - _exponent(spread), _MOST_DIGITS - 1 - size)
  shift = 0 if -6 < size < 7 else size
  text = ' ± '.join(
    f'{round(x, places) / 10.0**shift + 0:.{max(places + shift, 0)}f}'
    for x in (value, spread)
  )
  return f'({text})e{shift}' if shift else text


def _exponent(number: float) -> int:
  return int(f'{number:.1e}'.partition('e')[2])


def save(frame: pd.DataFrame, stem: pathlib.Path) -> None:
  """Writes a table as Markdown, LaTeX and CSV."""
  storage.write_text(stem.with_suffix('.md'), render(frame, 'markdown') + '\n')
  storage.write_text(stem.with_suffix('.tex'), render(frame, 'latex') + '\n')
  storage.write_text(stem.with_suffix('.csv'), frame.to_csv(index=False))
