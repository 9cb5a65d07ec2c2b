"""The Acme driver: any `dm_env`, in Acme's own `EnvironmentLoop`.

In prediction, experience does not depend on what is learned. So runs that share
a seed share one pass through the environment, each with a learner of its own.
"""

from collections.abc import Sequence
import time
from typing import Any

import acme
from acme.utils import loggers
import numpy as np

from acme_synthdyna import components
from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.environments import finite
from acme_synthdyna.experiments import curves
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.planning import loop

_ROUND_SECONDS = 1.0


class AcmeDriver:
  """Drives one control run, or prediction runs that share a task and a seed.

  Attributes:
    curves: one for each run.
  """

  def __init__(self, runs: Sequence[runs_lib.Run]):
    first = runs[0]
    self._task = first.setup.load()
    self._environment = self._task.make_environment(first.seed)
    self.curves: list[curves.Curve] = []
    self._learners: list[components.Learner] = []
    # The state and regime of each step in this round.
    self._facts: list[tuple[int, int]] = []
    self._steps: list[list[loop.Steps]] = [[] for _ in runs]
    self._totals = np.zeros(2, int)  # Episodes and steps.
    for run, steps in zip(runs, self._steps, strict=True):
      metric = metrics.build(run.metric, self._task, run.config.discount)
      self.curves.append(curves.Curve(self._task, metric))
      self._learners.append(
        components.Learner(
          run.blueprint().algorithm,
          seed=run.seed,
          initial_weights=run.initial_weights,
          listener=steps.append,
          probe=metric.probe,
          warn=False,
        )
      )
    self._actor = first.blueprint().make_actor(
      self._learners[0].action_values,
      seed=first.seed,
      adder=first.blueprint().make_adder(self._share),
    )
    self._loop = acme.EnvironmentLoop(
      self._environment, self._actor, logger=loggers.NoOpLogger()
    )

  def _share(self, transition: types.Transition) -> None:
    inner = self._environment.environment
    is_finite = isinstance(inner, finite.FiniteEnvironment)
    self._facts.append(
      (inner.previous_state, inner.regime) if is_finite else (0, 0)
    )
    for learner in self._learners:
      learner.add(transition)

  def advance(self) -> None:
    """Runs whole episodes for about a second."""
    deadline, interrupted = time.monotonic() + _ROUND_SECONDS, False
    try:
      while curves.progress(self._task, *self._totals) < 1:
        self._totals += 1, self._loop.run_episode()['episode_length']
        if time.monotonic() > deadline:
          break
    except errors.DivergenceError:  # A control agent can no longer act.
      interrupted = True
    facts, self._facts = np.array(self._facts, np.int32).reshape(-1, 2), []
    for learner, blocks, curve in zip(
      self._learners, self._steps, self.curves, strict=True
    ):
      learner.flush()
      done = 0
      for steps in blocks:
        known = metrics.Facts(*facts[done : done + len(steps.reward)].T)
        curve.add(steps._replace(facts=known))
        done += len(steps.reward)
      blocks.clear()
      if interrupted and not curve.diverged:
        curve.extend(np.ones(1, int), np.full(1, np.nan))

  def save(self) -> dict[str, Any]:
    """The whole state, which is always taken between episodes."""
    return {
      'environment': self._environment.save(),
      'actor': self._actor.save(),
      'learners': [learner.save() for learner in self._learners],
      'totals': self._totals,
    }

  def restore(self, state: dict[str, Any]) -> None:
    """Continues from what `save` returned."""
    self._environment.restore(state['environment'])
    self._actor.restore(state['actor'])
    for learner, saved in zip(self._learners, state['learners'], strict=True):
      learner.restore(saved)
    self._totals = state['totals']

  def close(self) -> None:
    """Closes the environment."""
    self._environment.close()
