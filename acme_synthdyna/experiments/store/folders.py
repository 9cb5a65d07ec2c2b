"""A folder of results, which one command at a time adds to.

`runs/` holds a file for each finished run, and is the truth: `summary.csv` is
made again from it. `experiment.json` records what the runs must agree on.
"""

from collections.abc import Mapping, Sequence
import contextlib
import dataclasses
from importlib import metadata
import json
import pathlib
import platform
from typing import Any

import filelock
import pandas as pd

import acme_synthdyna
from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments import tuned
from acme_synthdyna.experiments.store import board
from acme_synthdyna.experiments.store import records
from acme_synthdyna.experiments.store import sources

MANIFEST = 'experiment.json'
SUMMARY_COLUMNS = [
  'agent',
  'env',
  'seed',
  'status',
  'metric',
  'final',
  'overall',
  'episodes',
  'steps',
  'phase',
  'settings',
  'evaluation',
]
SCORES = 'final', 'overall', 'evaluation'
_PACKAGES = 'dm-acme', 'jax', 'jaxlib', 'dm-haiku', 'optax', 'rlax', 'numpy'


def read_manifest(directory: pathlib.Path) -> dict[str, Any]:
  """A folder's record of its setups, settings and versions."""
  path = directory / MANIFEST
  with storage.reading(path, 'experiment'):
    manifest = json.loads(path.read_text('utf-8-sig'))
  storage.check_stamp(path, 'experiment', manifest)
  return manifest


def run_files(directory: pathlib.Path) -> list[pathlib.Path]:
  """The files of a folder's finished runs."""
  return sorted((directory / 'runs').glob('[!.]*.npz'))


def agent_file(run_file: pathlib.Path) -> pathlib.Path:
  """Where a reported run keeps its trained agent."""
  return run_file.parents[1] / 'agents' / run_file.name


def summarize(manifest: Mapping[str, Any], rows: list[dict]) -> pd.DataFrame:
  """Run headers as a table, in the order in which their agents were named."""
  claims = {
    (env, label): (position, claim)
    for env, task in manifest['tasks'].items()
    for position, (label, claim) in enumerate(task['agents'].items())
  }
  envs = list(manifest['tasks'])

  def finish(row: dict) -> tuple[tuple, dict]:
    if (row['env'], row['agent']) not in claims:
      raise errors.StorageError(
        f'A stored run of {row["agent"]} on {row["env"]} is not in {MANIFEST}.'
      )
    position, claim = claims[row['env'], row['agent']]
    phase, settings = row['phase'], json.dumps(row['settings'])
    if phase == 'report' and row['settings'] != claim['settings']:
      phase = 'superseded'  # A wider grid has since found another winner.
    order = envs.index(row['env']), phase, position, settings, row['seed']
    return order, row | {'phase': phase, 'settings': settings}

  ordered = sorted(map(finish, rows), key=lambda pair: pair[0])
  frame = pd.DataFrame([row for _, row in ordered])
  columns = dict.fromkeys([*SUMMARY_COLUMNS, *frame.columns])
  columns['endless'] = None
  frame = frame.reindex(columns=list(columns))
  return with_stuck_runs(frame.astype(dict.fromkeys(SCORES, float)))


def with_stuck_runs(frame: pd.DataFrame) -> pd.DataFrame:
  """Scores a run that ended no episode as one episode, where others ended some.

  Its stretches would otherwise be compared with their whole episodes.

  Args:
    frame: run headers.

  Returns:
    The same rows.
  """
  endless = frame['endless'].eq(True)
  ended = (frame['status'] == 'ok') & ~endless
  stuck = endless & ended.groupby([frame['env'], frame['metric']]).transform(
    'any'
  )
  total = frame['overall'] * frame['episodes']
  return frame.assign(
    final=frame['final'].mask(stuck, total),
    overall=frame['overall'].mask(stuck, total),
    episodes=frame['episodes'].mask(stuck, 1),
    endless=endless & ~stuck,
  )


