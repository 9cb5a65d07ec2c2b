import pathlib

import acme
from acme.utils import counting
from acme.utils import loggers
import numpy as np
import pandas as pd
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna.analysis import log_files
from acme_synthdyna.analysis import reports
from acme_synthdyna.analysis import statistics
from tests import support

pytestmark = pytest.mark.filterwarnings(
  'ignore::acme_synthdyna.analysis.log_files.LogWarning'
)

LOG = 'episode_return,episodes,steps\n0.001,1,5\n0.5,2,10\n'
HEADER = 'episode_length,episode_return,episodes,steps\n'
MONITOR = '#{"t_start": 1.5, "env_id": "CartPole-v1"}\nr,l,t\r\n'


@pytest.fixture(autouse=True)
def _own_folder(monkeypatch, tmp_path):
  monkeypatch.chdir(tmp_path)


def write(name, text):
  pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
  pathlib.Path(name).write_bytes(text.encode())
  return name


def read(text, **keywords):
  return reports.gather([write('log.csv', text)], **keywords)


def rows(episodes, score):
  return ''.join(f'10,{score},{n},{10 * n}\n' for n in episodes)


def scores(runs):
  return [trace.scores.tolist() for trace in runs['trace']]


def loop(folder, name, counter, **settings):
  """A loop that logs as `run_experiment`'s do, and its environment."""
  env = support.Loop(**settings)
  log = loggers.CSVLogger(folder, name, add_uid=False, flush_every=1)
  own = counting.Counter(counter, name, time_delta=-1)
  return acme.EnvironmentLoop(env, support.make('td', env), own, log), env


def test_a_log_from_acmes_own_logger_joins_the_comparison():
  setup = experiments.Setup('steerable_hallway', episodes=40)
  experiments.run('q_learning', setup, 'ours', seeds=[0, 1])
  env, seen = environments.SteerableHallway(), support.Rows()
  for _ in range(2):  # The second run appends to the first's file.
    log = loggers.CSVLogger('theirs', 'loop', add_uid=False)
    both = loggers.Dispatcher([log, seen])
    acme.EnvironmentLoop(env, support.make('td', env), logger=both).run(
      num_episodes=40
    )
    log.close()
  runs = reports.gather(['ours', 'random=theirs'], runs='separate')
  table, differences = reports.report(runs, 'report')
  assert table.iloc[1][['agent', 'env', 'runs']].tolist() == [
    'random',
    'steerable_hallway',
    2,
  ]
  assert table.iloc[1]['overall'] == pytest.approx(
    seen.column('episode_return').mean()
  )
  assert differences['test'].item() == 'two-sample'
  with pytest.raises(errors.InputError, match='already have an agent named'):
    reports.gather(['ours', 'q_learning=theirs'], runs='last')

  # The window is 1,200 of 4,800 training episodes: the last of 4 evaluations.
  text = 'episode_return,evaluator_episodes,evaluator_steps,'
  text += 'actor_episodes,actor_steps\n'
  for n in range(8):
    text += f'{n},{n + 1},{n + 1},{n // 2 * 1600},{n // 2 * 8000}\n'
  runs = reports.gather(['ours', write('evaluator.csv', text)])
  assert runs['final'].iloc[-1] == 6.5


@pytest.mark.parametrize(
  'text',
  [
    LOG,
    LOG.strip(),
    '\ufeff' + LOG,
    LOG.replace('\n', '\r\n'),
    LOG.replace('\n', '\n\n'),
    LOG.replace('\n', ',\n'),
    LOG.replace('0.001', '1e-3'),
    LOG.replace('0.5', '[0.5]'),
    LOG.replace(',', ', '),
    LOG.replace(',', '\t'),
    LOG.replace(',', ';'),
    LOG.replace(',', ';').replace('.', ','),
    LOG.replace(',', '\t').replace('.', ','),
    HEADER + '5,0.001,,\n5,0.5,2,10\n',
    HEADER + '5,0.001,1,5\n,,1,5\n5,0.5,2,10\n',
    LOG + ',,\n',
    LOG.title().replace('_', ' '),
    'My run, with notes\n\n' + LOG,
    MONITOR + '0.001,5,0.1\r\n0.5,5,0.2\r\n',
    '"#{""t_start"": 1.5";"""env_id"": null}";\nr;l;t\n0,001;5;0,1\n0,5;5;0,2',
  ],
)
def test_a_log_as_people_save_it(text, recwarn):
  trace = read(text)['trace'].item()
  assert np.array(trace).tolist() == [[1, 2], [5, 10], [0.001, 0.5]]
  assert log_files.LogWarning not in [note.category for note in recwarn]


