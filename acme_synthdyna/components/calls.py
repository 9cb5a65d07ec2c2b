"""The compiled calls through which a Learner reaches its algorithm."""

from collections.abc import Callable
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.planning import loop
from acme_synthdyna.runtime import rows as rows_lib
from acme_synthdyna.runtime import streams
from acme_synthdyna.runtime import xla


class Calls(NamedTuple):
  """Compiled functions. A carry is the traced settings and State, packed.

  Attributes:
    init: maps traced settings, a seed and any weights to a carry.
    pack: maps traced settings and a State to a carry.
    state: maps a carry to its State.
    field: maps a carry and a name to that field of its State.
    values: maps a carry, [n, d] features and `per_action` to their values.
    advance: maps a carry, which it consumes, and a request to the next carry
      and a reply. A request joins a count, features to ask about, and rows of
      which that many are transitions. A reply joins rows of Steps, the value,
      in control the action values and both policies, and `diverged`.
    advance_untrained: the same, and cheaper, where no training falls due.
    plan: maps a carry, which it consumes, to one after more planning. It takes
      the first draw, and the rounds to take now, those left and their total.
    imagine: maps a carry and a draw's number to what it would plan with.
  """

  init: Callable
  pack: Callable
  state: Callable
  field: Callable
  values: Callable
  advance: Callable
  advance_untrained: Callable
  plan: Callable
  imagine: Callable


@functools.lru_cache(maxsize=64)
def build(
  key: loop.Algorithm, probe: loop.Probe | None, losses: tuple[str, ...]
) -> Calls:
  """The calls for an algorithm's `split`, which record a probe and losses."""
  packer = rows_lib.Packer((key.split()[1], loop.state_shapes(key)))
  layout, (size, actions) = rows_lib.Layout(key.problem.blank()), key.problem

  def init(settings: jax.Array, *start: jax.Array) -> rows_lib.Packed:
    return packer.pack((settings, loop.init(key.with_traced(settings), *start)))

  def field(carry: rows_lib.Packed, name: str) -> types.Tree:
    state = packer.unpack(carry)[1]
    return key.shown_weights(state) if name == 'weights' else state.model

  def values(
    carry: rows_lib.Packed, features: jax.Array, per_action: bool
  ) -> jax.Array:
    settings, state = packer.unpack(carry)
    algorithm = key.with_traced(settings)
    value = algorithm.action_values if per_action else algorithm.value
    return jax.vmap(lambda x: algorithm.shown_values(state, value(state, x)))(
      features
    )

  def advance(
    carry: rows_lib.Packed, request: jax.Array, may_train: bool = True
  ) -> tuple:
    settings, state = packer.unpack(carry)
    algorithm = key.with_traced(settings)
    count, asked, rows = jnp.split(request, [1, 1 + size])
    rows = rows.reshape(-1, layout.width)
    state, _, steps = loop.interact(
      algorithm,
      state,
      source=lambda _, __, index: ((), layout.unpack(loop.at(rows, index)), ()),
      world=(),
      size=len(rows),
      count=jnp.int32(count[0]),
      probe=probe,
      losses=losses,
      may_train=may_train,
    )
    shown = functools.partial(algorithm.shown_values, state)
    answer = [shown(algorithm.value(state, asked))[None]]
    if algorithm.is_control:
      uniform = np.full(actions, 1 / actions, np.float32)
      answer += [
        shown(algorithm.action_values(state, asked)),
        jnp.float32(algorithm.behaviour(state, asked, uniform)),
        jnp.float32(algorithm.target(state, asked, uniform)),
      ]
    diverged = state.diverged | ~jnp.isfinite(jnp.concatenate(answer)).all()
    reply = jnp.concatenate([steps.ravel(), *answer, diverged[None]])
    return packer.pack((settings, state._replace(diverged=diverged))), reply

  def further_noise(state: loop.State, number: jax.Array) -> types.Tree:
    stream = streams.Stream.FURTHER_PLANNING
    return loop.at(
      loop.draw_noise(state.seed, stream, number, 1, key.update_noise), 0
    )

  def plan(
    carry: rows_lib.Packed,
    first: jax.Array,
    count: jax.Array,
    left: jax.Array,
    total: jax.Array,
  ) -> rows_lib.Packed:
    settings, state = packer.unpack(carry)
    algorithm = key.with_traced(settings)

    def one(index: jax.Array, state: loop.State) -> loop.State:
      noise = further_noise(state, first + index)
      return algorithm.plan_further(state, noise, (left - index) / total)

    state = jax.lax.fori_loop(0, count, one, state)
    diverged = state.diverged | ~loop.is_bounded(
      algorithm, state, jnp.zeros(())
    )
    return packer.pack((settings, state._replace(diverged=diverged)))

  def imagine(carry: rows_lib.Packed, number: jax.Array) -> types.Tree:
    settings, state = packer.unpack(carry)
    return key.with_traced(settings).imagine(
      state, further_noise(state, number)
    )

  def stepping(function: Callable) -> Callable:
    matrices = key.multiplies_matrices
    whole = function if matrices else functools.partial(xla.fused, function)
    return xla.jit(whole, matrices=matrices, donate_argnums=0)

  return Calls(
    streams.fixed_key_settings()(jax.jit(init)),
    jax.jit(lambda *both: packer.pack(both)),
    jax.jit(lambda carry: packer.unpack(carry)[1]),
    jax.jit(field, static_argnums=1),
    jax.jit(values, static_argnums=2),
    stepping(advance),
    stepping(functools.partial(advance, may_train=False)),
    stepping(plan),
    jax.jit(imagine),
  )
