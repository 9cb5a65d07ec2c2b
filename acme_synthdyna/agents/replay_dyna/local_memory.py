"""A memory of what follows each place, which is a state and an action.

A new step wears away only what is known of its own place. So the rest of the
task is remembered, however long the agent stays in a part that has changed
(Rahimi-Kalahroudi et al., 2023). How fast it wears is ours, and tunes itself.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from acme_synthdyna import types
from acme_synthdyna.agents.replay_dyna import config as config_lib
from acme_synthdyna.planning import mixture
from acme_synthdyna.planning import places
from acme_synthdyna.planning import search_control
from acme_synthdyna.planning import step_rules
from acme_synthdyna.runtime import products

# Each is the least share that the latest step has in a place's estimate.
_RATES = step_rules.SHARES
_CAUTION = mixture.Caution(floor=1e-5, temperature=2.0)

Value = Callable[[jax.Array], jax.Array]


class Outcomes(NamedTuple):
  """What is known of P places, each with up to K distinct outcomes.

  Attributes:
    slots: where each place is kept.
    rows: [P, K, 1 + d] each outcome's discount and next features.
    keys: [P, K] their hashes.
    estimates: [P, 1 + K] the mean reward, and the chance of each outcome.
    offsets: [P, rates, 1 + K] how far from that each rate's own estimate is.
    tallies: [P, 2] the number of visits, and the latest importance ratio.
    judge: how well each rate has predicted.
  """

  slots: places.Index
  rows: jax.Array
  keys: jax.Array
  estimates: jax.Array
  offsets: jax.Array
  tallies: jax.Array
  judge: mixture.Judge


class LocalMemory:
  """Averages over a place's whole past, until it is seen to change."""

  def __init__(self, config: config_lib.Config, problem: types.Problem):
    self._discount, self._width = config.discount, 1 + problem.num_features
    self._kept = min(config.outcomes_kept, config.memory_capacity)
    self.num_places = config.memory_capacity // self._kept

  def init(self) -> Outcomes:
    def zeros(*shape: int, dtype: str = 'float32') -> jax.Array:
      return jnp.zeros((self.num_places, *shape), dtype)

    return Outcomes(
      places.Index.empty(self.num_places),
      zeros(self._kept, self._width),
      zeros(self._kept, dtype='uint32'),
      zeros(1 + self._kept),
      zeros(len(_RATES), 1 + self._kept),
      zeros(2),
      mixture.first(len(_RATES)),
    )

  def observe(
    self, state: Outcomes, real: types.Transition, value: Value
  ) -> Outcomes:
    """The memory after a real step; `value` gives a state's from features."""
    slots, slot, is_new = state.slots.add(
      places.key(real.features, real.action)
    )
    held, keys, estimate, offsets, tally = places.take(state[1:-1], slot)
    visits = 1 + ~is_new * tally[0]
    rivals = ~is_new * (estimate[None] + offsets)

    row = jnp.append(jnp.float32(real.discount), real.next_features)
    key = places.key(row)
    # A new outcome takes the place, and the chance, of the least likely.
    chances = ~is_new * estimate[1:]
    is_seen = jnp.arange(self._kept) == jnp.argmin(
      jnp.where(keys == key, -1, chances)
    )
    seen = jnp.append(jnp.float32(real.reward), is_seen)
    rows = jnp.where(is_seen[:, None], row[None], held)

    worths = self._worths(rows, value)
    surprises = (visits > 1) * products.dot(seen[None] - rivals, worths)
    judge, pulls = step_rules.judged(
      state.judge, surprises, real._replace(ratio=1.0), 0.0, caution=_CAUTION
    )
    rivals += jnp.maximum(_RATES, 1 / visits)[:, None] * (seen[None] - rivals)
    estimate, offsets = mixture.blend(rivals, judge.shares, pulls)
    return Outcomes(
      slots,
      places.put(state.rows, slot, rows),
      places.put(state.keys, slot, jnp.where(is_seen, key, keys)),
      places.put(state.estimates, slot, estimate),
      places.put(state.offsets, slot, offsets),
      places.put(state.tallies, slot, jnp.append(visits, real.ratio)),
      judge,
    )

  def expect(
    self, state: Outcomes, start: search_control.Start, value: Value
  ) -> types.Transition:
    """A terminal transition that pays the mean target of a place's outcomes.

    Args:
      state: the memory.
      start: the place. With no outcomes it stays put, as in Dyna-Q+, and is
        learned from only if it has a bonus.
      value: maps features to their state's value.

    Returns:
      The transition.
    """
    found = state.slots.find(places.key(start.features, start.action))
    is_known, slot = found >= 0, jnp.maximum(found, 0)
    target = jnp.where(
      is_known,
      products.dot(
        state.estimates[slot], self._worths(state.rows[slot], value)
      ),
      self._discount * value(jnp.asarray(start.features)),
    )
    ratio = jnp.where(is_known, state.tallies[slot, 1], start.bonus > 0)
    return types.Transition(
      features=start.features,
      reward=start.bonus + target,
      discount=jnp.float32(0),
      next_features=jnp.zeros_like(start.features),
      action=start.action,
      ratio=start.is_wanted * ratio,
    )

  def _worths(self, rows: jax.Array, value: Value) -> jax.Array:
    """[1 + K] what each entry of an estimate adds to a target."""
    later = self._discount * rows[:, 0] * jax.vmap(value)(rows[:, 1:])
    return jnp.append(jnp.float32(1), later)
