import dataclasses
import errno
import os
import shutil

import numpy as np
import pandas as pd
import pytest

from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna.experiments import tuned
from acme_synthdyna.experiments.store import folders
from tests import support


def stamps(folder):
  return {path: path.stat().st_mtime_ns for path in folders.run_files(folder)}


@pytest.fixture
def folder(tmp_path, short_hallway):
  experiments.run('td', short_hallway, tmp_path / 'out', seeds=range(2))
  return tmp_path / 'out'


def test_the_summary_matches_curves_that_open_with_numpy_alone(tmp_path):
  experiments.run('td', experiments.Setup(episodes=700), tmp_path, seeds=[4])
  row = pd.read_csv(tmp_path / 'summary.csv').iloc[0]
  scores = np.load(folders.run_files(tmp_path)[0])['score']
  assert row[:5].tolist() == ['td', 'hallway', 4, 'ok', 'mse']
  assert row['final'] == pytest.approx(scores[100:].mean())
  assert row['overall'] == pytest.approx(scores.mean()) and len(scores) == 700


def test_only_missing_runs_are_added(folder, short_hallway):
  before = stamps(folder)
  experiments.run(['td', 'tdrc'], short_hallway, folder, seeds=range(3))
  assert before.items() <= stamps(folder).items()
  assert len(pd.read_csv(folder / 'summary.csv')) == 6


def test_other_settings_are_never_mixed_in(folder, short_hallway):
  before = stamps(folder), (folder / 'summary.csv').read_text()
  with pytest.raises(
    errors.StorageError, match=r'step_size is 0\.3 there and 0\.5 here'
  ):
    experiments.run(
      [experiments.Entry('td', {'step_size': 0.5})], short_hallway, folder
    )
  with pytest.raises(
    errors.StorageError, match='episodes is 400 there and 9 here'
  ):
    experiments.run(
      'tdrc', dataclasses.replace(short_hallway, episodes=9), folder
    )
  with pytest.raises(errors.StorageError, match='step_size'):
    experiments.sweep('td', short_hallway, folder)
  assert (stamps(folder), (folder / 'summary.csv').read_text()) == before


def test_another_programs_summary_is_left_alone(tmp_path):
  (tmp_path / 'summary.csv').write_text('mine')
  with pytest.raises(errors.StorageError, match="another program's"):
    experiments.run('td', 'hallway', tmp_path)
  assert (tmp_path / 'summary.csv').read_text() == 'mine'


def test_one_command_at_a_time(folder, short_hallway):
  with (
    folders.Store(folder),
    pytest.raises(errors.StorageError, match='Another command'),
  ):
    experiments.run('td', short_hallway, folder)


def test_a_damaged_run_is_named(folder):
  path = folders.run_files(folder)[0]
  path.write_bytes(path.read_bytes()[:100])
  with pytest.raises(errors.StorageError, match=f'{path.name} is truncated'):
    experiments.load_results(folder)


def test_a_newer_format_is_refused(folder, short_hallway):
  manifest = folder / folders.MANIFEST
  manifest.write_text(
    manifest.read_text().replace('"format_version": 2', '"format_version": 99')
  )
  with pytest.raises(errors.StorageError, match='format version 99'):
    experiments.run('td', short_hallway, folder)


def test_a_full_disk_is_named_and_loses_nothing(
  folder, short_hallway, monkeypatch
):
  def full(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

  before = stamps(folder)
  monkeypatch.setattr(np, 'savez', full)
  with pytest.raises(errors.StorageError, match='No space left'):
    experiments.run('td', short_hallway, folder, seeds=range(4))
  assert (
    stamps(folder) == before and len(list((folder / 'runs').iterdir())) == 2
  )


def test_an_environment_that_raises_is_named_and_other_runs_are_kept(tmp_path):
  setup = experiments.Setup('tests.support:faulty', episodes=3)
  experiments.run('td', setup, tmp_path, seeds=[0])
  with pytest.raises(
    errors.RunError, match='seed 1: OSError: the robot fell over'
  ):
    experiments.run('td', setup, tmp_path, seeds=[0, 1])
  assert pd.read_csv(tmp_path / 'summary.csv')['seed'].tolist() == [0]


def test_an_episode_that_never_ends_is_cut(tmp_path):
  runs = experiments.run(
    'td',
    experiments.Setup('tests.support:endless', episodes=3),
    tmp_path,
    seeds=[0],
  )
  assert runs['steps'].item() == 3_000


@pytest.mark.parametrize('name', ['results', 'agents/results'])
def test_format_1_opens_and_is_extended_only_by_replacing_it(name, tmp_path):
  sample = support.ROOT / 'tests' / 'data' / 'format_1' / name
  folder = shutil.copytree(sample, tmp_path / 'copy')
  expected = pd.read_csv(sample / 'summary.csv')
  loaded = experiments.load_results(folder)[list(expected)]
  pd.testing.assert_frame_equal(loaded, expected, check_dtype=False)
  reported = expected[expected['phase'] == 'report']
  curves = experiments.load_curves(folder).groupby('agent', sort=False)
  np.testing.assert_allclose(curves['score'].mean(), reported['overall'], 1e-5)

  before, setup = stamps(folder), experiments.Setup(expected['env'][0], 20)
  with pytest.raises(errors.StorageError, match=r'0\.1\.0.*--overwrite'):
    experiments.run('td', setup, folder, seeds=[5])
  assert stamps(folder) == before
  experiments.run('td', setup, folder, seeds=[5], overwrite=True)
  assert experiments.load_results(folder)['seed'].tolist() == [5]


def test_format_1_winners_still_open():
  folder = support.ROOT / 'tests' / 'data' / 'format_1' / 'results'
  assert tuned.read_winner(folder, 'hallway', 'td')['step_size'] == 0.3


def test_overwriting_an_agent_keeps_the_others(folder, short_hallway):
  experiments.run('tdrc', short_hallway, folder, seeds=[0])
  changed = experiments.Entry('td', {'step_size': 0.5})
  experiments.run([changed], short_hallway, folder, seeds=[7], overwrite=True)
  rows = pd.read_csv(folder / 'summary.csv')
  assert rows[['agent', 'seed']].to_numpy().tolist() == [['td', 7], ['tdrc', 0]]


def test_overwriting_loses_nothing_to_a_refused_command(folder, short_hallway):
  before = stamps(folder)
  with pytest.raises(errors.InputError, match='both to tune and to report'):
    experiments.sweep(
      'td', short_hallway, folder, seeds=[5], tuning_seeds=[5], overwrite=True
    )
  assert stamps(folder) == before
  assert len(pd.read_csv(folder / 'summary.csv')) == 2
