import json

import pandas as pd
import pytest

from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna.experiments import overrides
from acme_synthdyna.experiments import sweeps
from acme_synthdyna.experiments import tuned
from acme_synthdyna.experiments.drivers import compiled

SEEDS = {'seeds': range(2), 'tuning_seeds': range(10, 13)}


def test_picks_on_tuning_seeds_and_reports_on_fresh_ones(
  tmp_path, short_hallway
):
  compiled._compile.cache_clear()
  grid = {'step_size': [0.0, 0.3, 1.0, 50.0]}
  winners, summary = experiments.sweep(
    'td', short_hallway, tmp_path, grid=grid, **SEEDS
  )
  assert (winners['td'].settings, winners['td'].edges) == (
    {'step_size': 0.3},
    [],
  )
  assert winners['td'].points['diverged'].tolist() == [0, 0, 0, 3]
  assert summary['seed'].tolist() == [0, 1]
  assert (tmp_path / 'sensitivity_hallway.pdf').exists()
  assert compiled._compile.cache_info().currsize == 1
  assert tuned.read_winner(tmp_path, 'hallway', 'td')['step_size'] == 0.3


def test_a_wider_grid_supersedes_a_winner_at_the_edge(tmp_path, short_hallway):
  def sweep(*values):
    return experiments.sweep(
      'td', short_hallway, tmp_path, grid={'step_size': values}, **SEEDS
    )

  assert sweep(0.001, 0.01).winners['td'].edges == ['step_size']
  sweep(0.001, 0.01, 0.3)
  rows = pd.read_csv(tmp_path / 'summary.csv')
  assert rows['phase'].value_counts().to_dict() == {
    'tune': 9,
    'report': 2,
    'superseded': 2,
  }
  assert {
    json.loads(s)['step_size']
    for s in rows[rows['phase'] == 'report']['settings']
  } == {0.3}


def test_a_further_sweep_chooses_among_all_stored_points(
  tmp_path, short_hallway
):
  def sweep(grid, seeds, **fixed):
    entry = experiments.Entry('td_lambda', fixed, grid=grid)
    return experiments.sweep(
      [entry], short_hallway, tmp_path, seeds=[0], tuning_seeds=seeds
    ).winners['td_lambda']

  sweep({'step_size': [0.0, 0.2]}, [10])
  winner = sweep({'step_size': [0.001, 50]}, [11])
  assert (winner.settings['step_size'], winner.edges) == (0.2, [])
  assert (experiments.load_results(tmp_path)['phase'] == 'tune').sum() == 8
  # A value that is asked for rules the other stored ones out.
  winner = sweep({'trace_decay': [0, 0.8]}, [11], step_size=0.001)
  assert winner.settings == {'step_size': 0.001, 'trace_decay': 0.8}


def test_a_higher_return_wins(tmp_path):
  setup = experiments.Setup('steerable_hallway', episodes=200)
  result = experiments.sweep(
    'q_learning', setup, tmp_path, grid={'epsilon': [1, 0.1]}, **SEEDS
  )
  assert result.winners['q_learning'].settings['epsilon'] == 0.1


def test_refuses_shared_seeds_and_endless_grids(tmp_path):
  with pytest.raises(errors.InputError, match='Seed 2 would be used both'):
    experiments.sweep(
      'td', 'hallway', tmp_path, seeds=range(3), tuning_seeds=[2]
    )
  with pytest.raises(
    errors.InputError, match=r'20,000,000 runs.*seeds or the grid'
  ):
    experiments.sweep('td', 'hallway', tmp_path, tuning_seeds=range(2_000_000))


def test_every_shipped_setting_is_a_point_of_its_built_in_grid():
  for env, agents in tuned._shipped('tuned.json').items():
    for agent, settings in agents.items():
      entry = sweeps._complete(experiments.Setup(env), experiments.Entry(agent))
      assert settings in [entry.settings | p for p in sweeps._points(entry)], (
        env,
        agent,
      )


@pytest.mark.slow
def test_the_shipped_step_size_can_be_derived_again(tmp_path):
  winner = experiments.sweep('td', 'hallway', tmp_path, seeds=[0]).winners['td']
  assert winner.settings == tuned.tuned_settings(
    experiments.Setup(), experiments.Entry('td')
  )


CLEAN = 'discount = 0.5\n[td]\nstep_size = [0.001, "None"]\n'


@pytest.mark.parametrize(
  'text',
  [
    CLEAN,
    '\ufeff' + CLEAN,
    CLEAN.replace('\n', '\r\n'),
    CLEAN.replace('\n', '\n\n'),
    CLEAN.replace('0.001', '1e-3'),
  ],
)
def test_a_config_file_as_people_save_it(text, tmp_path):
  (tmp_path / 'grid.toml').write_bytes(text.encode())
  assert overrides.read_config(tmp_path / 'grid.toml') == {
    'discount': 0.5,
    'td.step_size': [0.001, None],
  }


def test_flags_as_people_type_them():
  typed = ['a = 1e-3, .5,', 'b=[none,TRUE]', 'c=mlp', 'd=75_000']
  assert overrides.parse_flags(typed, lists=True) == {
    'a': [0.001, 0.5],
    'b': [None, True],
    'c': ['mlp'],
    'd': [75_000],
  }


def test_a_setting_goes_to_the_agents_that_have_it():
  entries = [experiments.Entry('td'), experiments.Entry('td_lambda')]
  plain, traced = overrides.assign(
    entries, {'td.step_size': 1, 'step_size': 2, 'trace_decay': [0, 1]}
  )
  assert (plain.settings, plain.grid) == ({'step_size': 1}, {})
  assert (traced.settings, traced.grid) == (
    {'step_size': 2},
    {'trace_decay': [0, 1]},
  )


def test_the_winner_is_reported_with_the_settings_that_won(tmp_path):
  setup = experiments.Setup('dyna_maze', 3)
  grid = {'memory_capacity': [None]}
  experiments.sweep(
    'replay_dyna_q', setup, tmp_path, grid=grid, seeds=[0], tuning_seeds=[1]
  )
  (settings,) = set(experiments.load_results(tmp_path)['settings'])
  assert '"cyclic"' in settings
