"""A predictor's model beside the true one, from a repeat of one stored run."""

import json
import pathlib
from typing import Any, NamedTuple

import acme
from acme.utils import loggers
import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import components
from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import labels
from acme_synthdyna.agents import registry as agent_registry
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import tables
from acme_synthdyna.environments import exact
from acme_synthdyna.environments import finite
from acme_synthdyna.environments import registry as task_registry
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import setups
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.experiments.store import folders
from acme_synthdyna.features import sparse

# Episodes after the last switch at which the values are drawn.
_MOMENTS = 0, 2, 5, 10, 20, 50
_SNAPSHOTS, _SHOWN = 60, 15


class _Seen(NamedTuple):
  """What one run showed. A transition is a row: features, reward, the next."""

  true_values: np.ndarray  # [moments, S]
  values: np.ndarray  # [moments, S]
  real: np.ndarray
  imagined: np.ndarray
  model_error: float


def can_repeat(row: pd.Series, setup: setups.Setup) -> bool:
  """Whether a run is of a built-in predictor, on a small built-in task."""
  return (
    row['metric'] != 'return'
    and row['preset'] in agent_registry.AGENTS
    and setup.env in task_registry.TASKS
    and setup.is_standard
    and setup.load().is_finite
    and not sparse.of(setup.load().spec.observations, setup.load().features)
  )


def draw(
  stored: pd.DataFrame, setup: setups.Setup, output_dir: pathlib.Path
) -> pd.DataFrame:
  """Writes three pictures, and returns the table behind the last.

  Args:
    stored: sound runs on one task, which it `can_repeat`.
    setup: that task.
    output_dir: where the pictures go.

  Returns:
    Each agent's model error and final value error.
  """
  directory = pathlib.Path(stored['path'].iloc[0]).parents[1]
  seen = {}
  for row in stored.drop_duplicates('agent').itertuples():
    entry = runs_lib.Entry(row.preset, label=row.agent)
    (run,) = comparisons.make_runs(
      setup, entry, json.loads(row.settings), [row.seed]
    )
    if folders.holds_other_code(directory):
      again = (driving.drive([run]) or [])[0]
      if not np.isclose(again.score.mean(), row.overall, rtol=0.02):
        raise errors.InputError(
          f'{directory} is from other code, and this does not repeat its run '
          f'of {row.agent}. Run it again, with --overwrite or elsewhere.'
        )
    seen[row.agent] = _repeat(run, row.episodes)
  table = stored.groupby('agent', sort=False)['final'].mean().reset_index()
  table.insert(1, 'model_error', [seen[a].model_error for a in table['agent']])
  canvas.save(_draw_values(seen, setup.load()), output_dir / 'values')
  canvas.save(_draw_transitions(seen), output_dir / 'transitions')
  canvas.save(
    _draw_usefulness(table, setup.load().metric), output_dir / 'usefulness'
  )
  tables.save(table, output_dir / 'usefulness')
  return table


def _as_rows(
  features: Any, reward: Any, discount: Any, next_features: Any
) -> np.ndarray:
  return np.column_stack([features, reward, discount[:, None] * next_features])


def _true_rows(task: environments.Task, regime: int) -> np.ndarray:
  """Every transition that can happen in a regime, and the mean ones."""
  mdp, features = task.mdp, task.tables.features
  states = np.indices(mdp.probabilities.shape[1:])[0].ravel()
  nexts, chances = mdp.next_states[regime].ravel(), mdp.probabilities[regime]
  rows = _as_rows(
    features[states],
    mdp.rewards[regime].ravel(),
    nexts < mdp.num_states,
    features[nexts],
  )
  means = (chances[..., None] * rows.reshape(*chances.shape, -1)).sum(2)
  on_policy = (task.tables.target[..., None] * means).sum(1)
  return np.concatenate([rows[chances.ravel() > 0], *means, on_policy])


