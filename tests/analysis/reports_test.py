import sys

import numpy as np
import pandas as pd
import pytest

from acme_synthdyna import canvas
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna import intervals
from acme_synthdyna import papers
from acme_synthdyna.analysis import inspection
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import reports
from acme_synthdyna.analysis import statistics
from acme_synthdyna.analysis import tables
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.store import results


def test_statistics_by_hand():
  # Student's t at two degrees of freedom is 4.303.
  assert intervals.interval([1, 2, 3]) == pytest.approx(
    (2, 4.303 / 3**0.5), rel=1e-3
  )
  first, second = pd.Series([2.0, 4, 6]), pd.Series([1.0, 2, 3])
  assert statistics.compare(first, second)['t'] == pytest.approx(2 * 3**0.5)
  assert statistics.compare(first, second, pair=False)['t'] == pytest.approx(
    2 / (5 / 3) ** 0.5
  )
  trace = results.Trace(
    np.arange(1, 5), np.array([1, 4, 5, 6]), np.array([1.0, 3, 5, 9])
  )
  assert statistics.binned(
    [trace], 'episodes', np.array([0, 2, 4])
  ).tolist() == [[2, 7]]
  assert statistics.binned([trace], 'steps', np.array([0, 4])).tolist() == [
    [2.5]
  ]


def test_folders_pool_like_runs_and_keep_unlike_ones_apart(
  tmp_path, short_hallway
):
  experiments.run('td', short_hallway, tmp_path / 'a', seeds=[0, 1])
  experiments.run('td', short_hallway, tmp_path / 'b', seeds=[1, 2])
  experiments.run(
    [experiments.Entry('td', {'step_size': 50})],
    short_hallway,
    tmp_path / 'c',
    seeds=[0],
  )
  scores, *_ = reports.report(
    reports.gather([tmp_path / x for x in 'abc']), tmp_path / 'report'
  )
  assert scores[['runs', 'diverged']].to_numpy().tolist() == [[3, 0], [1, 1]]
  assert tables.render(scores).count('diverged') == 3


def test_labels_come_out_as_typed(tmp_path, short_hallway):
  label = '_50% of $x$_'
  experiments.run(
    [experiments.Entry('td', label=label)],
    short_hallway,
    tmp_path,
    seeds=[0, 1],
  )
  runs = reports.gather([tmp_path])
  reports.report(runs, tmp_path)
  assert r'\_50\% of \$x\$\_' in (tmp_path / 'scores.tex').read_text()
  assert r'\_50% of \$x\$\_' in (tmp_path / 'scores.md').read_text()
  figure, ((axis,),) = canvas.panels(1, 1)
  plots.curves(axis, runs, canvas.line_styles([label]))
  canvas.legend(figure)
  (text,) = figure.legends[0].get_texts()
  assert text._preprocess_math(text.get_text()) == (f' {label}', False)


@pytest.mark.slow
def test_the_papers_ranking_holds(tmp_path):
  scores, test = papers.reproduce('hallway', tmp_path)
  assert scores.sort_values('final')['agent'].tolist() == [
    'synthdyna',
    'stable_experience_dyna',
    'td',
    'all_experience_dyna',
  ]
  assert test['p'].item() < 0.05


def test_model_class_matches_both_closed_forms(tmp_path):
  (table,) = papers.reproduce('model_class', tmp_path, seeds=8)
  assert table['closed_form'].round(3).tolist() == [1.2, 0.261, 1.2, 1.2]
  np.testing.assert_allclose(table['final'], table['closed_form'], rtol=0.05)


@pytest.mark.slow
def test_inspect_finds_replay_accurate_and_synthdyna_not(
  tmp_path, short_hallway
):
  experiments.run(
    ['td', 'stable_experience_dyna', 'synthdyna'],
    short_hallway,
    tmp_path,
    seeds=[0],
  )
  none, stable, synthetic = inspection.inspect(tmp_path, tmp_path).tables[-1][
    'model_error'
  ]
  assert np.isnan(none) and stable == 0 and synthetic > 0.5
  assert {p.stem for p in tmp_path.glob('*.png')} > {
    'values',
    'transitions',
    'usefulness',
  }


def test_inspect_imports_no_code_that_a_folder_brings(tmp_path, monkeypatch):
  (tmp_path / 'brought.py').write_text('from tests.support import endless\n')
  monkeypatch.syspath_prepend(tmp_path)
  setup = experiments.Setup('brought:endless', episodes=1)
  experiments.run('td', setup, tmp_path, seeds=[0])
  monkeypatch.setattr(comparisons, 'MADE', {})
  monkeypatch.delitem(sys.modules, 'brought')
  with pytest.raises(errors.InputError, match='not in a file of yours'):
    inspection.inspect(tmp_path, tmp_path)
  assert 'brought' not in sys.modules
