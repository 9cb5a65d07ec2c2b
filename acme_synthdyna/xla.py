"""Compiler flags that make long loops of small operations fast on a CPU."""

from importlib import metadata
import os

from packaging import version


def tune_for_small_models() -> None:
  """Adds the flags to `XLA_FLAGS`. Call it before JAX first computes.

  The launchers call this; importing the library does not, because the flags
  apply to every JAX program in the process. Flags already set take precedence.
  """
  # Compiles a whole loop into one kernel instead of dispatching each operation.
  flags = [
    '--xla_backend_extra_options='
    f'xla_cpu_small_while_loop_byte_threshold={2**40}'
  ]
  # A library call inside a loop prevents that. XLA aborts on a flag that it
  # does not know, so this one goes only to releases that are known to have it.
  if (0, 10) <= version.parse(metadata.version('jaxlib')).release < (0, 13):
    flags.append('--xla_cpu_experimental_ynn_fusion_type=')
  existing = os.environ.get('XLA_FLAGS', '')
  new = [flag for flag in flags if flag.partition('=')[0] not in existing]
  os.environ['XLA_FLAGS'] = ' '.join([*new, existing]).strip()