class Store:
  """Holds a folder's lock while open, and writes `summary.csv` on closing.

  Attributes:
    directory: the folder.
    headers: each finished run's header, by its key.
  """

  def __init__(self, directory: storage.Path, overwrite: bool = False):
    self._overwrite = overwrite
    self._replaced: list[dict[str, Any]] = []
    self._committed = False
    self.directory = pathlib.Path(directory).expanduser()
    self.headers: dict[str, dict[str, Any]] = {}
    self._manifest = storage.stamp('experiment', {'versions': [], 'tasks': {}})
    self._lock = filelock.FileLock(self.directory / '.lock', timeout=0)

  def __enter__(self) -> 'Store':
    try:
      self.directory.mkdir(parents=True, exist_ok=True)
      self._lock.acquire()
    except filelock.Timeout as error:
      raise errors.StorageError(
        f'Another command is writing to {self.directory}. Wait for it, or '
        'use another output folder.'
      ) from error
    except OSError as error:
      raise errors.StorageError(
        f'Cannot write to {self.directory}: {error.strerror}.'
      ) from error
    try:
      self._read()
    except BaseException:
      self._lock.release()
      raise
    return self

  def _read(self) -> None:
    if (self.directory / MANIFEST).exists():
      self._manifest = read_manifest(self.directory)
    elif (self.directory / 'summary.csv').exists() or run_files(self.directory):
      raise errors.StorageError(
        f'{self.directory} holds results but no {MANIFEST}, so they may be '
        "another program's. Use another output folder."
      )
    for folder in '.', 'runs', 'agents', 'checkpoints':
      pattern = f'.{"?" * 32}{storage.PARTIAL_SUFFIX}'
      for leftover in (self.directory / folder).glob(pattern):
        leftover.unlink()
    for path in run_files(self.directory):
      self.headers[path.stem] = storage.read(path, 'run')[0]

  def __exit__(self, kind: type | None, *_: object) -> None:
    # After a failure, the first error is the one that names the cause.
    quiet = (errors.StorageError,) if kind else ()
    try:
      with contextlib.suppress(*quiet):
        if self._committed and self.headers:
          table = self.summary()[SUMMARY_COLUMNS]
          storage.write_text(
            self.directory / 'summary.csv', table.to_csv(index=False)
          )
    finally:
      self._lock.release()

  def summary(self, runs: Sequence[runs_lib.Run] | None = None) -> pd.DataFrame:
    """A row for each of `runs`, or for every finished run."""
    rows = [
      h | {'key': k, 'path': str(self.path(k))} for k, h in self.headers.items()
    ]
    frame = summarize(self._manifest, rows)
    if runs is not None:
      frame = frame[frame['key'].isin({run.key for run in runs})]
    return frame.reset_index(drop=True)

  def swept(self, run: runs_lib.Run) -> list[str]:
    """The settings that sweeps have varied for the agent of a claimed run."""
    return self._manifest['tasks'][run.setup.env]['agents'][run.label]['swept']

  def path(self, key: str) -> pathlib.Path:
    """A run's file."""
    return self.directory / 'runs' / f'{key}.npz'

  def check_seeds(self, runs: Sequence[runs_lib.Run]) -> None:
    """Refuses to let one agent both tune and report on a seed."""
    uses = {(run.seed, run.phase == 'tune') for run in runs} | {
      (header['seed'], header['phase'] == 'tune')
      for header in self.headers.values()
      if (header['env'], header['agent']) == (runs[0].setup.env, runs[0].label)
    }
    if shared := [seed for seed, tunes in uses if (seed, not tunes) in uses]:
      raise errors.InputError(
        f'Seed {min(shared)} would be used both to tune and to report.'
      )

  def write_winners(self) -> None:
    """Writes each agent's settings where `run --settings_from` finds them."""
    tasks = {
      env: {
        label: claim['settings']
        for label, claim in task['agents'].items()
        if self._stored(env, label)
      }
      for env, task in self._manifest['tasks'].items()
    }
    document = storage.stamp('winners', {'tasks': tasks})
    storage.write_text(
      self.directory / tuned.WINNERS, json.dumps(document, indent=2)
    )

  def claim(
    self, run: runs_lib.Run, grid: Mapping[str, Any] | None = None
  ) -> None:
    """Records an agent's setup and settings, or refuses to mix in new ones.

    Args:
      run: any run of the agent.
      grid: a sweep's grid. Its settings may differ from the recorded ones.
    """
    env, label, tasks = run.setup.env, run.label, self._manifest['tasks']
    task = {
      'setup': run.setup.record(),
      'code': dict(run.setup.code or ()),
      'package': run.package,
    }
    if self._stored(env):
      self._settle(env, None, _changes(tasks[env], task, 'setup'))
    known = tasks.get(env, {})
    same = all(known.get(name) == value for name, value in task.items())
    agents = known['agents'] if same else {}
    claim = {
      'preset': run.entry.agent,
      'settings': run.header()['settings'],
      'swept': sorted(grid or ()),
      'code': dict(run.entry.code or ()),
    }
    if self._stored(env, label):
      old = agents[label]
      swept = sorted({*claim['swept'], *old['swept']}) if old['swept'] else []
      free = swept if grid is not None else ()
      self._settle(env, label, _changes(old, claim, 'settings', free))
    if self._stored(env, label):
      claim['swept'] = swept
      if run.phase == 'tune':  # The last winner stands until the next is known.
        claim['settings'] = old['settings']
    agents[label] = claim
    tasks[env] = task | {'agents': agents}
    if run.setup.features:  # So that reports can tell features from tasks.
      plain = dataclasses.replace(
        run.setup, features=None, bounds=None, code=None
      )
      tasks[env]['code_without_features'] = dict(plain.identified().code or ())

  def _stored(self, env: str, label: str | None = None) -> list[str]:
    """The keys of the runs on a task, by one agent or by any."""
    return [
      key
      for key, header in self.headers.items()
      if header['env'] == env and label in (None, header['agent'])
    ]

  def _settle(self, env: str, label: str | None, changes: list[str]) -> None:
    """Refuses changes or, if told to, gives up the runs from before them."""
    keys = self._stored(env, label) if changes else []
    if keys and not self._overwrite:
      raise errors.StorageError(
        f'{self.directory} holds {len(keys):,} run{"s" * (len(keys) > 1)} '
        f'{f"of {label} " if label else ""}on {env} that these cannot join: '
        f'{"; ".join(changes)}. Use another output folder, or replace those '
        'runs with --overwrite.'
      )
    self._replaced += [self.headers.pop(key) | {'key': key} for key in keys]

  def commit(self) -> None:
    """Writes what has been claimed, and deletes the runs that it replaces."""
    if self._replaced:
      (self.directory / 'summary.csv').unlink(missing_ok=True)
      while self._replaced:
        header = self._replaced.pop()
        path = self.path(header['key'])
        path.unlink()
        agent_file(path).unlink(missing_ok=True)
        board.clear(self.directory, header)
      if (self.directory / tuned.WINNERS).exists():
        self.write_winners()
    self._committed = True
    self._manifest |= storage.stamp('experiment', {})
    versions = {
      'acme_synthdyna': acme_synthdyna.__version__,
      'python': platform.python_version(),
      **{name: _version(name) for name in _PACKAGES},
    }
    if versions not in self._manifest['versions']:
      self._manifest['versions'].append(versions)
    storage.write_text(
      self.directory / MANIFEST, json.dumps(self._manifest, indent=2)
    )

  def add(self, run: runs_lib.Run, result: records.Result) -> None:
    """Stores a finished run."""
    header, arrays = result.stored(run)
    if result.agent:  # First, so that no stored run lacks it.
      path = agent_file(self.path(run.key))
      storage.write(path, 'agent', {}, result.agent, compress=True)
    storage.write(self.path(run.key), 'run', header, arrays)
    self.headers[run.key] = header


def _changes(old: dict, new: dict, field: str, free: Any = ()) -> list[str]:
  """How a task's or an agent's record differs from the stored one, in words."""
  if 'code' not in old:
    return ['they are from release 0.1.0, which kept no record of their code']
  changes = [
    f'{name} is {old[field].get(name)} there and {value} here'
    for name, value in new[field].items()
    if name not in free and old[field].get(name) != value
  ]
  if old.get('preset') != new.get('preset'):
    return [f'the agent is {old["preset"]} there and {new["preset"]} here']
  if old.get('package') != new.get('package'):
    changes.append("acme_synthdyna's own code has changed")
  edits = old['code'].items() ^ new['code'].items()
  return changes + [f'{x} has changed' for x in sorted(dict(edits))]


def holds_other_code(directory: storage.Path) -> bool:
  """Whether a folder has results from another copy of this package."""
  directory = pathlib.Path(directory).expanduser()
  return (directory / MANIFEST).exists() and any(
    task.get('package') != sources.OURS
    for task in read_manifest(directory)['tasks'].values()
  )


def _version(package: str) -> str | None:
  """None where a package is on the path but not installed, as a checkout is."""
  return next((d.version for d in metadata.distributions(name=package)), None)
