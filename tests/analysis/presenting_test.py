"""Labels, rounding, and scores across tasks."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from acme_synthdyna import experiments
from acme_synthdyna import intervals
from acme_synthdyna.analysis import statistics
from acme_synthdyna.analysis import tables
from acme_synthdyna.experiments import overrides
from examples import idea_to_paper


@pytest.mark.parametrize(
  ('value', 'spread', 'text'),
  [
    (23.85, 104.0, '20 ± 100'),
    (0.016512, 0.00114, '0.0165 ± 0.0011'),
    (-0.001, 0.996, '0.0 ± 1.0'),
    (123456.0, 2345.0, '123500 ± 2300'),
    (3.14e9, 2.2e8, '(3.14 ± 0.22)e9'),
    (0.25, 1e-17, '0.250000 ± 0.000000'),
    (-13.0, 0.0, '-13 ± 0'),
    (0.5, np.nan, '0.5'),
  ],
)
def test_numbers_are_rounded_to_their_interval(value, spread, text):
  assert tables.rounded(value, spread) == text


def test_a_band_from_few_runs_is_their_range():
  assert intervals.band(np.array([1.0, 2, 6])) == (3, 1, 6)
  assert intervals.band(np.arange(5.0))[2] == pytest.approx(3.963, abs=1e-3)


def test_labels_may_hold_equals_signs_and_brackets():
  entries = overrides.parse_agents(['TD (a=1, b=2)=td, [x]=m:P', 'tdrc'])
  assert [(x.label, x.agent) for x in entries] == [
    ('TD (a=1, b=2)', 'td'),
    ('[x]', 'm:P'),
    ('', 'tdrc'),
  ]
  values = overrides.parse_flags(['TD (a=1, b=2).step_size=0.5'], lists=False)
  assert overrides.assign(entries[::2], values)[0].settings == {
    'step_size': 0.5
  }


def test_the_interquartile_mean_across_tasks():
  finals = {
    ('one', 'return', 'a'): [0, 10, 20, 30],
    ('one', 'return', 'b'): [40, 40],
    ('two', 'mse', 'a'): [2, 1, 1, np.nan],
    ('two', 'mse', 'b'): [0, 2],
    ('two', 'mse', 'c'): [1, 1],
  }
  runs = pd.DataFrame(
    [(*key, x) for key, scores in finals.items() for x in scores],
    columns=['env', 'metric', 'agent', 'final'],
  )
  table = statistics.across_tasks(runs).set_index('agent')
  # a has 0, 0, 0, 1/4, 1/2, 1/2, 1/2 and 3/4, and b has 0, 1, 1 and 1.
  assert table['iqm'].to_dict() == {'a': 1.25 / 4, 'b': 1}
  # Drawn within each task, b's two best runs are always there.
  assert table.loc['b', ['low', 'high']].tolist() == [0.5, 1]


def test_runs_with_other_features_share_a_task(tmp_path):
  for features in None, 'last_reward':
    setup = experiments.Setup('hallway', 20, features=features)
    experiments.run('td', setup, tmp_path / str(features), seeds=[0])
  runs = experiments.load_results(*sorted(tmp_path.iterdir()))
  assert set(runs['env']) == {'hallway'}
  assert list(runs['agent']) == ['td, default features', 'td, last_reward']


def typeset(folder, table):
  page = r'\documentclass{article}\usepackage{booktabs}'
  page += rf'\begin{{document}}{table}\end{{document}}'
  (folder / 'page.tex').write_text(page)
  command = 'pdflatex', '-halt-on-error', '-interaction=batchmode', 'page.tex'
  return subprocess.run(command, cwd=folder).returncode == 0


@pytest.mark.skipif(not shutil.which('pdflatex'), reason='It needs pdflatex.')
def test_any_label_is_typeset(tmp_path):
  labels = ['ok', '[a]=b', '*', r'\input{x} 5% & $_^~#|<é>', 'TD(\u03bb)']
  frame = pd.DataFrame({'agent': labels, 'x': 1.0, 'x_interval': 0.1})
  assert typeset(tmp_path, tables.render(frame, 'latex'))


@pytest.mark.slow
def test_from_an_idea_to_a_paper(tmp_path):
  agent = idea_to_paper.main(tmp_path, seeds=2, shortened=4)
  assert agent.values(np.eye(100)).max() > 1.5
  runs = experiments.load_results(tmp_path).query('phase == "tune"')
  assert set(runs.groupby(['env', 'agent']).size()) == {4}
  ours = runs.query('agent == "Retracing (ours)" and env == "loca"')
  assert ours['overall'].nunique() == 4  # Its own setting makes a difference.
  assert len(list(tmp_path.glob('tensorboard/*/*/report*/events*'))) == 18
  assert (tmp_path / 'report' / 'across_tasks.pdf').exists()
  table = (tmp_path / 'report' / 'across_tasks.tex').read_text()
  assert not shutil.which('pdflatex') or typeset(tmp_path, table)
