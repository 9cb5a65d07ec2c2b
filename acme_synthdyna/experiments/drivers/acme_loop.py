"""The Acme driver: any `dm_env`, in Acme's own `EnvironmentLoop`.

In prediction, experience does not depend on what is learned. So runs that share
a seed share one pass through the environment, each with a learner of its own.
"""

from typing import Any

import acme
from acme.utils import loggers
import numpy as np

from acme_synthdyna import components
from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.components import keeping
from acme_synthdyna.components import scoring
from acme_synthdyna.environments import finite
from acme_synthdyna.experiments import metrics
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import base
from acme_synthdyna.experiments.drivers import compiled
from acme_synthdyna.experiments.drivers import curves
from acme_synthdyna.experiments.drivers import evaluation
from acme_synthdyna.experiments.drivers import rollouts
from acme_synthdyna.experiments.store import provenance
from acme_synthdyna.planning import loop

# Counted in steps, not seconds, so that every rerun rounds alike.
_ROUND_STEPS = 2_048


class AcmeDriver(base.Driver):
  """Drives one control run, or prediction runs that share a task and a seed."""

  @classmethod
  def needs(cls, run: runs_lib.Run) -> base.Needs:
    return compiled.CompiledDriver.needs(run)._replace(
      is_foreign=not run.setup.is_built_in,
      can_save=True,
      shared=None if run.is_control else (run.setup, run.seed),
      on_device=False,
    )

  def __init__(self, runs: base.Runs):
    super().__init__(runs)
    first = runs[0]
    self._task = first.setup.load()
    self._environment = first.setup.make_environment(first.seed)
    # The regime and state of each step in this round, and whether it was cut.
    self._visits: list[tuple[int, ...]] = []
    self._totals = np.zeros(3, int)  # Episodes, steps and the latest's length.
    self._rollouts = (
      rollouts.Rollouts(first) if first.metric == 'rollout_error' else None
    )
    self._runs = runs
    self._metrics = [
      metrics.build(r.metric, self._task, r.config.discount) for r in runs
    ]
    self._steps: list[list[loop.Steps]] = [[] for _ in runs]
    self._learners = [
      components.Learner(
        run.wiring().algorithm,
        seed=run.seed,
        initial_weights=run.initial_weights,
        listener=steps.append,
        probe=metric.probe,
        warn=False,
        watched=run.watched,
      )
      for run, metric, steps in zip(
        runs, self._metrics, self._steps, strict=True
      )
    ]
    adder = first.wiring().make_adder(self._share)
    self._features = adder.features
    self._actor = components.Actor(
      *first.wiring().acting(self._learners[0], seed=first.seed, adder=adder)
    )
    self._evaluator = evaluation.Evaluator(
      first,
      self._environment,
      lambda seed: components.Actor(
        *first.wiring().acting(self._learners[0], seed=seed, evaluation=True)
      ),
      self.curves[0].add_evaluation,
    )
    self._steps_taken = 0
    self._loop = acme.EnvironmentLoop(
      self._environment, self._actor, logger=loggers.NoOpLogger()
    )

  def _share(self, transition: types.Transition) -> None:
    inner = self._environment.environment
    is_finite = isinstance(inner, finite.FiniteEnvironment)
    place = (inner.regime, inner.previous_state) if is_finite else (0, 0)
    self._visits.append((*place, self._environment.was_cut))
    for learner in self._learners:
      learner.add(transition)
    self._steps_taken += 1
    self._evaluator.after(self._steps_taken)

  def _run_episode(self) -> list[float]:
    """Returns each learner's error against a rollout, if there are those."""
    found = []
    episodes, steps, length = self._totals.tolist()
    if self._rollouts:
      self._rollouts.roll(length)
      found = list(map(self._rollouts.error, self._learners))
    length = self._loop.run_episode()['episode_length']
    carries_on = self.curves[0].joins and self._environment.was_cut
    self._totals[:] = episodes + (not carries_on), steps + length, length
    return found

  def advance(self) -> None:
    interrupted, rollout_errors = False, []
    try:
      while not self._visits or (
        len(self._visits) < _ROUND_STEPS
        and curves.progress(self._task, *self._totals[:2]) < 1
      ):
        rollout_errors.append(self._run_episode())
    except errors.DivergenceError:  # A control agent can no longer act.
      interrupted = True
    regimes, states, cuts = np.array(self._visits, int).reshape(-1, 3).T
    self._visits.clear()
    for index, (run, curve) in enumerate(
      zip(self._runs, self.curves, strict=True)
    ):
      self._learners[index].flush()
      values = metrics.known_values(run.metric, self._task, run.config.discount)
      metric, blocks = self._metrics[index], self._steps[index]
      losses = self._learners[index].losses
      steps = scoring.join([scoring.no_steps(metric.probe, losses), *blocks])
      blocks.clear()
      if losses and len(steps.last):
        count = len(steps.last)
        means = curves.chunk_means(steps.losses, count, np)
        curve.add_losses(self._steps_taken - count, count, means)
      steps = steps._replace(
        facts=metrics.Facts(values[regimes, states], regimes, cuts > 0)
      )
      if episodes := scoring.whole_episodes(steps):
        scores = metric.score(episodes)
        if self._rollouts:
          scores += np.array(rollout_errors)[:, index]
        curve.extend(episodes.lengths, scores, steps.facts.cut[episodes.ends])
      if interrupted:
        curve.extend(np.ones(1, int), np.full(1, np.nan), np.zeros(1, bool))

  def save(self) -> dict[str, Any]:
    """The whole state, which is always taken between episodes."""
    return {
      'environment': self._environment.save(),
      'actor': self._actor.draws.save(),
      'encoder': self._features.state,
      'hidden': self._hidden_state(),
      'learners': [learner.save() for learner in self._learners],
      'totals': self._totals,
      'evaluator': self._evaluator.save(),
      'rollouts': self._rollouts.save() if self._rollouts else (),
    }

  def _hidden_state(self) -> np.ndarray:
    """A digest of what the user's functions keep, which cannot be saved."""
    task = self._task
    digest = provenance.state_of(
      (task.features, task.policy, task.target_policy)
    )
    return np.frombuffer(digest.encode(), np.uint8)

  def restore(self, state: dict[str, Any]) -> None:
    if not np.array_equal(state['hidden'], self._hidden_state()):
      raise errors.UnrepeatableError(
        'Its features or policies keep a state of their own, which is not '
        'saved. That of a features.Encoder is.'
      )
    self._environment.restore(state['environment'])
    self._actor.draws.restore(state['actor'])
    self._features.state = state['encoder']
    for learner, saved in zip(self._learners, state['learners'], strict=True):
      learner.restore(saved)
    self._totals = state['totals']
    self._steps_taken = int(self._totals[1])
    if self._rollouts:
      self._rollouts.restore(state['rollouts'])
    self._evaluator.restore(state['evaluator'])

  def trained(self) -> list[keeping.Trained]:
    return [
      keeping.Trained(learner.save(), self._features.state)
      for learner in self._learners
    ]

  def close(self) -> None:
    self._environment.close()
    self._evaluator.close()
    if self._rollouts:
      self._rollouts.close()
