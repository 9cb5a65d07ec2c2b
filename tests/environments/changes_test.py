"""The tasks that change, against their definitions."""

import numpy as np
import pytest

from acme_synthdyna import environments
from acme_synthdyna import experiments
from acme_synthdyna.environments import exact
from acme_synthdyna.environments.catalogue import dodge
from acme_synthdyna.environments.catalogue import gridworlds
from acme_synthdyna.environments.catalogue import loca


@pytest.mark.parametrize(
  ('name', 'steps'), [('blocking_maze', [10, 16]), ('shortcut_maze', [16, 10])]
)
def test_the_mazes_shortest_paths(name, steps):
  mdp = environments.load_task(name).mdp
  best = exact.optimal_values(mdp, 0.95) @ mdp.start
  np.testing.assert_allclose(best, 0.95 ** (np.array(steps) - 1))
  assert gridworlds.shortest_path(gridworlds.dyna_maze()) == 14


def test_after_locas_change_the_agent_is_kept_in_the_last_column():
  env = environments.FiniteEnvironment(loca.task(change_at=500).mdp)
  episodes, steps = [], 0
  while steps < 1_500:
    timestep, columns, began = env.reset(), set(), steps
    while not timestep.last():
      columns.add(env.state // 4)
      timestep, steps = env.step(1 if began >= 500 else 0), steps + 1
    assert env.regime == (began >= 500)
    episodes.append((env.regime, steps - began, columns, timestep))
  assert {(*c, t.reward) for regime, _, c, t in episodes if regime} == {(24, 1)}
  assert {n for _, n, _, t in episodes if t.discount} == {100}


def test_locas_score_by_hand():
  """With one row and two columns, the second is a trap that pays 1."""
  mdp, right = loca.task(1, 2).mdp, np.eye(4)[[1, 1]]
  likely, slip, stays = 13 / 16, 1 / 16, 0.97 * 2 / 16
  trap = likely / (1 - 0.97 * 3 / 16)
  onward = (likely * 0.97 * trap + slip * 2) / (1 - stays)
  back = (slip * 0.97 * trap + likely * 2) / (1 - stays)
  assert exact.share_of_best(mdp, 0.97, 1, right) == pytest.approx(
    (onward + trap) / (back + trap)
  )


def test_both_drivers_change_by_steps_and_truncate_alike(tmp_path):
  task, curves = loca.task(2, 20, change_at=900), []
  for runner in 'compiled', 'acme':
    setup = experiments.Setup('loca', task=task, runner=runner)
    experiments.run('random', setup, tmp_path / runner, seeds=[0])
    curves.append(experiments.load_curves(tmp_path / runner))
  assert curves[0].equals(curves[1])
  assert set(curves[0]['score']) >= {0, 1}


def test_dodge_starts_as_bsuites_catch():
  theirs = pytest.importorskip('bsuite.environments.catch').Catch(seed=0)
  ours, random = (
    environments.FiniteEnvironment(dodge.task().mdp),
    np.random.default_rng(0),
  )
  for _ in range(20):
    step = theirs.reset()
    while not np.array_equal(ours.reset().observation, step.observation):
      pass
    while not step.last():
      action = random.integers(3)
      step, mine = theirs.step(action), ours.step(action)
      assert step[:3] == mine[:3]
      assert step.last() or np.array_equal(step.observation, mine.observation)


def test_the_wind_changes_the_best_actions_and_not_the_rewards():
  mdp = environments.load_task('changing_wind_hallway').mdp
  values = exact.action_values(mdp, 0.9, exact.optimal_values(mdp, 0.9))
  np.testing.assert_array_equal(*mdp.rewards)
  np.testing.assert_allclose(values[0], values[1][:, ::-1])
