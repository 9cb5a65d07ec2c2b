"""Times users' kinds of work beside hand-written JAX: tiles, networks, Taxi."""

from collections.abc import Callable, Iterator
from concurrent import futures
import functools
from importlib import util
import time
from typing import Any, NamedTuple

import acme
from acme.utils import loggers
import jax
import jax.numpy as jnp
import loky
import numpy as np

from acme_synthdyna.benchmarks import timing
from acme_synthdyna.benchmarks.handwritten import actor
from acme_synthdyna.benchmarks.handwritten import dqn
from acme_synthdyna.benchmarks.handwritten import tiles
from acme_synthdyna.environments import gymnasium_tasks
from acme_synthdyna.environments import gymnax_tasks
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import setups
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.experiments.workers import scheduling

_CAR, _TILINGS, _STEP_SIZE = 'MountainCar-v0', 16, 0.1 / 16
_TILES = 8, 79, 250  # About 1,000, 100,000 and 1,000,000 features.
_TILE_AGENTS = 'td', 'q_learning', 'replay_dyna_q'
# Each has its batch size, and a run's steps.
_NETWORK_TASKS = {'CartPole-v1': (128, 2_000), 'Breakout-MinAtar': (32, 300)}
_CONTROLLERS = (
  'q_learning',
  'replay_dyna_q',
  'gradient_dyna_control',
  'synthdyna_q',
)
_TURNS, _TURN_SECONDS = 5, 0.3

Row = dict[str, Any]


class _Job(NamedTuple):
  agent: str
  setup: setups.Setup
  settings: dict[str, Any]

  def make_runs(self, count: int) -> list[runs_lib.Run]:
    entry = runs_lib.Entry(self.agent)
    return comparisons.make_runs(self.setup, entry, self.settings, range(count))


def _compiled(job: _Job, count: int) -> tuple[float, float]:
  """Our microseconds a step over `count` runs, and the peak MiB."""
  groups, workers = scheduling.plan(job.make_runs(count))
  driving.drive(groups[0])  # Compiles.
  with futures.ThreadPoolExecutor(workers) as pool:
    started = time.perf_counter()
    steps = sum(pool.map(_steps_taken, groups))
    seconds = time.perf_counter() - started
  return 1e6 * seconds / steps, timing.peak_mebibytes()


def _steps_taken(runs: driving.Runs) -> int:
  return sum(int(x.episode_length.sum()) for x in driving.drive(runs) or ())


def _plain(build: Callable, count: int, steps: int) -> float:
  """The microseconds a step of a program from seeds."""
  seeds = np.arange(count, dtype=np.uint32)
  program = build(steps=steps).lower(seeds).compile()
  seconds = timing.seconds(lambda: jax.block_until_ready(program(seeds)))
  return 1e6 * seconds / (count * steps)


def _on_gymnax(build: Callable, identifier: str, **keywords: Any) -> Callable:
  return build(*gymnax_tasks.find(identifier), **keywords)


def _in_loop(jobs: list[_Job]) -> list[float]:
  """Each job's microseconds a step. They take turns, and the median counts."""
  loops = []
  for job in jobs:
    task = job.setup.load()
    agent = (
      job.make_runs(1)[0].make_agent()
      if job.agent
      else actor.QLearning(task.spec)
    )
    environment = task.make_environment(0).environment
    loops.append(
      acme.EnvironmentLoop(environment, agent, logger=loggers.NoOpLogger())
    )
    loops[-1].run(num_steps=600)

  def turn(loop: Any) -> float:
    started, steps = time.perf_counter(), 0
    while time.perf_counter() < started + _TURN_SECONDS:
      steps += loop.run_episode()['episode_length']
    return 1e6 * (time.perf_counter() - started) / steps

  turns = [list(map(turn, loops)) for _ in range(_TURNS)]
  return np.median(turns, 0).tolist()


def _tiled(
  agent: str, env: str, side: int, steps: int, **settings: Any
) -> _Job:
  features = f'tiles:{_TILINGS}x{side}'
  setup = setups.Setup(f'{env}:{_CAR}', steps=steps, features=features)
  return _Job(agent, setup, settings)


