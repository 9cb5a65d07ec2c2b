"""A reference line, not a learner: it is told the regimes and switch rate."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import components
from acme_synthdyna import types
from acme_synthdyna.agents import presets
from acme_synthdyna.environments import exact
from acme_synthdyna.environments import tasks
from acme_synthdyna.planning import algorithm
from acme_synthdyna.planning import settings
from acme_synthdyna.runtime import products


@dataclasses.dataclass(frozen=True)
class Filter(algorithm.Algorithm[settings.Config]):
  """Tracks the chance of each regime, and predicts the mean of their values.

  It takes switches to be random, and so does not count episodes.
  """

  task: tasks.Task

  def init(self, weights: jax.Array, key: jax.Array) -> tuple:
    mdp, tables = self.task.mdp, self.task.tables
    moves, rewards = exact.chain(mdp, tables.target)
    system = np.eye(mdp.num_states)[None] - self.config.discount * jnp.float32(
      moves
    )
    values = jnp.linalg.solve(system, jnp.float32(rewards)[..., None])[..., 0]
    return jnp.full(mdp.num_regimes, 1 / mdp.num_regimes), values

  def _state(self, features: types.Array) -> jax.Array:
    gaps = self.task.tables.features[:-1] - features[None]
    return products.dot(gaps, gaps).argmin()

  def value(self, state: algorithm.State, features: types.Array) -> jax.Array:
    return products.dot(state.memory, state.model[:, self._state(features)])

  def update(
    self,
    state: algorithm.State,
    transition: types.Transition,
    noise: algorithm.Noise,
  ) -> algorithm.State:
    mdp = self.task.mdp
    chances, next_states, rewards = (
      jnp.asarray(table)[:, self._state(transition.features), transition.action]
      for table in (mdp.probabilities, mdp.next_states, mdp.rewards)
    )
    ended = transition.discount == 0
    reached = jnp.where(
      ended, mdp.num_states, self._state(transition.next_features)
    )
    matches = (next_states == reached) & (rewards == transition.reward)
    belief = state.memory * products.dot(chances, matches)
    belief /= belief.sum()
    if mdp.num_regimes > 1:
      elsewhere = (1 - belief) / (mdp.num_regimes - 1)
      belief += ended * (elsewhere - belief) / mdp.switching.period
    return state._replace(memory=belief)


class BayesFilter(components.Agent):
  """The filter as an agent, built with the keyword `task`."""

  algorithm_type = Filter
  config_type = settings.Config


PRESET = presets.Preset(
  BayesFilter,
  'A reference line that is told the regimes and the switch rate',
  told_the_task=True,
)
