"""Pictures of what a trained model does, from a repeat of one stored run."""

import json
import pathlib
from typing import Any, NamedTuple

import acme
from acme.utils import loggers
import jax
import numpy as np
import pandas as pd

from acme_synthdyna import canvas
from acme_synthdyna import components
from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.agents import registry as agent_registry
from acme_synthdyna.analysis import plots
from acme_synthdyna.analysis import tables
from acme_synthdyna.environments import exact
from acme_synthdyna.environments import finite
from acme_synthdyna.environments import registry as task_registry
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.experiments.store import folders
from acme_synthdyna.experiments.store import results
from acme_synthdyna.planning import loop
from acme_synthdyna.runtime import streams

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


@canvas.styled
def inspect(
  directory: storage.Path, output_dir: storage.Path, env: str | None = None
) -> pd.DataFrame:
  """Writes the three pictures, and returns the table behind the last.

  Args:
    directory: a folder of results.
    output_dir: where the pictures go.
    env: the task to look at; by default the folder's first.

  Returns:
    Each agent's model error and final value error.
  """
  stored = results.load_results(directory)
  env = env or stored['env'].iloc[0]
  if env not in set(stored['env']):
    raise errors.unknown('task', env, stored['env'].unique())
  record = folders.read_manifest(pathlib.Path(directory).expanduser())['tasks'][
    env
  ]['setup']
  setup = runs_lib.Setup(env, **record)
  # Names from a file must never cause the user's modules to be imported.
  if (
    env not in task_registry.TASKS
    or not setup.is_standard
    or not setup.load().is_finite
  ):
    raise errors.InputError(
      f'inspect needs a built-in finite task as it is, not {env}.'
    )
  stored = stored[
    (stored['env'] == env)
    & (stored['phase'] == 'report')
    & (stored['status'] == 'ok')
    & (stored['metric'] != 'return')
    & stored['preset'].isin(list(agent_registry.AGENTS))
  ]
  if stored.empty:
    raise errors.InputError(
      f'{directory} has no sound run of a built-in predictor on {env}.'
    )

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
  output_dir = pathlib.Path(output_dir).expanduser()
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

  @jax.jit
  def imagine(state: loop.State) -> Any:
    noise = loop.draw_noise(
      state.seed,
      streams.Stream.EVALUATION,
      state.step,
      1,
      algorithm.update_noise,
    )
    return algorithm.imagine(
      state, jax.tree_util.tree_map(lambda x: x[0], noise)
    )

  values, imagined, distances, done = {}, [], [], 0
  plans = getattr(run.config, 'planning_steps', 0)
  for episode in sorted({*moments, *snapshots}):
    acme_loop.run(num_episodes=episode - done)
    done = episode
    values[episode] = [learner.value(x) for x in features]
    if plans and episode in snapshots:
      imagined.append(_as_rows(*jax.device_get(imagine(learner.save()))[:4]))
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


def _heat(axis: Any, values: np.ndarray, limit: float) -> Any:
  axis.set(xticks=[], yticks=[])
  axis.spines[:].set(visible=True, color='0.7')
  return axis.imshow(
    values, cmap='RdBu_r', vmin=-limit, vmax=limit, aspect='auto'
  )


def _draw_values(seen: dict[str, _Seen], task: environments.Task) -> Any:
  truth = next(iter(seen.values())).true_values
  rows = {'true values': truth} | {agent: x.values for agent, x in seen.items()}
  figure, grid = canvas.panels(len(rows), len(_MOMENTS), (1.6, 0.95))
  shape = task.grid_shape or (1, task.mdp.num_states)
  for axes, (name, values) in zip(grid, rows.items(), strict=True):
    for axis, at_moment in zip(axes, values, strict=True):
      image = _heat(
        axis, at_moment.reshape(shape, order='F'), np.abs(truth).max() or 1
      )
    axes[0].set_ylabel(
      canvas.literal(name), rotation=0, ha='right', va='center'
    )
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
    figure.colorbar(_heat(axis, rows, np.abs(rows).max() or 1), ax=axis)
    size = rows.shape[1] // 2
    for edge in size - 0.5, size + 0.5:
      axis.axvline(edge, color='0.4', linewidth=0.5)
    axis.set_xticks(
      [size / 2 - 0.5, size, 1.5 * size + 0.5], ['features', 'reward', 'next']
    )
    axis.set(title=canvas.literal(name), ylabel='Transitions')
  for axis in grid.flat[len(blocks) :]:
    axis.remove()
  return figure


def _draw_usefulness(table: pd.DataFrame, metric: str) -> Any:
  figure, ((axis,),) = canvas.panels(1, 1, (7.0, 4.0))
  styles = canvas.line_styles(table['agent'])
  for index, (agent, model_error, final) in enumerate(
    table.itertuples(index=False)
  ):
    style, label = styles[agent], f' {canvas.literal(agent)}'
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
    ylabel=f'{plots.METRIC_LABELS[metric]}, final window',
    ylim=(0, None),
  )
  figure.legend(loc='outside right center')
  return figure
