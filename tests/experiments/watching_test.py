"""What a researcher sees while runs go, and what is kept of them."""

import shutil
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing import event_accumulator

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna.analysis import floor
from acme_synthdyna.analysis import inspection
from acme_synthdyna.environments import exact
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments.drivers import driving
from tests import support


def scalars(folder, agent):
  (run,) = (folder / 'tensorboard').glob(f'*/{agent}/*')
  events = event_accumulator.EventAccumulator(str(run)).Reload()
  return {
    tag: np.array([(x.step, x.value) for x in events.Scalars(tag)])
    for tag in events.Tags()['scalars']
  }


@pytest.mark.parametrize('runner', ['compiled', 'acme'])
def test_tensorboard_has_the_runs_own_numbers(runner, tmp_path, capsys):
  setup = experiments.Setup(
    'steerable_hallway', 200, runner=runner, eval_every=500
  )
  entry = experiments.Entry('q_learning', {'step_size': 0.25})
  experiments.run(
    [entry], setup, tmp_path, seeds=[0], tensorboard=True, progress=True
  )
  found, curve = (
    scalars(tmp_path, 'q_learning'),
    experiments.load_curves(tmp_path),
  )
  np.testing.assert_allclose(found['return'], curve[['steps', 'score']])
  evaluations = experiments.load_evaluations(tmp_path)[['steps', 'evaluation']]
  np.testing.assert_allclose(found['evaluation'], evaluations, rtol=1e-6)
  assert set(found['step_size'][:, 1]) == {0.25}
  assert 0 < found['td_error'][:, 1].mean() < 0.2
  assert 'q_learning: return 0.' in capsys.readouterr().err

  shutil.rmtree(tmp_path / 'tensorboard')
  experiments.run([entry], setup, tmp_path, seeds=[0], tensorboard=True)
  assert (scalars(tmp_path, 'q_learning')['return'] == found['return']).all()


def test_a_logger_gets_hand_worked_losses():
  env, log = support.one_step(), support.Rows()
  settings = {'step_size': 0.25, 'model_step_size': 0.25, 'warm_up': 100}
  with support.make('gradient_dyna', env, settings, logger=log) as agent:
    for _ in range(3):
      agent.observe_first(env.reset())
      agent.observe(0, env.step(0))
      agent.update()
  # The features are (1, 1), so each step halves the model's error.
  assert log.column('model_loss').tolist() == [1, 0.25, 0.0625]
  assert log.column('td_error').tolist() == [1, 1, 1]


def test_a_logger_gets_the_meta_loss_of_the_latest_training():
  env, log = environments.WindyHallway(seed=0), support.Rows()
  with support.make('synthdyna', env, {'batch_size': 4}, logger=log) as agent:
    support.train(env, agent, num_episodes=100)
  losses = log.column('meta_loss')
  assert losses[0] == 0 and 0 < losses[50:].mean() < 1


@pytest.mark.parametrize('name', ['td', 'q_learning'])
def test_a_slow_environment_does_not_hold_the_log_back(name, monkeypatch):
  clock = [0]
  monkeypatch.setattr(time, 'monotonic', lambda: clock[0])
  env, log = environments.SteerableHallway(seed=0), support.Rows()
  agent = support.make(name, env, logger=log)
  support.train(env, agent, num_episodes=4)
  assert not log.rows
  clock[0] += 1
  support.step(env, agent, None, 1)
  assert len(log.rows) == 4


def test_random_actions_are_shown_beside_control(tmp_path):
  setup = experiments.Setup('steerable_hallway', 280)
  agents = [
    'q_learning',
    experiments.Entry('q_learning', {'step_size': 0}, 'frozen'),
  ]
  runs = experiments.run(agents, setup, tmp_path, seeds=range(5))
  shown = floor.beside(runs, setup, tmp_path)
  mdp = setup.load().mdp
  assert shown.query('agent == "random"')['final'].mean() == pytest.approx(
    exact.values(mdp, 1.0)[0] @ mdp.start, abs=0.05
  )
  (verdict,) = floor.verdicts(shown)
  assert verdict.startswith('frozen') and 'no better than random' in verdict
  assert 'random' not in set(experiments.load_results(tmp_path)['agent'])


