"""Scores off-policy values against returns of the target policy itself.

Returns weighted by importance ratios are too heavy-tailed to rank learners. So
a twin of the environment follows the behaviour to a random step of each
episode, and the target from there on. No learner sees any of it.
"""

from typing import Any

import numpy as np

from acme_synthdyna import components
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.components import scoring
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.runtime import streams

_SCORED_STATES = 16


class Rollouts:
  """Takes one episode in the twin for each that the learners take."""

  def __init__(self, run: runs_lib.Run):
    task = run.setup.load()
    # The same seed gives the same task, and much the same times of change.
    self._environment = run.setup.make_environment(run.seed)
    self._draws = streams.Reader(run.seed, streams.Stream.EVALUATION)
    self._features = run.wiring().features.fresh()
    self._actions = types.whole_numbers(task.spec.actions)
    self._action_type = task.spec.actions.dtype.type
    self._behaviour = policies.checked(task.policy, len(self._actions))
    self._target = policies.checked(
      task.target_policy, len(self._actions), 'target_policy'
    )
    self._latest: dict[str, Any] = dict.fromkeys(
      ('features', 'scored', 'rewards', 'discounts'), np.zeros(0)
    )

  def roll(self, usual_length: int) -> None:
    """Takes an episode. If it ends before the handover, the last one stands."""
    handover_draw, offset = self._draws.draw()
    waiting, weight = int(handover_draw * usual_length), 1.0
    timestep, steps = self._environment.reset(), []
    features = self._features.advance(None, timestep)
    while not timestep.last():
      behaviour = self._behaviour(timestep.observation)
      acting = behaviour if waiting else self._target(timestep.observation)
      index = acting.choose(self._draws.draw()[0])
      action = self._action_type(self._actions[index])
      timestep = self._environment.step(action)
      before, features = features, self._features.advance(action, timestep)
      if waiting:
        waiting -= 1
        continue
      reward = types.number('reward', timestep.reward)
      steps.append((before, reward, timestep.discount, weight))
      # Later states count as far as the behaviour might have reached them too.
      weight *= min(
        1, behaviour.probabilities[index] / acting.probabilities[index]
      )
    if steps:
      vectors, rewards, discounts, weights = zip(*steps, strict=True)
      marks = (offset + np.arange(_SCORED_STATES)) / _SCORED_STATES
      scored = policies.cumulative(np.array(weights)).searchsorted(marks)
      self._latest = {
        'features': np.stack([*(vectors[i] for i in scored), features]),
        'scored': scored,
        'rewards': np.array(rewards),
        'discounts': np.array(discounts, float),
      }

  def error(self, learner: components.Learner) -> float:
    """A learner's mean squared error against the latest rollout's returns."""
    latest, discount = self._latest, learner.algorithm.config.discount
    *values, later = learner.values(latest['features']).tolist()
    returns = scoring.returns(
      latest['rewards'],
      discount * latest['discounts'],
      {len(latest['rewards']) - 1: later},
    )
    with np.errstate(all='ignore'):  # Diverged values may be infinite.
      return float(np.mean((values - returns[latest['scored']]) ** 2))

  def save(self) -> dict[str, Any]:
    """The state, between episodes."""
    return {
      'environment': self._environment.save(),
      'draws': self._draws.save(),
      'latest': self._latest,
      'encoder': self._features.state,
    }

  def restore(self, state: dict[str, Any]) -> None:
    """Continues from what `save` returned."""
    self._environment.restore(state['environment'])
    self._draws.restore(state['draws'])
    self._latest, self._features.state = state['latest'], state['encoder']

  def close(self) -> None:
    """Closes the twin."""
    self._environment.close()