def time_tiles(runs: int = 30, steps: int = 200_000) -> Iterator[Row]:
  """Yields a row for each agent and number of features, on Mountain Car."""
  for agent in _TILE_AGENTS:
    replays = 5 * ('replay' in agent)
    in_loop = timing.in_new_process(
      _in_loop, [_tiled(agent, 'gymnasium', side, steps) for side in _TILES]
    )
    for side, loop_time in zip(_TILES, in_loop, strict=True):
      job = functools.partial(_tiled, agent, 'gymnax', side, steps)
      ours, _ = timing.in_new_process(
        _compiled, job(step_size=_STEP_SIZE), runs
      )
      tuning, memory = timing.in_new_process(_compiled, job(), min(runs, 4))
      build = functools.partial(
        _on_gymnax,
        tiles.program,
        _CAR,
        tilings=_TILINGS,
        tiles=side,
        step_size=_STEP_SIZE,
        is_control=agent != 'td',
        replays=replays,
      )
      plain = timing.in_new_process(_plain, build, runs, steps // (2 + replays))
      yield {
        'agent': agent,
        'features': _TILINGS * side**2,
        'ratio': plain / ours,
        'us': ours,
        'plain_us': plain,
        'self_tuning_us': tuning,
        'self_tuning_MiB': round(memory),
        'self_tuning_loop_us': loop_time,
      }


def _product_rate() -> float:
  """The machine's GFLOP/s, on large matrices."""
  size = 2_048 if loky.cpu_count() < 16 else 8_192
  matrix, square = jnp.ones((size, size)), jax.jit(lambda x: x @ x)
  seconds = min(
    timing.seconds(lambda: square(matrix).block_until_ready()) for _ in range(4)
  )
  return 2e-9 * size**3 / seconds


def time_networks(runs: int = 16, steps: int | None = None) -> Iterator[Row]:
  """Yields a row for each task and baseline, of `replay_dyna_q` on gymnax."""
  rate = timing.in_new_process(_product_rate)
  for name, (batch, usual) in _NETWORK_TASKS.items():
    setup = setups.Setup(f'gymnax:{name}', steps=steps or usual)
    ours, _ = timing.in_new_process(
      _compiled, _Job('replay_dyna_q', setup, {}), runs
    )
    operations = timing.in_new_process(_operations, setup, batch)
    baselines = {
      'hand-written DQN': functools.partial(
        _on_gymnax, dqn.program, name, batch=batch
      )
    }
    if (
      util.find_spec('rejax') and 'MinAtar' not in name
    ):  # It has no convolution.
      baselines['rejax'] = functools.partial(
        _on_gymnax, dqn.rejax_program, name, batch=batch
      )
    for baseline, build in baselines.items():
      plain = timing.in_new_process(_plain, build, runs, steps or usual)
      yield {
        'task': name,
        'baseline': baseline,
        'ratio': plain / ours,
        'us': ours,
        'plain_us': plain,
        'GFLOP_per_s': 1e-3 * operations / ours,
        'share_of_machine': 1e-3 * operations / ours / rate,
      }


def _operations(setup: setups.Setup, batch: int) -> int:
  spec = setup.load().spec
  return dqn.operations(spec.observations.shape, spec.actions.num_values, batch)


def time_control() -> Iterator[Row]:
  """Yields a row for each control agent in Acme's loop."""
  small = setups.Setup('steerable_hallway')
  taxi = setups.Setup(f'gymnasium:{timing.in_new_process(_taxi)}')
  for jobs in (
    [
      _Job('', small, {}),
      _Job('q_learning', small, {'step_size': actor.STEP_SIZE}),
      _Job('q_learning', small, {}),
    ],
    [_Job(agent, taxi, {}) for agent in _CONTROLLERS],
  ):
    found = timing.in_new_process(_in_loop, jobs)
    for job, micros in zip(jobs, found, strict=True):
      yield {
        'task': job.setup.env,
        'agent': job.agent or 'hand-written Q-learning',
        'step': 'self-tuning' if job.agent and not job.settings else 'given',
        'us': micros,
        'over_the_first': micros / found[0],
      }


def _taxi() -> str:
  """The id of whichever version Gymnasium has."""
  return gymnasium_tasks.registration('Taxi').id
