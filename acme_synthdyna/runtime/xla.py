"""Asks XLA for what makes long chains of small operations fast on a CPU.

None of it changes a global setting, or a result beyond rounding. It leans on
XLA's internals, so only the releases on which it has been tested are asked.
"""

from collections.abc import Callable
import functools
import os
import re
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
from packaging import version

# The one switch. Without tricks, every program is plain `jit` of plain JAX.
TRICKS = os.environ.get('SYNTHDYNA_PLAIN') != '1'
_FIRST_UNTESTED = 0, 13
# These need XLA's runtime, or are slow without its matrix library.
_UNFUSIBLE = re.compile(
  r'stablehlo\.(custom_call|scatter|sort|fft|convolution|cholesky|rng'
  r'|triangular_solve|select_and_scatter|infeed|outfeed)|chlo\.top_k'
  r'|dot_general.*: \(tensor<(\d+x){2,}f32>, tensor<(\d+x){2,}f32>\)'
  r'|dot_general.*x(?!f32)[a-z]'
)


def _is_cpu_since(*release: int) -> bool:
  installed = version.parse(jax.__version__).release
  is_tested = release <= installed < _FIRST_UNTESTED
  return TRICKS and is_tested and jax.default_backend() == 'cpu'


def fuses() -> bool:
  """Whether whole programs become single kernels here."""
  return _is_cpu_since(0, 6)


def jit(
  function: Callable[..., Any], *, matrices: bool = False, **keywords: Any
) -> Any:
  """`jax.jit` for a program that keeps to one thread.

  Args:
    function: what to compile.
    matrices: whether it multiplies matrices, with XLA's libraries. If not, it
      may use `fused`.
    **keywords: `jax.jit`'s.

  Returns:
    The compiled function.
  """
  options: dict[str, Any] = {}
  if _is_cpu_since(0, 6):
    options['xla_cpu_enable_concurrency_optimized_scheduler'] = False
  if _is_cpu_since(0, 6) and not _is_cpu_since(0, 7):
    # The last release whose older runtime compiles a whole program as one.
    options['xla_cpu_use_thunk_runtime'] = False
  if _is_cpu_since(0, 10) and not matrices:
    # A call into YNNPACK cannot be part of a fused kernel.
    options['xla_cpu_experimental_ynn_fusion_type'] = ''
  if _is_cpu_since(0, 10):
    options['xla_cpu_prefer_vector_width'] = 512
    # A long sum vectorises better whole than as a tree of short ones.
    options['xla_disable_hlo_passes'] = 'tree_reduction_rewriter'
    # Level 3 unrolls short rows, and then gathers across them.
    options['xla_backend_optimization_level'] = 2
  flags = os.environ.get('XLA_FLAGS', '')  # The user's own choices stand.
  if options := {k: v for k, v in options.items() if k not in flags}:
    keywords['compiler_options'] = options
  return jax.jit(function, **keywords)


def fused(function: Callable[..., Any], carry: Any, *inputs: Any) -> Any:
  """Calls `function` as one kernel, not one for each operation, if XLA can.

  Args:
    function: pure, with no traced values in its closure. Call this under `jit`.
    carry: its first argument, which goes through a loop into the result.
    *inputs: its other arguments.

  Returns:
    Its result.
  """
  arrays = jax.tree_util.tree_leaves((carry, inputs))
  # XLA aborts on a kernel with an argument that is empty, or never read.
  if not _is_cpu_since(0, 10) or not all(map(jnp.size, arrays)):
    return function(carry, *inputs)
  from jax.experimental import xla_metadata

  @jax.jit
  def call(carry: Any, inputs: tuple) -> tuple:
    result = function(carry, *inputs)
    leaves = jax.tree_util.tree_leaves((inputs, result))
    return result, [x.ravel()[:1] for x in leaves]

  result, read = call(carry, inputs)
  shapes = jax.eval_shape(lambda: (carry, inputs))
  if _UNFUSIBLE.search(call.lower(*shapes).as_text()):
    return result
  read[0] = xla_metadata.set_xla_metadata(
    read[0], xla_cpu_small_call='true', inlineable='false'
  )
  return jax.lax.optimization_barrier((result, read))[0]


def read_now(read: Callable[[Any], Any], index: Any) -> Any:
  """`read(index)`, for tables that are about to change.

  XLA may otherwise put off a read until after the change, and so copy the whole
  table at every step. It cannot see into a loop, even one of a single turn.

  Args:
    read: maps indices to what the tables hold there.
    index: a whole number from -1, or an array of them.

  Returns:
    Its result.
  """
  if not fuses():
    return read(index)
  shapes = jax.eval_shape(read, index)
  blank = jax.tree_util.tree_map(lambda x: jnp.zeros(x.shape, x.dtype), shapes)
  turns = jnp.int32(jnp.ravel(index)[0] >= -1)
  return jax.lax.fori_loop(0, turns, lambda i, _: read(index + i), blank)


@functools.cache
def prompt_device() -> Any:
  """A CPU device that computes in the caller's thread; or None, the default.

  Handing a small call to another thread costs more than the call itself.
  """
  if not _is_cpu_since(0, 6):
    return None
  from jaxlib import xla_client

  # With a pool of one, a matrix product stays in that thread too.
  with mock.patch.dict(os.environ, PJRT_NPROC='1'):
    client: Any = xla_client.make_cpu_client(asynchronous=False)
  return client.devices()[0]
