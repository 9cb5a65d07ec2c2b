"""Drives any `acme.Actor` from a factory, and scores it by its returns."""

from collections.abc import Callable, Generator
import contextlib
import dataclasses
import inspect
import math
from typing import Any

import acme
from acme.utils import loggers
import dm_env
import numpy as np

from acme_synthdyna import components
from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.environments import adapters
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import base
from acme_synthdyna.experiments.drivers import evaluation

_ROUND_STEPS = 2_048


class _Counted(components.Acts):
  """Acts and learns as an actor does, and tells of each step that it ends."""

  def __init__(self, actor: acme.Actor, after: Callable[[int], None]):
    super().__init__(actor.select_action)
    self._actor, self._after, self._steps = actor, after, 0

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    self._actor.observe_first(timestep)

  def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
    self._actor.observe(action, next_timestep=next_timestep)

  def update(self, wait: bool = False) -> None:
    self._actor.update()
    self._steps += 1
    self._after(self._steps)


def episodes(
  run: runs_lib.Run,
  on_ready: Callable[[], None],
  on_evaluation: evaluation.Sink,
) -> Generator[tuple[int, float, bool], None, None]:
  """Each episode's length and return, and whether it was cut, without end."""
  task, factory = run.setup.load(), run.preset.agent
  with contextlib.ExitStack() as stack:
    inner = stack.enter_context(task.make_environment(run.seed))
    shown: dm_env.Environment = inner
    if sees_features := bool(task.features or run.preset.sees_features):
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
    greedy = getattr(
      actor, 'evaluation_actor', lambda: components.Acts(actor.select_action)
    )
    evaluator = evaluation.Evaluator(
      run, inner, lambda _: greedy(), on_evaluation, sees_features
    )
    stack.callback(evaluator.close)
    loop = acme.EnvironmentLoop(
      shown, _Counted(actor, evaluator.after), logger=loggers.NoOpLogger()
    )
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
      is_foreign=run.preset.is_foreign
      or bool(run.entry.code)
      or not run.setup.is_built_in
    )

  def __init__(self, runs: base.Runs):
    super().__init__(runs)
    (curve,) = self.curves
    self._episodes = episodes(
      runs[0], lambda: curve.set_clock(0), curve.add_evaluation
    )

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
