"""Our control agents at their defaults beside DQN, on four standard tasks."""

from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import experiments
from acme_synthdyna.agents import acme_dqn
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import replay_dyna
from acme_synthdyna.agents import sb3_dqn
from acme_synthdyna.analysis import plots
from acme_synthdyna.experiments.drivers import acme_loop
from acme_synthdyna.experiments.store import results

# The two DQNs need different environments, so each adds its runs to the folder.
DRAWS_ALL_STORED = True


class _Task(NamedTuple):
  """A level to reach, the steps allowed, and the RL Zoo's settings for DQN."""

  level: float
  steps: int
  zoo: dict[str, Any] | None = None


_TASKS = {
  'gymnasium:CartPole-v1': _Task(
    475,
    10_000,
    dict(
      learning_rate=2.3e-3,
      batch_size=64,
      buffer_size=100_000,
      learning_starts=1_000,
      target_update_interval=10,
      train_freq=256,
      gradient_steps=128,
      exploration_steps=8_000,
      exploration_final_eps=0.04,
    ),
  ),
  'gymnasium:Acrobot-v1': _Task(-90, 15_000, {}),
  'gymnasium:MountainCar-v0': _Task(
    -110,
    30_000,
    dict(
      discount=0.98,
      learning_rate=4e-3,
      buffer_size=10_000,
      learning_starts=1_000,
      target_update_interval=600,
      train_freq=16,
      gradient_steps=8,
      exploration_steps=24_000,
      exploration_final_eps=0.07,
    ),
  ),
  'bsuite:catch/0': _Task(0.9, 2_700),
}
_TIMED = 'replay_dyna_q', 'sb3_dqn', 'acme_dqn'
_OTHERS = 'q_learning', 'gradient_dyna_control', 'synthdyna_q'


class ColdDriver(acme_loop.AcmeDriver):
  """Starts each run as a new command would, so that its seconds count that."""

  def __init__(self, runs: Any):
    jax.clear_caches()
    super().__init__(runs)


_COLD = experiments.Entry(
  'replay_dyna_q',
  preset=presets.Preset(replay_dyna.ReplayDynaQ, driver=ColdDriver),
)


def _runs(env: str, task: _Task) -> list[tuple]:
  setup = experiments.Setup(
    env, steps=3 * task.steps, runner='acme', eval_every=task.steps // 2
  )
  # MountainCar is the longest, and the other planners and Acme's DQN are slow.
  is_long = 'MountainCar' in env
  others = _OTHERS[:1] if is_long else _OTHERS
  rivals: list[Any] = ['acme_dqn'] * (acme_dqn.is_installed() and not is_long)
  if sb3_dqn.is_installed() and task.zoo is not None:
    rivals.append(experiments.Entry('sb3_dqn', task.zoo))
  return [
    ([_COLD, *others, 'random'], setup, range(10)),
    *(([rival], setup, range(3)) for rival in rivals),
  ]


RUNS = [runs for pair in _TASKS.items() for runs in _runs(*pair)]


def _summary(found: pd.DataFrame, task: _Task, floor: float) -> dict[str, Any]:
  """One agent's medians over seeds. A level never reached takes infinity."""
  at_steps, at_end = (
    found[found['steps'] == x]['evaluation']
    for x in (task.steps, 3 * task.steps)
  )
  reached = found[found['evaluation'] >= task.level].groupby('seed').first()
  reached = reached.reindex(found['seed'].unique())[['steps', 'seconds']]
  first = reached.fillna(np.inf).median()
  return {
    'runs': len(reached),
    'at_steps': at_steps.median(),
    'halfway': (at_steps >= (floor + task.level) / 2).sum(),
    'at_3_times': at_end.median(),
    'halfway_at_3_times': (at_end >= (floor + task.level) / 2).sum(),
    'steps_to_level': f'{first["steps"]:,.0f}',
    'seconds_to_level': first['seconds'],
    'seconds_in_all': found.groupby('seed')['seconds'].max().median(),
  }


def draw(runs: pd.DataFrame) -> plots.Drawn:
  """The figure and its tables."""
  figure, grid = canvas.panels(2, len(_TASKS), (3.1, 2.7), sharey='col')
  styles = canvas.line_styles([*_TIMED, *_OTHERS, 'random'])
  found, rows = results.evaluations(runs), []
  for (env, task), axes in zip(_TASKS.items(), grid.T, strict=True):
    here = found[(found['env'] == env) & (found['steps'] <= 3 * task.steps)]
    floor = here[here['agent'] == 'random']['evaluation'].mean()
    for agent, group in here.groupby('agent', sort=False):
      rows.append({'env': env, 'agent': agent} | _summary(group, task, floor))
      plots.evaluations(axes[0], group, 'steps', styles[agent])
      if agent in _TIMED:
        plots.evaluations(axes[1], group, 'seconds', styles[agent])
    for axis in axes:
      axis.axhline(task.level, color='0.6', linewidth=0.8, zorder=0)
    axes[0].set_title(env.partition(':')[2])
  canvas.legend(figure, len(styles))
  diverged = runs.groupby(['env', 'agent'])['status'].agg(
    lambda x: (x != 'ok').sum()
  )
  for row in rows:
    row['diverged'] = diverged[row['env'], row['agent']]
  return figure, {'levels': pd.DataFrame(rows)}
