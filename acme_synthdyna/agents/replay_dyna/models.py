"""Sample models: the protocol, and replay."""

from typing import Any, Protocol

import jax

from acme_synthdyna import types
from acme_synthdyna.agents.replay_dyna import config as config_lib
from acme_synthdyna.planning import memory


class SampleModel(Protocol):
  """Supplies transitions to plan with. Built as `Model(config, problem)`."""

  def init(self) -> Any:
    """Returns the first state, a pytree of arrays."""

  def observe(self, state: Any, transition: types.Transition) -> Any:
    """Returns the state after a real transition."""

  def sample(self, state: Any, draw: jax.Array) -> types.Transition:
    """Returns one transition, given one uniform number."""


class Replay:
  """Samples stored transitions uniformly."""

  def __init__(self, config: config_lib.Config, problem: types.Problem):
    self._replay_terminal = config.replay_terminal
    self._memory = memory.Memory(problem.blank(), config.memory_capacity)

  def init(self) -> memory.MemoryState:
    return self._memory.init()

  def observe(
    self, state: memory.MemoryState, transition: types.Transition
  ) -> memory.MemoryState:
    keep = self._replay_terminal | (transition.discount > 0)
    return self._memory.add(state, transition, keep)

  def sample(
    self, state: memory.MemoryState, draw: jax.Array
  ) -> types.Transition:
    # An empty memory gives zeros, which change no weight.
    return self._memory.sample(state, draw)
