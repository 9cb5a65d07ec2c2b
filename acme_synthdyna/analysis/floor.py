"""Random actions, as the floor beside which control agents are shown."""

import dataclasses
import pathlib

import pandas as pd

from acme_synthdyna import storage
from acme_synthdyna.analysis import statistics
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import setups

LABEL = 'random'
_MOST_SEEDS = 5
# A policy that learns nothing shows its level early, unless the task changes.
_MOST_STEPS_IN_PYTHON = 10_000
# It acts as `random` does, and is compiled where the task can be.
_COMPILED = runs_lib.Entry(
  'q_learning', {'epsilon': 1, 'step_size': 0, 'torso': 'none'}, LABEL
)


def beside(
  runs: pd.DataFrame, setup: setups.Setup, output_dir: storage.Path
) -> pd.DataFrame:
  """`runs`, with some of random actions if they are control's and have none."""
  control = runs[runs['metric'] == 'return']
  if control.empty or LABEL in set(runs['agent']):
    return runs
  steps, is_pure = int(control['steps'].median()), setup.load().is_pure
  plain = dataclasses.replace(
    setup,
    episodes=None,
    steps=steps if is_pure else min(steps, _MOST_STEPS_IN_PYTHON),
    runner='compiled',
    features=None,
    bounds=None,
    eval_every=None,
    code=None,
  )
  floor = comparisons.run(
    [_COMPILED if is_pure else LABEL],
    plain,
    pathlib.Path(output_dir, LABEL, runs_lib.slug(setup.env)),
    seeds=sorted(set(control['seed']))[:_MOST_SEEDS],
    overwrite=True,
  )
  return pd.concat([runs, floor], ignore_index=True)


def verdicts(runs: pd.DataFrame) -> list[str]:
  """A sentence for each control agent that has not beaten random actions."""
  control, said = runs[runs['metric'] == 'return'], []
  finals = dict(iter(control.groupby('agent', sort=False)['final']))
  floor = finals.pop(LABEL, None)
  for agent, scores in finals.items() if floor is not None else ():
    test = statistics.compare(scores, floor, pair=False)
    if test['difference'] <= 0:
      said.append(f'{agent} is no better than random actions.')
    elif test['p'] > 0.05 and scores.min() <= floor.max():
      said.append(
        f'{agent} may be no better than random actions (p = {test["p"]:.2f}).'
      )
  return said