@pytest.mark.parametrize(
  ('name', 'settings'),
  [
    ('replay_dyna', {}),
    pytest.param('synthdyna', {}, marks=pytest.mark.slow),
    pytest.param('replay_dyna_q', {'torso': 'mlp'}, marks=pytest.mark.slow),
  ],
)
def test_a_kept_agent_is_small_and_is_the_trained_one(name, settings, tmp_path):
  task = environments.load_task('steerable_hallway')
  setup = experiments.Setup('mine', 400, runner='acme', task=task)
  entry = experiments.Entry(name, settings, 'a = [b]')
  experiments.run([entry], setup, tmp_path, seeds=[3])
  (file,) = (tmp_path / 'agents').iterdir()
  assert file.stat().st_size < 200_000

  env = task.make_environment(3)
  twin = support.make(name, env, settings | {'discount': task.discount}, seed=3)
  support.train(env, twin, num_episodes=400)
  agent, seen = experiments.load_agent(tmp_path, 'a = [b]'), np.eye(30)
  assert abs(twin.values(seen)).max() > 0.1
  np.testing.assert_allclose(agent.values(seen), twin.values(seen), atol=1e-5)
  assert agent.learner.imagine().features.any()
  support.train(env, agent, num_episodes=2)


@pytest.mark.parametrize('name', ['os:abort', 'tests.conftest:os.abort'])
def test_a_folder_cannot_name_other_code_to_run(name, tmp_path, monkeypatch):
  setup = experiments.Setup(name, 5, task=environments.load_task('boyan'))
  experiments.run('td', setup, tmp_path, seeds=[0])
  monkeypatch.setattr(comparisons, 'MADE', {})
  with pytest.raises(errors.InputError, match='not in a file of yours'):
    experiments.load_agent(tmp_path, 'td')
  assert experiments.load_agent(tmp_path, 'td', env=setup).value(np.eye(12)[0])
  with pytest.raises(errors.InputError, match='Unknown seed 4'):
    experiments.load_agent(tmp_path, 'td', seed=4)


@pytest.mark.slow
def test_inspect_shows_a_control_agent_and_films_it(tmp_path, monkeypatch):
  monkeypatch.setenv('SDL_VIDEODRIVER', 'dummy')
  monkeypatch.setenv('SDL_AUDIODRIVER', 'dummy')
  setup = experiments.Setup('gymnasium:FrozenLake-v1', 20)
  experiments.run(['replay_dyna_q', 'random'], setup, tmp_path, seeds=[0])
  monkeypatch.setattr(comparisons, 'MADE', {})
  (table,), (note,) = inspection.inspect(tmp_path, tmp_path / 'inspect')
  assert table['observations'].item() == 16 and 'random kept no' in note
  names = {x.name for x in (tmp_path / 'inspect').iterdir()}
  assert {'1_replay_dyna_q.png', '1_replay_dyna_q.gif'} <= names


def unrepeatable():
  class Clocked(support.Loop):
    def step(self, action):
      return super().step(action)._replace(reward=time.perf_counter() % 1)

  return Clocked()


@pytest.mark.parametrize('env', ['gymnasium:FrozenLake-v1', 'clocked'])
def test_anyones_environment_resumes_if_it_repeats(env, tmp_path, capsys):
  repeats = env.startswith('gym')
  task = None if repeats else environments.Task(lambda _: unrepeatable())
  setup = experiments.Setup(env, steps=5_000, eval_every=1_000, task=task)
  runs = comparisons.make_runs(
    setup.identified(), experiments.Entry('q_learning'), {'torso': 'none'}, [0]
  )
  path, shares = tmp_path / 'progress.npz', []
  assert driving.drive(runs, path, lambda news: not news[0].share) is None
  (resumed,) = driving.drive(
    runs, path, lambda news: shares.append(news[0].share) or True
  )
  assert bool(shares[0]) == repeats
  assert ('starts again' in capsys.readouterr().err) != repeats
  if repeats:
    (whole,) = driving.drive(runs)
    assert (whole.episode_length == resumed.episode_length).all()
    assert (whole.evaluations[:, 2] == resumed.evaluations[:, 2]).all()


@pytest.mark.parametrize('remembers', [False, True])
def test_features_that_hide_a_state_start_again(remembers, tmp_path, capsys):
  def make_runs():
    calls = [0]

    def encode(observation):
      calls[0] += remembers
      return observation * (1 + 1 / (1 + calls[0]))

    task = environments.Task(lambda _: support.Loop(), features=encode)
    setup = experiments.Setup('loop', steps=5_000, task=task).identified()
    return comparisons.make_runs(setup, experiments.Entry('td'), {}, [0])

  path = tmp_path / 'progress.npz'
  assert driving.drive(make_runs(), path, lambda x: not x[0].share) is None
  (resumed,), (whole,) = (
    driving.drive(make_runs(), path),
    driving.drive(make_runs()),
  )
  assert ('starts again' in capsys.readouterr().err) == remembers
  np.testing.assert_allclose(resumed.score, whole.score, rtol=1e-2, atol=1e-3)
