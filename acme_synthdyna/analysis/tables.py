"""Tables for the terminal, Markdown and LaTeX, with labels as typed."""

import math
import pathlib
import re
from typing import Any

import pandas as pd
import tabulate

from acme_synthdyna import storage

FORMATS = {
  'terminal': 'simple',
  'markdown': 'github',
  'latex': 'latex_booktabs',
}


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
  text = tabulate.tabulate(rows, columns, FORMATS[style], disable_numparse=True)
  if style == 'latex':
    return text.replace('±', r'$\pm$').replace('|', r'\textbar{}')
  return text


def _cell(row: dict[str, Any], name: str) -> str:
  value = row[name]
  if not isinstance(value, float):
    return str(value)
  if math.isnan(value):
    return 'diverged' if row.get('diverged') else '-'
  spread = row.get(f'{name}_interval', math.nan)
  return f'{value:.4g}' + ('' if math.isnan(spread) else f' ± {spread:.2g}')


def save(frame: pd.DataFrame, stem: pathlib.Path) -> None:
  """Writes a table as Markdown, LaTeX and CSV."""
  storage.write_text(stem.with_suffix('.md'), render(frame, 'markdown') + '\n')
  storage.write_text(stem.with_suffix('.tex'), render(frame, 'latex') + '\n')
  storage.write_text(stem.with_suffix('.csv'), frame.to_csv(index=False))
