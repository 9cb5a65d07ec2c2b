"""Drives any `acme.Actor` from a factory, and scores it by its returns."""

from collections.abc import Callable, Generator
import contextlib
import dataclasses
import inspect
import math

import acme
from acme.utils import loggers
import dm_env
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.environments import adapters
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import base

_ROUND_STEPS = 2_048


def episodes(
  run: runs_lib.Run, on_ready: Callable[[], None] = lambda: None
) -> Generator[tuple[int, float, bool], None, None]:
  """Each episode's length and return, and whether it was cut, without end."""
  task, factory = run.setup.load(), run.preset.agent
  with contextlib.ExitStack() as stack:
    inner = stack.enter_context(task.make_environment(run.seed))
    shown: dm_env.Environment = inner
    if task.features or run.preset.sees_features:
      shown = adapters.AsFeatures(inner, task.checked_features)
    offered = dataclasses.asdict(run.config) | {
      'seed': run.seed,
      'config': run.config,
    }
    wanted = inspect.signature(factory).parameters
    actor = factory(
      acme.make_environment_spec(shown),
      **{name: offered[name] for name in wanted if name in offered},
    )
    if not hasattr(actor, 'select_action'):
      raise errors.InputError(
        f'Its factory must return an acme.Actor, not {actor!r}.'
      )
    stack.callback(getattr(actor, 'close', lambda: None))
    loop = acme.EnvironmentLoop(shown, actor, logger=loggers.NoOpLogger())
    on_ready()
    try:
      while True:
        result = loop.run_episode()
        score = types.number('reward', result['episode_return'])
        if not math.isfinite(score):
          raise errors.InputError(f"An episode's return is {score}.")
        yield result['episode_length'], score, inner.was_cut
    except errors.DivergenceError:
      yield 1, math.nan, False


class ActorDriver(base.Driver):
  """Runs one actor in Acme's own loop."""

  @classmethod
  def needs(cls, run: runs_lib.Run) -> base.Needs:
    return base.Needs(
      is_foreign=bool(run.entry.code) or not run.setup.is_built_in
    )

  def __init__(self, runs: base.Runs):
    super().__init__(runs)
    self._episodes = episodes(runs[0])

  def advance(self) -> None:
    (curve,), rows = self.curves, []
    steps = min(curve.steps_left(), _ROUND_STEPS)
    for row in self._episodes:
      rows.append(row)
      if (steps := steps - row[0]) <= 0:
        break
    curve.extend(*map(np.array, zip(*rows, strict=True)))

  def close(self) -> None:
    self._episodes.close()
