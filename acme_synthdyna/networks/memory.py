"""A network's replay, which keeps each observation once, in its own dtype."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.features import inputs as inputs_lib
from acme_synthdyna.networks import config as config_lib
from acme_synthdyna.planning import memory
from acme_synthdyna.runtime import streams

# A draw is raised to this power to give a step's age, which favours new steps.
_RECENCY = 1.7
# A write that is not kept must land on no row that is held.
_SPARE_ROWS = 2


class Rows(NamedTuple):
  """A row for each observation, with the step that led to it.

  Attributes:
    observations: [rows, size] for each part of an observation.
    steps: [rows, 5] whether a step led here, and its action, reward, discount
      and importance ratio. No step leads to an episode's first observation.
    added: how many rows were ever added.
    latest: the last row's observation. Reading it there would copy the rows.
  """

  observations: list[jax.Array]
  steps: jax.Array
  added: jax.Array
  latest: jax.Array

  def newest_slots(self, count: int) -> np.ndarray:
    """On the host: where the latest rows are, the oldest first."""
    rows = len(self.steps)
    return memory.newest_slots(self.added, min(count, rows - _SPARE_ROWS), rows)

  def newest(self, count: int) -> 'Rows':
    """On the host: the first rows of one that saw only the latest steps."""
    slots = self.newest_slots(count)
    added: Any = np.int32(len(slots))
    seen = [rows[slots] for rows in self.observations]
    return Rows(seen, self.steps[slots], added, self.latest)


class StepReplay:
  """A sample model whose transitions span up to `return_steps` real ones."""

  def __init__(
    self, config: config_lib.ReplayConfig, inputs: inputs_lib.Inputs
  ):
    self._config, self._inputs = config, inputs
    self._held = config.memory_capacity + 1
    self._rows = self._held + _SPARE_ROWS

  def init(self) -> Rows:
    return Rows(
      [jnp.zeros((self._rows, x.size), x.dtype) for x in self._inputs.parts],
      jnp.zeros((self._rows, 5), jnp.float32),
      jnp.int32(0),
      jnp.full(sum(x.size for x in self._inputs.parts), jnp.inf, jnp.float32),
    )

  def observe(self, state: Rows, transition: types.Transition) -> Rows:
    real = transition
    keep = getattr(self._config, 'replay_terminal', True) | (real.discount > 0)
    # Steps may come from several actors, so they need not follow each other.
    starts = real.first | (state.latest != real.features).any()
    state = self._write(state, real.features, (0,) * 5, keep & starts)
    step = 1, real.action, real.reward, real.discount, real.ratio
    return self._write(state, real.next_features, step, keep)

  def sample(self, state: Rows, draw: jax.Array) -> types.Transition:
    size, start = jnp.minimum(state.added, self._held), self._pick(state, draw)
    ahead = start + 1 + jnp.arange(self._config.return_steps, dtype=jnp.int32)
    steps = state.steps[ahead % self._rows]

    # A memory that is empty gives a ratio of 0, which changes no weight.
    end, ratio = start, jnp.float32(size > 0)
    reward, later = jnp.float32(0), jnp.float32(1)
    follows = jnp.bool_(True)
    for index, (is_step, _, paid, discount, weight) in enumerate(steps):
      follows &= (is_step > 0) & (ahead[index] < state.added)
      carried = later * (self._config.discount if index else 1)
      reward += follows * carried * paid
      later = jnp.where(follows, carried * discount, later)
      ratio *= jnp.where(follows, weight, 1)
      end += follows
    return types.Transition(
      self._observation(state, start),
      reward,
      later,
      self._observation(state, end),
      jnp.int32(steps[0, 1]),
      ratio,
    )

  def window(
    self, state: Rows, draw: jax.Array, length: int
  ) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Rows that follow each other, from one that a step leaves.

    Args:
      state: the memory.
      draw: a uniform number.
      length: how many steps there is room for.

    Returns:
      [length + 1] their places, [length + 1, d] their observations, and
      [length, 5] the steps between them, which are zeros where there is none.
    """
    indices = self._pick(state, draw) + jnp.arange(length + 1, dtype=jnp.int32)
    places = indices % self._rows
    steps = state.steps[places[1:]] * (indices[1:, None] < state.added)
    seen = jax.vmap(self._observation, (None, 0))(state, indices)
    return places, seen, steps

  def _pick(self, state: Rows, draw: jax.Array) -> jax.Array:
    size = jnp.minimum(state.added, self._held)
    start = state.added - 2 - streams.to_index(draw**_RECENCY, size - 1)
    # Nothing follows an episode's last observation, so take the next first.
    return start + (state.steps[(start + 1) % self._rows, 0] == 0)

  def _observation(self, state: Rows, index: jax.Array) -> jax.Array:
    row = index % self._rows
    return jnp.concatenate([jnp.float32(x[row]) for x in state.observations])

  def _write(
    self, state: Rows, vector: types.Array, step: tuple, keep: types.Scalar
  ) -> Rows:
    def written(rows: jax.Array, row: jax.Array) -> jax.Array:
      return jax.lax.dynamic_update_index_in_dim(
        rows, row.ravel().astype(rows.dtype), state.added % self._rows, 0
      )

    return Rows(
      list(map(written, state.observations, self._inputs.split(vector))),
      written(state.steps, jnp.stack(list(map(jnp.float32, step)))),
      state.added + keep,
      jnp.where(keep, vector, state.latest),
    )
