"""Times `synthdyna reproduce` from a cold start, beside the plain JAX way."""

from collections.abc import Iterator
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np

from acme_synthdyna.benchmarks import baselines
from acme_synthdyna.benchmarks import cases
from acme_synthdyna.benchmarks import timing
from acme_synthdyna.papers import hallway

# The plain way gets a lighter job: a quarter of our training batch.
_PLAIN_SYNTHDYNA = {
  'batch_size': 32,
  'planning_step_size': 0.1,
  'learning_rate': 3e-4,
}


def _run_plain(shares_noise: bool) -> None:
  ((agents, _, seeds),) = hallway.RUNS
  size = 1, cases.HALLWAY_FEATURES, cases.HALLWAY_STEPS
  for agent in map(str, agents):
    settings = _PLAIN_SYNTHDYNA if agent == 'synthdyna' else {}
    (run,) = cases.Case(agent, *size, settings).make_runs()
    algorithm = run.wiring().algorithm
    if agent == 'synthdyna' and not shares_noise:
      algorithm = baselines.IndependentNoise(
        run.config, algorithm.problem, baselines.plain_generator
      )
    program = baselines.vmapped_scan(run, cases.HALLWAY_STEPS, algorithm)
    program(np.array(seeds, np.uint32)).block_until_ready()


def _run_ours() -> None:
  with tempfile.TemporaryDirectory() as folder:
    module = 'acme_synthdyna.launchers.reproduce'
    command = sys.executable, '-m', module, f'--output_dir={folder}'
    subprocess.run(command, check=True, capture_output=True)


def time_reproduce() -> Iterator[dict[str, Any]]:
  """Yields a row for each baseline. Only our side stores and draws results."""
  ours = timing.seconds(_run_ours)
  for name, shares_noise in ('independent', False), ('shared', True):
    plain = timing.seconds(timing.in_cold_process, _run_plain, shares_noise)
    row = {'baseline': f'jit(vmap(scan)), {name} noise', 'ratio': plain / ours}
    yield row | {'seconds': ours, 'plain_seconds': plain}
