"""XLA settings that make long loops of small operations fast on a CPU.

XLA aborts the process on a flag that it lacks, so each goes only to the
releases on which it has been tested. All others run as they come.
"""

from importlib import metadata
import os
from typing import Any

from packaging import version

_FIRST_UNTESTED = 0, 13


def _since(*release: int) -> bool:
  installed = version.parse(metadata.version('jaxlib')).release
  return release <= installed < _FIRST_UNTESTED


def tune_for_small_models() -> None:
  """Changes JAX's global settings. Call it before JAX first computes.

  The launchers call this; importing the library does not, because it affects
  every JAX program in the process. Flags already in `XLA_FLAGS` are kept.
  """
  if _since(0, 10):
    flags = [
      # Compiles a loop into one kernel instead of dispatching each operation.
      '--xla_backend_extra_options='
      f'xla_cpu_small_while_loop_byte_threshold={2**40}',
      # A call into YNNPACK within a loop would prevent that.
      '--xla_cpu_experimental_ynn_fusion_type=',
    ]
    existing = os.environ.get('XLA_FLAGS', '')
    new = [flag for flag in flags if flag.partition('=')[0] not in existing]
    os.environ['XLA_FLAGS'] = ' '.join([*new, existing]).strip()
  if _since(0, 6):
    import jax

    # Handing a small call to another thread costs more than the call.
    jax.config.update('jax_cpu_enable_async_dispatch', False)


def one_thread() -> dict[str, Any]:
  """Keywords of `jax.jit` that keep one program's operations in sequence."""
  option = {'xla_cpu_enable_concurrency_optimized_scheduler': False}
  return {'compiler_options': option} if _since(0, 6) else {}