@pytest.mark.parametrize(
  'text',
  [
    *(LOG + '-0.7,3,15'[:n] for n in range(1, 9)),
    LOG + '0.7,3\n',
    MONITOR + '0.001,5,10.1\n0.5,5,10.2\n7,5,1',
    HEADER + '5,0.001,1,5\n5,0.5,2,10\n140,7,3,15',
  ],
)
def test_a_cut_last_row_is_left_out(text):
  with pytest.warns(log_files.LogWarning, match='cut short'):
    assert scores(read(text)) == [[0.001, 0.5]]


def test_a_last_score_that_may_be_cut_is_kept_and_named():
  with pytest.warns(log_files.LogWarning, match='taken to be whole: 2.5'):
    runs = read('episodes,steps,episode_return\n1,5,1\n2,10,2.5')
  assert scores(runs) == [[1, 2.5]]


@pytest.mark.parametrize(
  ('text', 'message'),
  [
    ('a,b\n1,2\n', 'episode_return'),
    (HEADER, 'no whole row'),
    ('episode_return,time\n1,2\n', 'episodes and steps'),
    (LOG + '0.7,3\n1,4,20\n', 'line 4: 2 cells under 3'),
    (LOG + '0.7,30.6,3,15\n', 'line 4: 4 cells under 3'),
    (LOG + '\noops,3,15\n', "line 5: episode_return is 'oops'"),
    (LOG + ',3,15\n1,4,20\n', "line 4: episode_return is ''"),
    (LOG + '1,,\n1,4,20\n', 'line 4: .* blank'),
    (LOG + '1,3,1\n1,4,20\n', 'line 4: .* disagree'),
    (HEADER + rows([1, 2, 3], 0) + '10,0,2,40\n', 'line 5: .* disagree'),
    (LOG.replace(',', ';') + '1;3;1.000\n', "line 4: steps is '1.000'"),
    (LOG.replace(',', '\t') + '1,250\t3\t15\n', 'line 4: .* thousands'),
  ],
)
def test_a_damaged_log_is_named(text, message):
  with pytest.raises(errors.StorageError, match=rf'log\.csv.*{message}'):
    read(text)


@pytest.mark.parametrize('header', ['', HEADER])
def test_later_rows_win_after_each_resume(header):
  parts = rows([1, 2, 3, 4], 1), rows([3, 4, 5, 6], 2), rows([6, 7], 3)
  with pytest.warns(log_files.LogWarning, match='replace 3 earlier'):
    runs = read(HEADER + header.join(parts))
  assert scores(runs) == [[1, 1, 2, 2, 2, 3, 3]]


def test_a_repeated_header_may_have_other_columns():
  runs = read(LOG + 'steps,episodes,loss,episode_return\n15,3,9,2\n')
  assert scores(runs) == [[0.001, 0.5, 2]]


@pytest.mark.parametrize(
  'text',
  [
    HEADER + rows([1, 2, 3], 1) + rows([1, 2], 5),
    HEADER + rows([1, 2, 3], 1) + rows([1, 2], 9) + rows([2], 5),
    MONITOR + '1,10,1\n1,10,2\n1,10,3\n5,10,1\n5,10,2\n',
    MONITOR + '1,10,1\n1,10,2\n1,10,3\n' + MONITOR + '5,10,4\n5,10,5\n',
  ],
)
def test_a_rerun_is_read_as_the_user_chooses(text):
  with pytest.raises(errors.InputError, match=r'2 runs.*--runs=separate'):
    read(text)
  assert read(text, runs='separate')['final'].tolist() == [1, 5]
  assert read(text, runs='last')['final'].tolist() == [5]
  joined = read(text, runs='joined')['trace'].item()
  assert joined.steps.tolist() == [10, 20, 30, 40, 50]


