"""An algorithm compiled for a learner, with as few arrays a call as can be.

Each array that enters or leaves a jitted call costs about 5 microseconds, which
is more than most algorithms take to learn from a step.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import streams
from acme_synthdyna import types
from acme_synthdyna import xla
from acme_synthdyna.planning import loop
from acme_synthdyna.planning import rows as rows_lib

_SMALL_SIZE, _SMALL_DTYPES = 2_048, (np.float32, np.int32, np.uint32, np.bool_)

# A state and its traced settings: the small arrays joined, and the rest. It is
# a plain tuple so that no Python, and so no Ctrl-C, runs as a call returns it.
Carry = tuple[jax.Array, list[jax.Array]]


class Program:
  """The compiled functions that all learners with the same shapes share.

  Attributes:
    shapes: those of a `loop.State`.
    init: maps traced settings, a seed and weights to a Carry.
    advance: maps a Carry, which it consumes, and [n + 1] transition rows to the
      next Carry and a vector. The last row is a request: its `action` counts
      the real rows, and its `features` are evaluated after them. The vector
      joins n rows of Steps, the value, any action values, and `diverged`.
    pack: maps traced settings and a State to a Carry.
    state: maps a Carry to its State.
    values: maps a Carry and [n, d] features to their values.
    variables: maps a Carry to its weights and its model.
  """

  def __init__(self, key: loop.Algorithm, probe: loop.Probe | None):
    self._key, self._probe = key, probe
    self.shapes = loop.state_shapes(key)
    self._structure: types.Tree
    self._leaves, self._structure = jax.tree_util.tree_flatten(
      (key.split()[1], self.shapes)
    )
    self._is_small = [
      leaf.size <= _SMALL_SIZE and leaf.dtype in _SMALL_DTYPES
      for leaf in self._leaves
    ]
    self.init = streams.fixed_key_settings()(jax.jit(self._init))
    self.advance = xla.jit(
      functools.partial(xla.fused, self._advance), donate_argnums=0
    )
    self.pack = jax.jit(self._pack)
    self.state = jax.jit(lambda carry: self._unpack(carry)[1])
    self.values = jax.jit(self._values)
    self.variables = jax.jit(self._variables)

  def _pack(self, values: jax.Array, state: loop.State) -> Carry:
    small, large = [], []
    leaves = jax.tree_util.tree_leaves((values, state))
    for leaf, is_small in zip(leaves, self._is_small, strict=True):
      if not is_small:
        large.append(leaf)
      elif leaf.dtype == bool:
        small.append(jnp.uint32(leaf).ravel())
      else:
        small.append(jax.lax.bitcast_convert_type(leaf, jnp.uint32).ravel())
    return jnp.concatenate(small), large

  def _unpack(self, carry: Carry) -> tuple[jax.Array, loop.State]:
    small, large = carry[0], iter(carry[1])
    leaves, start = [], 0
    for like, is_small in zip(self._leaves, self._is_small, strict=True):
      if not is_small:
        leaves.append(next(large))
        continue
      bits = small[start : start + like.size].reshape(like.shape)
      start += like.size
      is_bool = like.dtype == bool
      leaves.append(
        bits > 0 if is_bool else jax.lax.bitcast_convert_type(bits, like.dtype)
      )
    return self._structure.unflatten(leaves)

  def _init(
    self, values: jax.Array, seed: jax.Array, weights: jax.Array
  ) -> Carry:
    return self._pack(
      values, loop.init(self._key.with_traced(values), seed, weights)
    )

  def _values(self, carry: Carry, features: jax.Array) -> jax.Array:
    values, state = self._unpack(carry)
    value = functools.partial(self._key.with_traced(values).value, state)
    return jax.vmap(value)(features)

  def _variables(self, carry: Carry) -> tuple[jax.Array, types.Tree]:
    _, state = self._unpack(carry)
    return state.weights, state.model

  def _advance(self, carry: Carry, rows: jax.Array) -> tuple[Carry, jax.Array]:
    values, state = self._unpack(carry)
    algorithm = self._key.with_traced(values)
    layout = rows_lib.transition_layout(algorithm.problem)
    request = layout.unpack(rows[-1])
    state, steps = loop.advance(
      algorithm, state, layout.unpack(rows[:-1]), request.action, self._probe
    )
    answer = algorithm.value(state, request.features)[None]
    if algorithm.is_control:
      answer = jnp.append(
        answer, algorithm.action_values(state, request.features)
      )
    diverged = state.diverged | ~jnp.isfinite(answer).all()
    output = jnp.concatenate([steps.ravel(), answer, diverged[None]])
    return self._pack(values, state._replace(diverged=diverged)), output


compiled = functools.lru_cache(maxsize=64)(Program)
