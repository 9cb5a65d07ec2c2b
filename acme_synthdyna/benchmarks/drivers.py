"""Times the two drivers beside the plain JAX way, each in a fresh process."""

from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
import dataclasses
import time
from typing import Any

import acme
from acme.utils import loggers
import numpy as np

from acme_synthdyna.agents import acme_dqn
from acme_synthdyna.agents import presets
from acme_synthdyna.benchmarks import baselines
from acme_synthdyna.benchmarks import cases
from acme_synthdyna.benchmarks import timing
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.experiments.workers import scheduling
from acme_synthdyna.planning import loop
from acme_synthdyna.runtime import loopback

Case = cases.Case
Timing = timing.Timing

# A case is as long as our side can run in about this time, up to the paper's.
_SECONDS = 3.0


def _enough_steps(run_for: Callable[[int], float], seconds: float) -> int:
  steps, fixed = 60, min(run_for(1) for _ in range(2))
  while steps < cases.HALLWAY_STEPS and run_for(steps) - fixed < seconds / 2:
    steps = min(2 * steps, cases.HALLWAY_STEPS)
  return steps


def _fits(case: Case) -> bool:
  algorithm, _ = case.make_runs()[0].wiring().split
  return (case.runs or 1) * loop.state_bytes(algorithm) <= cases.MAX_BYTES


def _time_compiled(case: Case) -> tuple[Case, Timing]:
  planned, workers = scheduling.plan(case.make_runs())

  def run_for(steps: int, chosen: Sequence[driving.Runs]) -> float:
    setup = dataclasses.replace(planned[0][0].setup, steps=steps)
    work = [[dataclasses.replace(r, setup=setup) for r in p] for p in chosen]
    driving.needs(work[0][0])
    with futures.ThreadPoolExecutor(workers) as pool:
      return timing.seconds(lambda: list(pool.map(driving.drive, work)))

  compiling, trial = run_for(1, planned[:1]), planned[:workers]
  steps = case.steps or _enough_steps(
    lambda steps: run_for(steps, trial),
    max(_SECONDS * len(trial) / len(planned), 0.05),
  )
  steady = run_for(steps, planned)
  measured = Timing(compiling, steady, timing.peak_mebibytes())
  return case._replace(steps=steps), measured


def _time_vmapped_scan(case: Case) -> Timing:
  seeds = np.arange(case.runs, dtype=np.uint32)
  program: Any = baselines.vmapped_scan(case.make_runs()[0], case.steps)
  started = time.perf_counter()
  compiled = program.lower(seeds).compile()
  compiling = time.perf_counter() - started
  steady = timing.seconds(lambda: np.asarray(compiled(seeds)))
  return Timing(compiling, steady, timing.peak_mebibytes())


def time_loop(case: Case, plain: bool = False) -> tuple[Case, Timing]:
  """An agent, or its baseline, in `acme.EnvironmentLoop`."""
  (run,) = case.make_runs()
  task = run.setup.load()
  if plain:
    agent = baselines.CallPerStep(run)
  else:
    agent = run.preset.agent(
      task.spec, run.config, seed=0, features=task.features, **run.preset.parts
    )
  acme_loop = acme.EnvironmentLoop(
    task.make_environment(0), agent, logger=loggers.NoOpLogger()
  )

  def work(steps: int) -> None:
    acme_loop.run(num_steps=steps)
    agent.update(wait=True)

  compiling = timing.seconds(work, 30)
  steps = case.steps or _enough_steps(
    lambda steps: timing.seconds(work, steps), _SECONDS * 2 / 3
  )
  steady = timing.seconds(work, steps)
  measured = Timing(compiling, steady, timing.peak_mebibytes())
  return case._replace(steps=steps), measured


def _time_dqn(case: Case) -> Timing:
  result = (driving.drive(case.make_runs()) or [])[0]
  return Timing(np.nan, result.seconds, np.nan)


def time_drivers(
  agents: Sequence[str],
  runs: Sequence[int] = (1, 30, 1_000),
  features: Sequence[int] = (15, 1_000, 10_000),
  *,
  in_loop: bool = True,
  steps: int | None = None,
  settings: dict[str, Any] | None = None,
) -> Iterator[dict[str, Any]]:
  """Yields a row for each case as it is timed.

  Each number of runs is timed at the first number of features, and each other
  number of features with 4 runs. Past 15 features, a case that needs over 1 GiB
  is left out.

  Args:
    agents: their names.
    runs: the numbers of runs.
    features: the numbers of features; 15 is the task's own one-hot vector.
    in_loop: whether to time Acme's loop too, with DQN where it is installed.
    steps: the length of every run; by default it suits each case.
    settings: override the tuned ones.

  Yields:
    The case, both sides' timings, and the ratio of their steady times.
  """
  sizes = [(count, features[0]) for count in runs]
  sizes += [(cases.RUNS_FOR_FEATURES, size) for size in features[1:]]
  sizes += [(0, size) for size in features if in_loop]
  for agent in agents:
    presets.load(agent)
  if in_loop and 'replay_dyna_q' in agents and acme_dqn.is_installed():
    loopback.check_child()
  for agent in agents:
    for count, size in sizes:
      case = Case(agent, count, size, steps or 0, settings or {})
      if size <= cases.HALLWAY_FEATURES or timing.in_new_process(_fits, case):
        yield from _compare(case)


def _compare(case: Case) -> Iterator[dict[str, Any]]:
  if case.runs:
    case, ours = timing.in_new_process(_time_compiled, case)
    plain = timing.in_new_process(_time_vmapped_scan, case)
    yield _row(case, 'jit(vmap(scan))', ours, plain)
    return
  case, ours = timing.in_new_process(time_loop, case)
  _, plain = timing.in_new_process(time_loop, case, True)
  yield _row(case, 'a call a step', ours, plain)
  is_rival = case[:3] == ('replay_dyna_q', 0, cases.HALLWAY_FEATURES)
  if is_rival and acme_dqn.is_installed():
    dqn = case._replace(agent='acme_dqn', settings={})
    yield _row(case, "Acme's DQN", ours, timing.in_new_process(_time_dqn, dqn))


def _row(
  case: Case, baseline: str, ours: Timing, plain: Timing
) -> dict[str, Any]:
  row = {
    'agent': case.agent,
    'baseline': baseline,
    'runs': case.runs or 1,
    'features': case.features,
    'steps': case.steps,
    'ratio': plain.steady / ours.steady,
    'steps_per_s': round((case.runs or 1) * case.steps / ours.steady),
  }
  for side, measured in ('', ours), ('plain_', plain):
    row |= {
      f'{side}steady_s': measured.steady,
      f'{side}compile_s': measured.compile,
      f'{side}MiB': measured.memory,
    }
  return row