def test_a_seed_column_parts_interleaved_runs():
  text = (
    'seed,episode_return,episodes,steps\n7,1,1,5\n8,2,1,4\n8,4,2,9\n7,3,2,8\n'
  )
  with pytest.raises(errors.InputError, match='seed 8 begins at line 3'):
    read(text)
  assert scores(read(text, runs='separate')) == [[2, 4], [1, 3]]


@pytest.mark.parametrize('choice', [None, 'separate', 'last', 'joined'])
@pytest.mark.parametrize(
  'episodes',
  [
    [1, 1, 2, 2, 3, 3],
    [1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6],
    [1, 2, 3, 4, 1, 2, 5, 6],
    [48, 50, 100, 99, 150, 148, 201, 199, 252, 250],
    [6, 5, 4, 3, 2, 1],
  ],
)
def test_rows_that_cannot_be_parted_are_refused(episodes, choice):
  with pytest.raises(errors.InputError, match='mix the rows'):
    read(HEADER + rows(episodes, 1), runs=choice)


def test_thinned_rows_stand_for_the_episodes_between_them():
  text = HEADER + rows([1], 0) + rows([81], 1) + rows([96], 2) + rows([100], 7)
  with pytest.warns(log_files.LogWarning, match=r'4 row.* 100 episode.* on 2'):
    runs = read(text)
  assert runs['overall'].item() == pytest.approx((80 + 15 * 2 + 4 * 7) / 100)
  assert runs['final'].item() == pytest.approx((6 * 2 + 4 * 7) / 10)


def test_a_log_that_begins_late_scores_only_its_own_episodes():
  with pytest.warns(log_files.LogWarning, match='begins at episode 501'):
    runs = read(HEADER + rows([501], 1) + rows([502, 503, 504], 5))
  assert runs[['overall', 'final']].iloc[0].tolist() == [4, 5]


@pytest.mark.parametrize('last', ['0,nan', '0,inf', '1,3'])
def test_a_log_that_diverges_has_no_score(last):
  runs = read(f'diverged,episode_return,episodes,steps\n{last},1,5\n0,1,2,9\n')
  assert runs['status'].item() == 'diverged'
  assert runs[['final', 'overall']].isna().all(axis=None)


@pytest.mark.parametrize('prefix', ['', 'learner', 'train'])
def test_our_own_log_under_the_loops_counter(prefix):
  env, counter = environments.SteerableHallway(), counting.Counter()
  log, seen = loggers.CSVLogger('.', 'td', add_uid=False), support.Rows()
  own = counting.Counter(counter, prefix, time_delta=0) if prefix else counter
  with support.make('td', env, logger=log, counter=own) as agent:
    acme.EnvironmentLoop(env, agent, counter, seen).run(num_episodes=300)
  trace = reports.gather(['logs'])['trace'].item()
  assert trace.steps.tolist() == seen.column('steps').tolist()
  np.testing.assert_allclose(trace.scores, seen.column('episode_return'))


@pytest.mark.parametrize('own', ['learner_', 'learner_learner_', 'x_'])
def test_counts_that_are_blank_or_lag_are_anothers(own):
  runs = read(
    f'episode_length,episode_return,episodes,steps,{own}episodes,{own}steps\n'
    '2,1,,,1,2\n3,2,1,2,2,5\n4,3,2,5,3,9\n'
  )
  assert runs['trace'].item().steps.tolist() == [2, 5, 9]