def _repeat(run: runs_lib.Run, episodes: int) -> _Seen:
  task, plan = run.setup.load(), run.wiring()
  algorithm, features = plan.algorithm, task.tables.features[:-1]
  learner = components.Learner(
    algorithm, seed=run.seed, initial_weights=run.initial_weights
  )
  latest: list[Any] = []

  def sink(transition: Any) -> None:
    learner.add(transition)
    latest[:] = *latest[1 - _SHOWN :], transition[:4]

  actor = components.Actor(
    *plan.acting(learner, seed=run.seed, adder=plan.make_adder(sink))
  )
  acme_loop = acme.EnvironmentLoop(
    task.make_environment(run.seed), actor, logger=loggers.NoOpLogger()
  )
  regimes = finite.regimes(task.mdp, run.seed, episodes)
  switches = 1 + np.flatnonzero(np.diff(regimes[: episodes - _MOMENTS[-1]]))
  moments = np.minimum(max(switches, default=0) + np.array(_MOMENTS), episodes)
  window = min(task.final_episodes or episodes // 10 + 1, episodes)
  snapshots = np.linspace(episodes - window + 1, episodes, _SNAPSHOTS).astype(
    int
  )

  imagine: Any = learner.imagine
  values, imagined, distances, done = {}, [], [], 0
  plans = getattr(run.config, 'planning_steps', 0)
  for episode in sorted({*moments, *snapshots}):
    acme_loop.run(num_episodes=episode - done)
    done = episode
    values[episode] = [learner.value(x) for x in features]
    if plans and episode in snapshots:
      imagined.append(_as_rows(*imagine(episode)[:4]))
      gaps = imagined[-1][:, None] - _true_rows(task, regimes[episode - 1])
      distances.append(np.linalg.norm(gaps, axis=-1).min(1).mean())
  truth = exact.values(task.mdp, run.config.discount, task.tables.target)
  return _Seen(
    true_values=truth[regimes[np.maximum(moments - 1, 0)]],
    values=np.array([values[moment] for moment in moments]),
    real=_as_rows(*map(np.array, zip(*latest, strict=True))),
    imagined=np.concatenate(imagined)[-_SHOWN:] if plans else np.zeros(0),
    model_error=float(np.mean(distances)) if plans else np.nan,
  )


def _draw_values(seen: dict[str, _Seen], task: environments.Task) -> Any:
  truth = next(iter(seen.values())).true_values
  rows = {'true values': truth} | {agent: x.values for agent, x in seen.items()}
  figure, grid = canvas.panels(len(rows), len(_MOMENTS), (1.6, 0.95))
  shape = task.grid_shape or (1, task.mdp.num_states)
  for axes, (name, values) in zip(grid, rows.items(), strict=True):
    for axis, at_moment in zip(axes, values, strict=True):
      image = plots.heat(
        axis, at_moment.reshape(shape, order='F'), np.abs(truth).max() or 1
      )
    axes[0].set_ylabel(labels.agent(name), rotation=0, ha='right', va='center')
  for axis, moment in zip(grid[0], _MOMENTS, strict=True):
    axis.set_title(
      f'{moment} episodes after' if moment else 'At the switch', size=9
    )
  figure.colorbar(image, ax=grid, label='Value', shrink=0.6)
  return figure


def _draw_transitions(seen: dict[str, _Seen]) -> Any:
  blocks = {'real': next(iter(seen.values())).real}
  blocks |= {agent: x.imagined for agent, x in seen.items() if len(x.imagined)}
  columns = min(len(blocks), 4)
  figure, grid = canvas.panels(-(-len(blocks) // columns), columns, (3.0, 2.3))
  for axis, (name, rows) in zip(grid.flat, blocks.items(), strict=False):
    plots.transitions(axis, rows, rows.shape[1] // 2)
    axis.set_title(labels.agent(name))
  for axis in grid.flat[len(blocks) :]:
    axis.remove()
  return figure


def _draw_usefulness(table: pd.DataFrame, metric: str) -> Any:
  figure, ((axis,),) = canvas.panels(1, 1, (7.0, 4.0))
  styles = canvas.line_styles(table['agent'])
  for index, (agent, model_error, final) in enumerate(
    table.itertuples(index=False)
  ):
    style, label = styles[agent], f' {labels.agent(agent)}'
    if np.isnan(model_error):
      axis.axhline(final, linewidth=0.8, label=f'{label} (no model)', **style)
    else:
      axis.plot(
        model_error,
        final,
        'os^Dv'[index % 5],
        color=style['color'],
        label=label,
      )
  axis.set(
    xlabel='Model error: distance to the nearest true transition',
    ylabel=f'{labels.METRICS[metric]}, final window',
    ylim=(0, None),
  )
  figure.legend(loc='outside right center')
  return figure
