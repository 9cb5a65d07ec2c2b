"""Steps a finite task's tables on the host, as a `dm_env`."""

import bisect
import functools
from typing import Any

import dm_env
from dm_env import specs
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import policies
from acme_synthdyna.environments import exact
from acme_synthdyna.environments import mdp as mdp_lib
from acme_synthdyna.features import observations
from acme_synthdyna.runtime import streams

_ZERO, _ONE = np.float32(0), np.float32(1)
# Acme's loop asks for this once an episode.
_REWARD_SPEC = specs.Array((), np.float32, 'reward')


class FiniteEnvironment(dm_env.Environment):
  """A seeded finite task, whose last observation is zero on termination.

  Attributes:
    mdp: the task's tables.
    state: the current state, for metrics; `mdp.num_states` between episodes.
    previous_state: the state that the latest step left, for metrics.
    regime: the current regime, for metrics.
  """

  def __init__(self, mdp: mdp_lib.FiniteMdp, *, seed: int = 0):
    self.mdp = mdp
    self.state = self.previous_state = self._terminal = mdp.num_states
    self.regime = self._age = 0
    self._dynamics = streams.Reader(seed, streams.Stream.DYNAMICS)
    self._episodes = streams.Reader(seed, streams.Stream.EPISODES)
    self._observations = list(mdp.observations())
    self._actions = range(mdp.num_actions)
    self._values: dict[float, np.ndarray] = {}
    # Lists index faster than arrays; float32 is what the compiled runner sees.
    self._start, self._totals = (
      policies.cumulative(table).astype(np.float32).tolist()
      for table in (mdp.starts, mdp.probabilities)
    )
    self._next_states = mdp.next_states.tolist()
    self._rewards = mdp.rewards.astype(np.float32)

  def reset(self) -> dm_env.TimeStep:
    episode = self._episodes.count
    start_draw, switch_draw = self._episodes.draw()
    self.regime = int(
      self.mdp.switching.regime(
        self.mdp.num_regimes,
        self.regime,
        episode,
        switch_draw,
        self._dynamics.count,
      )
    )
    self.state = bisect.bisect_right(self._start[self.regime], start_draw)
    self._age = 0
    return dm_env.restart(self._observations[self.state].copy())

  def step(self, action: Any) -> dm_env.TimeStep:
    regime, state, index = self.regime, self.state, int(action)
    if state == self._terminal:
      return self.reset()
    if index not in self._actions:
      raise errors.InputError(
        f'The action must be 0 to {self._actions[-1]}, not {action!r}.'
      )
    outcome = bisect.bisect_right(
      self._totals[regime][state][index], self._dynamics.draw()[0]
    )
    self.previous_state = state
    self.state = self._next_states[regime][state][index][outcome]
    reward = self._rewards[regime, state, index, outcome]
    observation = self._observations[self.state].copy()
    if self.state == self._terminal:
      return dm_env.TimeStep(dm_env.StepType.LAST, reward, _ZERO, observation)
    self._age += 1
    if self._age == self.mdp.time_limit:
      self.state = self._terminal
      return dm_env.TimeStep(dm_env.StepType.LAST, reward, _ONE, observation)
    return dm_env.TimeStep(dm_env.StepType.MID, reward, _ONE, observation)

  def true_value(self, observation: np.ndarray, discount: float = 0.9) -> float:
    """The uniform policy's value of an observation, in the current regime."""
    if discount not in self._values:
      self._values[discount] = exact.values(self.mdp, discount)
    if self.mdp.views is not None:
      views = self.mdp.views.reshape(self.mdp.num_states, -1)
      observation = (views == np.ravel(observation)[None]).all(1)
    return float(self._values[discount][self.regime] @ observation)

  def observation_spec(self) -> specs.Array:
    if self.mdp.views is not None:
      return specs.Array(self.mdp.views.shape[1:], np.float32, 'observation')
    return observations.OneHotArray(
      (self.mdp.num_states,), np.float32, 0, 1, 'observation'
    )

  def action_spec(self) -> specs.DiscreteArray:
    return specs.DiscreteArray(self.mdp.num_actions, name='action')

  def reward_spec(self) -> specs.Array:
    return _REWARD_SPEC

  def discount_spec(self) -> specs.BoundedArray:
    return specs.BoundedArray((), np.float32, 0, 1, 'discount')

  def save(self) -> dict[str, Any]:
    """Everything that changes as the environment runs."""
    return {
      'state': self.state,
      'regime': self.regime,
      'steps': self._dynamics.save(),
      'episodes': self._episodes.save(),
    } | ({'age': self._age} if self.mdp.time_limit else {})

  def restore(self, state: dict[str, Any]) -> None:
    """Continues from what `save` returned, given the same task."""
    self.state, self.regime = int(state['state']), int(state['regime'])
    self._age = int(state.get('age', 0))
    self._dynamics.restore(state['steps'])
    self._episodes.restore(state['episodes'])


@functools.lru_cache(maxsize=64)
def regimes(mdp: mdp_lib.FiniteMdp, seed: int, episodes: int) -> np.ndarray:
  """[episodes] the regime after each reset of an environment with `seed`."""
  if mdp.switching.in_steps:
    raise errors.InputError('This needs a task that changes by episodes.')
  environment = FiniteEnvironment(mdp, seed=seed)
  history = np.zeros(episodes, int)
  for episode in range(episodes):
    environment.reset()
    history[episode] = environment.regime
  return history