def test_an_evaluator_is_drawn_along_the_actors_steps():
  for folder in 'runs/a', 'runs/b':
    counter = counting.Counter()
    actor, _ = loop(folder, 'actor', counter, length=5)
    evaluator, env = loop(folder, 'evaluator', counter, length=1)
    for rewards in (1.0, 3.0), (5.0, 7.0):
      actor.run(num_episodes=4)
      for env.reward in rewards:
        evaluator.run(num_episodes=1)
  with pytest.raises(errors.InputError) as error:
    reports.gather(['dqn=runs'])
  training, evaluation = str(error.value).split("'")[1:4:2]
  assert reports.gather([training])['overall'].tolist() == [5, 5]
  runs = reports.gather([evaluation])
  assert runs[['overall', 'final']].to_numpy().tolist() == [[4, 7]] * 2
  assert scores(runs) == [[2, 6]] * 2
  assert runs['trace'][0].steps.tolist() == [20, 40]
  assert reports.report(runs, 'report')[0]['runs'].item() == 2
  with pytest.raises(errors.InputError, match='different loggers'):
    reports.gather([training, evaluation])


def test_an_evaluator_that_ran_first_has_only_its_own_steps():
  counter = counting.Counter()
  actor, _ = loop('.', 'actor', counter, length=5)
  evaluator, _ = loop('.', 'evaluator', counter, length=2)
  for _ in range(3):
    evaluator.run(num_episodes=1)
    actor.run(num_episodes=1)
  with pytest.warns(log_files.LogWarning, match='no actor_steps'):
    runs = reports.gather(['logs/evaluator', 'logs/actor'])
  assert runs['steps'].tolist() == [6, 15]


def test_an_evaluator_that_ran_first_keeps_counts_that_were_set_to_zero():
  counter = counting.Counter()
  counter.increment(actor_episodes=0, actor_steps=0)
  actor, _ = loop('.', 'actor', counter, length=5)
  evaluator, _ = loop('.', 'evaluator', counter, length=2)
  for _ in range(3):
    evaluator.run(num_episodes=1)
    actor.run(num_episodes=1)
  runs = reports.gather(['logs/evaluator'])
  assert runs['trace'].item().steps.tolist() == [0, 5, 10]
  curve = statistics.binned(runs['trace'], 'steps', np.array([0, 5, 10]))
  assert curve.tolist() == [[2, 2]]


def test_parallel_monitors_are_one_run_or_several():
  write('ppo/0.monitor.csv', MONITOR + '1,10,0.1\n3,10,0.3\n')
  write('ppo/1.monitor.csv', MONITOR + '2,20,0.2\n4,20,0.4\n')
  with pytest.raises(errors.InputError, match='--runs=joined'):
    reports.gather(['ppo'])
  assert scores(reports.gather(['ppo'], runs='separate')) == [[1, 3], [2, 4]]
  trace = reports.gather(['ppo'], runs='joined')['trace'].item()
  assert trace.scores.tolist() == [1, 2, 3, 4]
  assert trace.steps.tolist() == [10, 30, 40, 60]


def test_a_label_pools_files_and_counts_each_once():
  write('lr=1/logs.csv', HEADER + rows([1, 2], 1))
  write('b/logs.csv', HEADER + rows([1, 2], 3))
  runs = reports.gather(['x=~/lr=1', 'x=b', 'x=~/*/logs.csv', '~/lr=1'])
  assert runs[['agent', 'final']].to_numpy().tolist() == [
    ['x', 1],
    ['x', 3],
    ['lr=1', 1],
  ]
  with pytest.raises(errors.InputError, match='would be named logs'):
    reports.gather(['lr=1/logs.csv', 'b/logs.csv'])


def test_the_command_takes_a_choice_and_prints_its_notes():
  write('log.csv', HEADER + rows([1, 2], 1) + rows([1, 50], 3))
  status, _, notes = support.launch(
    'report', 'x=~/log.csv', '--runs=last', '--output_dir=~/out'
  )
  assert status == 0, notes
  assert 'log.csv has 2 row(s) for 50 episode(s)' in notes
  assert pd.read_csv('out/scores.csv')['overall'].item() == 3
