"""The protocols behind `synthdyna reproduce`: whom to run, and what to draw."""

from collections.abc import Callable, Sequence
import dataclasses
import pathlib
from typing import Any, NamedTuple

import pandas as pd

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import figures
from acme_synthdyna.experiments import plots
from acme_synthdyna.experiments import results
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import tables

Comparison = comparisons.Comparison
Entry = runs_lib.Entry
Setup = runs_lib.Setup


class Protocol(NamedTuple):
  """Comparisons, and the figure that they make."""

  draw: Callable[[pd.DataFrame], figures.Drawn]
  comparisons: Sequence[Comparison]


_PAPER = 'td', 'all_experience_dyna', 'stable_experience_dyna', 'synthdyna'
_TRACKERS = (
  *_PAPER,
  'td_lambda',
  'tdrc',
  'forgetful_lstd',
  'replay_dyna',
  'recent_experience_dyna',
  'linear_dyna',
  'gradient_dyna',
  'contextual_synthdyna',
  'bayes_filter',
)
_ABLATIONS = (
  'contextual_untrained',
  'contextual_no_context',
  'contextual_one_step',
)
_MODEL_CLASSES = (
  Entry('td', label='TD on real data'),
  Entry('gradient_dyna', {'weight_model': False}, 'linear model'),
  Entry('gradient_dyna_mlp', {'weight_model': False}, 'MLP model'),
  Entry('gradient_dyna', label='linear model, weighted by the ratios'),
)
_BAIRD = (
  'linear_dyna',
  'linear_dyna_mlp',
  'gradient_dyna',
  'gradient_dyna_mlp',
  'td',
  'tdrc',
)
_OFF_POLICY = 'gradient_dyna', 'gradient_dyna_mlp', 'tdrc'
_CONTROL = (
  'q_learning',
  'replay_dyna_q',
  'gradient_dyna_control',
  'synthdyna_q',
  'acme_dqn',
)

FIGURES = {
  'hallway': Protocol(figures.hallway, [Comparison(_PAPER, Setup('hallway'))]),
  'baird': Protocol(figures.baird, [Comparison(_BAIRD, Setup('baird'))]),
  'model_class': Protocol(
    figures.model_class,
    [Comparison(_MODEL_CLASSES, Setup('two_states', metric='start_value'))],
  ),
  'off_policy': Protocol(
    figures.off_policy,
    [
      Comparison(_OFF_POLICY, Setup(env), range(3))
      for env in ('four_rooms', 'mountain_car')
    ],
  ),
  'tracking': Protocol(
    figures.tracking,
    [
      Comparison(_TRACKERS + _ABLATIONS, Setup('hallway')),
      Comparison(_TRACKERS, Setup('three_regime_hallway')),
      Comparison(_TRACKERS, Setup('large_hallway'), range(10)),
      Comparison(_TRACKERS, Setup('dense_hallway'), range(10)),
    ],
  ),
  # Every agent runs in Acme's loop, so that wall times compare.
  'control': Protocol(
    figures.control,
    [
      Comparison(_CONTROL, Setup(env, episodes, runner='acme'), range(10))
      for env, episodes in (
        ('steerable_hallway', 2_400),
        ('bsuite:catch/0', 600),
      )
    ],
  ),
}


@plots.styled
def reproduce(
  name: str,
  output_dir: storage.Path,
  *,
  seeds: int | None = None,
  episodes: int | None = None,
  **options: Any,
) -> list[pd.DataFrame]:
  """Runs a protocol, and writes its figure and tables beside its results.

  Args:
    name: a key of `FIGURES`, and the name of the figure's files.
    output_dir: where all of it goes.
    seeds: another number of seeds than the protocol's.
    episodes: another length than the protocol's.
    **options: `overwrite`, `scheduler` and `progress`, as for `run`.

  Returns:
    The tables.
  """
  if name not in FIGURES:
    raise errors.unknown('figure', name, FIGURES)
  protocol, output_dir = FIGURES[name], pathlib.Path(output_dir).expanduser()
  length: dict[str, Any] = {} if episodes is None else {'episodes': episodes}
  wanted = [
    Comparison(
      agents,
      dataclasses.replace(setup, **length),
      usual if seeds is None else range(seeds),
    )
    for agents, setup, usual in protocol.comparisons
  ]
  summary = comparisons.run_all(wanted, output_dir, **options)
  figure, made = protocol.draw(results.with_traces(summary))
  plots.save(figure, output_dir / name)
  for table_name, table in made.items():
    tables.save(table, output_dir / table_name)
  return list(made.values())
