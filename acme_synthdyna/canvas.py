"""Blank figures, sized for a paper and safe for colour-blind readers."""

from collections.abc import Sequence
import pathlib
from typing import Any

import matplotlib
from matplotlib import figure as figure_lib
import numpy as np

from acme_synthdyna import storage

# Okabe and Ito's palette, less its yellow. Dashes tell lines apart as well.
COLOURS = (
  '#0072B2',
  '#D55E00',
  '#009E73',
  '#CC79A7',
  '#E69F00',
  '#56B4E9',
  '#000000',
)
_DASHES = '-', (0, (4, 1)), (0, (1, 1)), (0, (5, 1, 1, 1))
RANGE = 'range'  # Marks a band that shows the range of a few runs.

# Wraps whatever draws or saves a figure.
styled = matplotlib.rc_context(
  {
    'font.size': 9,
    'axes.titlesize': 10,
    'axes.spines.top': False,
    'axes.spines.right': False,
    'legend.frameon': False,
    'lines.linewidth': 1.4,
    'pdf.fonttype': 42,
    'text.usetex': False,
  }
)


def literal(text: object) -> str:
  """`text`, so that Matplotlib does not read it as mathematics."""
  return str(text).replace('$', r'\$')


def panels(
  rows: int,
  columns: int,
  size: tuple[float, float] = (4.0, 2.9),
  **keywords: Any,
) -> tuple[figure_lib.Figure, np.ndarray]:
  """A figure, and its [rows, columns] axes, each of `size` inches."""
  figure = figure_lib.Figure(
    (columns * size[0], rows * size[1]), layout='constrained'
  )
  return figure, figure.subplots(rows, columns, squeeze=False, **keywords)


def line_styles(agents: Sequence[str]) -> dict[str, dict[str, Any]]:
  """A colour and a dash pattern for each agent."""
  return {
    agent: {
      'color': COLOURS[i % len(COLOURS)],
      'linestyle': _DASHES[i % len(_DASHES)],
    }
    for i, agent in enumerate(dict.fromkeys(agents))
  }


def legend(figure: figure_lib.Figure, columns: int = 4) -> None:
  """One legend, below the figure, for the lines of all its panels."""
  lines = {
    label: handle
    for axis in figure.axes
    for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
  }
  has_range = figure.findobj(lambda artist: artist.get_gid() == RANGE)
  figure.legend(
    lines.values(),
    lines,
    loc='outside lower center',
    ncols=columns,
    title='Bands from under five runs show their range.' if has_range else '',
    title_fontsize=7,
  )


@styled
def save(figure: figure_lib.Figure, stem: pathlib.Path) -> None:
  """Writes a figure as PNG and PDF."""
  for kind in 'png', 'pdf':
    with storage.atomic(f'{stem}.{kind}') as file:
      figure.savefig(file, format=kind, dpi=160)
