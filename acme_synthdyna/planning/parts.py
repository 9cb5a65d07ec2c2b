"""Reads the settings of a user's parts, and checks what the parts return.

A wrong shape would otherwise fail deep in a compiled loop, or be broadcast.
"""

from collections.abc import Mapping
import contextlib
import dataclasses
import inspect
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.planning import search_control
from acme_synthdyna.runtime import streams

# A run supplies the first three, and the last is Haiku's.
_NOT_SETTINGS = 'seed', 'config', 'discount', 'name'

Shape = tuple[int, ...]


def is_dataclass_instance(part: Any) -> bool:
  """Whether it is one, and not the class itself."""
  return dataclasses.is_dataclass(part) and not isinstance(part, type)


def defaults(part: Any) -> dict[str, Any]:
  """The plain keywords of a function or class, or a dataclass's own values."""
  if is_dataclass_instance(part):
    fields = (field for field in dataclasses.fields(part) if field.init)
    return _plain({field.name: getattr(part, field.name) for field in fields})
  with contextlib.suppress(TypeError, ValueError):  # It has no signature.
    keywords = inspect.signature(part).parameters
    return _plain({name: keyword.default for name, keyword in keywords.items()})
  return {}


def settings(part: Any) -> dict[str, Any]:
  """Its `defaults`, and the plain attributes of an object."""
  own = {} if isinstance(part, type) else getattr(part, '__dict__', {})
  return defaults(part) | _plain(own)


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
  return {
    name: value
    for name, value in values.items()
    if isinstance(value, int | float | str | None) and name not in _NOT_SETTINGS
  }


def prepared(parts: Mapping[str, Any]) -> dict[str, Any]:
  """The parts that were given, with a value function's class built."""
  given = {name: part for name, part in parts.items() if part is not None}
  if (values := given.get('value_function')) and callable(values):
    is_built = hasattr(values, 'apply') and not isinstance(values, type)
    given['value_function'] = values if is_built else values()
  for name, part in given.items():
    if type(part).__hash__ is None:
      raise errors.InputError(
        f'`{name}` must be hashable. For a dataclass, set frozen=True.'
      )
  return given


def check_shape(name: str, array: Any, *allowed: Shape) -> None:
  """Refuses an array that has none of these shapes."""
  shape = getattr(array, 'shape', () if np.isscalar(array) else None)
  if shape not in allowed:
    found = repr(array) if shape is None else shape
    raise errors.InputError(
      f'{name} must have shape {" or ".join(map(str, dict.fromkeys(allowed)))}'
      f', not {found}.'
    )


def check_action(name: str, action: Any, *allowed: Shape) -> None:
  """Refuses anything but indices of those shapes."""
  check_shape(name, action, *allowed)
  if not jnp.issubdtype(kind := jnp.result_type(action), jnp.integer):
    raise errors.InputError(f'{name} must have an integer dtype, not {kind}.')


def check_type(name: str, returned: Any, kind: type) -> None:
  """Refuses a result of another type."""
  if not isinstance(returned, kind):
    raise errors.InputError(f'{name} must return a {kind.__name__}.')


def _check_kept(name: str, before: types.Tree, after: types.Tree) -> None:
  old, new = (
    jax.tree_util.tree_map(
      lambda x: f'{jnp.result_type(x)}{list(jnp.shape(x))}', nest
    )
    for nest in (before, after)
  )
  if old != new:
    raise errors.InputError(
      f'{name} must keep its shapes and dtypes, but turns {old} into {new}.'
    )


def check_value_function(values: Any, size: int, outputs: int) -> None:
  """Traces each method once, for `size` features."""

  def trace() -> None:
    weights = values.init(streams.key(0), size, outputs)
    features, amounts = (jnp.zeros(x, jnp.float32) for x in (size, outputs))
    found = values.apply(weights, features)
    check_shape("The result of the value function's `apply`", found, (outputs,))
    after = values.update(weights, features, amounts)
    _check_kept("The value function's `update`", weights, after)

  with streams.fixed_key_settings():
    jax.eval_shape(trace)


def check_search(
  search: Any, problem: types.Problem, needs_policy: bool
) -> None:
  """Traces `observe` and `sample` once."""

  def trace(real: types.Transition, draw: jax.Array) -> None:
    state, whose = search.init(), "The search control's"
    visit = real.features, real.target_probabilities, real.action
    after = search.observe(state, search_control.Start(*visit), draw)
    _check_kept(f'{whose} `observe`', state, after)
    start = search.sample(state, draw)
    check_type(f'{whose} `sample`', start, search_control.Start)
    check_shape(f'{whose} `features`', start.features, (problem.num_features,))
    if start.action is not None:
      check_action(f'{whose} `action`', start.action, ())
    if needs_policy:
      name = f'{whose} `target_probabilities`'
      check_shape(name, start.target_probabilities, (problem.num_actions,))

  jax.eval_shape(trace, problem.blank(), np.float32(0))
