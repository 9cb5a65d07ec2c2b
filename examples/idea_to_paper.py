"""From an idea to a paper: a new search control, against two baselines.

python -m examples.idea_to_paper results/idea
tensorboard --logdir results/idea/tensorboard
"""

import dataclasses
import sys
from typing import Any

import jax.numpy as jnp

from acme_synthdyna import experiments
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import replay_dyna
from acme_synthdyna.analysis import reports
from acme_synthdyna.planning import memory
from acme_synthdyna.planning import search_control


@dataclasses.dataclass(frozen=True)
class Retracing:
  """Plans from the latest 1,000 steps, and more often from the newer ones."""

  config: Any
  problem: Any
  recency: float = 1.0  # A keyword with a plain default is a setting.

  @property
  def steps(self):
    blank = self.problem.blank()
    return memory.Memory((blank.features, blank.action), 1_000)

  def init(self):
    return self.steps.init()

  def observe(self, state, start, draw):
    return self.steps.add(state, (start.features, start.action))

  def sample(self, state, draw):
    newest = self.steps.size(state) - 1
    age = jnp.int32(draw**self.recency * (newest + 1))
    features, action = self.steps.read(state, newest - age)
    return search_control.Start(features, None, action)


RETRACING = presets.Preset(
  replay_dyna.ReplayDynaQ, parts={'search_control': Retracing}
)
# Each agent gets four points, the same tuning seeds and the same planning.
SHARED = {'epsilon': 0.1, 'planning_steps': 5}
STEPS = [0.3, 1.0]
AGENTS = [
  experiments.Entry(
    'examples.idea_to_paper:RETRACING',
    SHARED,
    'Retracing (ours)',
    grid={'step_size': STEPS, 'recency': [2.0, 4.0]},
  ),
  experiments.Entry(
    'replay_dyna_q',
    SHARED | {'search_control': 'uniform'},
    'Dyna-Q',
    grid={'step_size': [0.1, 0.3, 0.6, 1.0]},
  ),
  experiments.Entry('q_learning', grid={'step_size': [0.1, 0.3, 0.6, 1.0]}),
]
TASKS = {
  'changing_wind_hallway': 6_000,
  'loca': 6_000,
  'steerable_hallway': 6_000,
}


def main(folder='results/idea', seeds=10, shortened=1):
  """Returns the best agent across the tasks, as it was trained on LoCA."""
  for task, steps in TASKS.items():
    experiments.sweep(
      AGENTS,
      experiments.Setup(task, steps=steps // shortened, eval_every=250),
      folder,
      seeds=range(seeds),
      tuning_seeds=range(1000, 1000 + seeds // 2),
      progress=True,
      tensorboard=True,
    )
  *_, across_tasks = reports.report(
    reports.gather([folder]), f'{folder}/report'
  )
  print(across_tasks)
  best = across_tasks['agent'][across_tasks['iqm'].idxmax()]
  agent = experiments.load_agent(folder, best, seed=0, env='loca')
  start = experiments.Setup('loca').load().make_environment(0).reset()
  print(
    f'{best} values the moves from a start at',
    agent.action_values(start.observation),
  )
  return agent


if __name__ == '__main__':
  main(*sys.argv[1:])
