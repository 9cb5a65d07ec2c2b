"""A picture of one trained agent: its values, its policy and its model."""

from collections.abc import Iterator
import copy
import itertools
from typing import Any, NamedTuple

import dm_env
from matplotlib import colors
from matplotlib import figure as figure_lib
import numpy as np
from scipy.sparse import linalg
import tree

from acme_synthdyna import canvas
from acme_synthdyna import labels
from acme_synthdyna import types
from acme_synthdyna.analysis import plots
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.features import defaults
from acme_synthdyna.features import sparse

_STEPS, _IMAGINED, _WIDEST = 1_000, 20, 120


class _Places(NamedTuple):
  """[n, 1 or 2] where to draw some observations, and the axes' names."""

  points: np.ndarray
  names: tuple[str, ...]


def play(
  agent: Any, environment: dm_env.Environment
) -> Iterator[dm_env.TimeStep]:
  """The timesteps of one episode after another, with no learning."""
  actor = agent.evaluation_actor()
  while True:
    timestep = environment.reset()
    actor.observe_first(timestep)
    yield timestep
    while not timestep.last():
      action = actor.select_action(timestep.observation)
      timestep = environment.step(action)
      actor.observe(action, timestep)
      yield timestep


def draw(agent: Any, run: runs_lib.Run) -> tuple[figure_lib.Figure, dict]:
  """The picture, and some numbers from it."""
  seen, places = _observations(agent, run)
  values, imagined = agent.values(seen), _imagined(agent)
  figure, (axes,) = canvas.panels(
    1, 1 + run.is_control + (imagined is not None), (4.0, 3.2)
  )
  figure.suptitle(f'{labels.agent(run.label)}, seed {run.seed}')
  grid = run.setup.load().grid_shape
  _map(axes[0], places, values, grid, 'Value', cmap='viridis')
  if run.is_control:
    best = agent.values(seen, per_action=True).argmax(1)
    actions = types.whole_numbers(run.setup.load().spec.actions)
    palette = list(
      itertools.islice(itertools.cycle(canvas.COLOURS), len(actions))
    )
    _map(
      axes[1],
      places,
      actions[0] + best,
      grid,
      'Greedy action',
      actions,
      cmap=colors.ListedColormap(palette),
      vmin=actions[0] - 0.5,
      vmax=actions[-1] + 0.5,
    )
  if imagined is not None:
    plots.transitions(axes[-1], *imagined)
    axes[-1].set_title('What its model plans with')
  return figure, {
    'observations': len(seen),
    'least_value': float(values.min()),
    'greatest_value': float(values.max()),
  }


def _observations(agent: Any, run: runs_lib.Run) -> tuple[list, _Places]:
  """Every state if they can be listed, or else those that it visits."""
  task = run.setup.load()
  spec, seen = task.spec.observations, []
  if task.is_finite:
    seen = list(task.mdp.observations()[:-1])
  elif not tree.is_nested(spec):
    seen = list(np.array(types.whole_numbers(spec)[: 10**4], spec.dtype))
    seen = seen if defaults.is_one_hot(spec) else []
  if seen:
    return seen, _Places(np.arange(len(seen))[:, None], ('State',))
  with run.seeded(), task.make_environment(run.seed) as environment:
    steps = itertools.islice(play(agent, environment), _STEPS)
    seen = [copy.deepcopy(x.observation) for x in steps if not x.last()]
  return seen, _flattened(seen)


def _flattened(seen: list) -> _Places:
  """The observations' own numbers, or the two directions of most variance."""

  def numbers(observation: Any) -> np.ndarray:
    parts = map(np.ravel, tree.flatten(observation))
    return np.concatenate([[], *(x for x in parts if x.dtype.kind in 'biuf')])

  rows = list(map(numbers, seen))
  if len(set(map(len, rows))) > 1 or not np.std(rows, 0).any():
    return _Places(np.arange(len(seen))[:, None], ('Step',))
  points = np.array(rows)
  if points.shape[1] <= 2:
    names = (f'Observation[{i}]' for i in range(points.shape[1]))
    return _Places(points, tuple(names))
  points = (points - points.mean(0)) / (points.std(0) + 1e-12)
  left, sizes, _ = linalg.svds(points, 2, random_state=0)
  return _Places(
    (left * sizes)[:, ::-1], ('First principal component', 'Second')
  )


def _map(
  axis: Any,
  places: _Places,
  values: np.ndarray,
  grid: tuple[int, int] | None,
  title: str,
  ticks: range | None = None,
  **colouring: Any,
) -> None:
  """Draws a number for each observation."""
  ticks = ticks and ticks[:: -(-len(ticks) // 10)]
  axis.set_title(title)
  if grid:
    image = values.reshape(grid, order='F')
    marks = axis.imshow(image, aspect='auto', **colouring)
    axis.set(xlabel='Column', ylabel='Row')
    axis.locator_params(integer=True)
  elif len(places.names) == 2:
    marks = axis.scatter(*places.points.T, 8, values, **colouring)
    axis.set(xlabel=places.names[0], ylabel=places.names[1])
  else:
    axis.scatter(places.points[:, 0], values, 12, values, **colouring)
    axis.set(xlabel=places.names[0], **{'yticks': ticks} if ticks else {})
    return
  axis.figure.colorbar(marks, ax=axis, ticks=ticks)


def _imagined(agent: Any) -> tuple[np.ndarray, int] | None:
  """Rows for `plots.transitions`, less the features that none of them has."""
  batches: list[Any] = []
  while sum(len(x.reward) for x in batches) < _IMAGINED:
    batch = agent.learner.imagine(len(batches))
    if batch is None or not len(batch.reward):
      return None
    if (algorithm := agent.learner.algorithm).is_sparse:
      size = algorithm.value_function.size
      batch = batch._replace(
        features=sparse.dense(batch.features, size),
        next_features=sparse.dense(batch.next_features, size),
      )
    batches.append(batch)
  now, reward, discount, later = (
    np.concatenate([x[field] for x in batches])[:_IMAGINED]
    for field in range(4)
  )

  def used(rows: np.ndarray) -> np.ndarray:
    sizes = np.abs(rows).sum(0)
    largest = np.sort(np.argsort(-sizes)[:_WIDEST])
    return rows[:, largest[sizes[largest] > 0]]

  now, later = used(now), used(discount[:, None] * later)
  return np.column_stack([now, reward, later]), now.shape[1]
