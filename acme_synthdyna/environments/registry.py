"""Finds a task by name: built in, from another library, or the user's."""

from collections.abc import Callable
import functools
import inspect
from typing import Any

import dm_env

from acme_synthdyna import errors
from acme_synthdyna import plugins
from acme_synthdyna.environments import gymnasium_tasks
from acme_synthdyna.environments import gymnax_tasks
from acme_synthdyna.environments import jax_tasks
from acme_synthdyna.environments import tasks

_HERE = 'acme_synthdyna.environments.catalogue'
# Nothing says that the user's episodes end, so they are cut early.
_USERS_EPISODE_LIMIT = 1_000

# Each is a function that returns a Task, and whose docstring describes it.
TASKS = {
  'hallway': f'{_HERE}.hallway:task',
  'three_regime_hallway': f'{_HERE}.hallway:three_regimes',
  'large_hallway': f'{_HERE}.hallway:large',
  'dense_hallway': f'{_HERE}.hallway:dense',
  'layered': f'{_HERE}.random_tasks:layered',
  'new_regimes': f'{_HERE}.random_tasks:never_recurring',
  'random_mdp': f'{_HERE}.random_tasks:stationary',
  'random_walk': f'{_HERE}.textbook:random_walk',
  'boyan': f'{_HERE}.textbook:boyan',
  'baird': f'{_HERE}.textbook:baird',
  'two_states': f'{_HERE}.textbook:two_states',
  'four_rooms': f'{_HERE}.gridworlds:four_rooms',
  'mountain_car': f'{_HERE}.mountain_car:task',
  'steerable_hallway': f'{_HERE}.hallway:steerable',
  'changing_wind_hallway': f'{_HERE}.hallway:changing_wind',
  'dyna_maze': f'{_HERE}.gridworlds:dyna_maze',
  'blocking_maze': f'{_HERE}.gridworlds:blocking_maze',
  'shortcut_maze': f'{_HERE}.gridworlds:shortcut_maze',
  'loca': f'{_HERE}.loca:task',
  'dodge': f'{_HERE}.dodge:task',
}


def find(name: str) -> Any:
  """What a task's name refers to, without making any environment."""
  library, _, identifier = name.partition(':')
  if library == 'gymnasium':
    return gymnasium_tasks.registration(identifier)
  if library == 'gymnax':
    return gymnax_tasks.find(identifier)
  if library == 'bsuite':
    return _bsuite_loader(identifier)
  return plugins.resolve('task', name, TASKS)


def load_task(name: str, found: Any = None) -> tasks.Task:
  """Returns the task that `name` refers to.

  Args:
    name: a key of `TASKS`, `gymnasium:ID`, `gymnax:ID`, `bsuite:ID` or
      `module:function`. The function returns a Task, a JaxWorld, a `dm_env` or
      a Gymnasium environment, and is given each run's seed if it has a
      parameter named `seed`.
    found: what `find` returned, perhaps in another process.

  Returns:
    The task.
  """
  make = find(name) if found is None else found
  if name.startswith('gymnasium:'):
    return tasks.Task(functools.partial(gymnasium_tasks.make, make))
  if name.startswith('gymnax:'):
    return tasks.Task(gymnax_tasks.from_gymnax(*make))
  if name.startswith('bsuite:'):
    return tasks.Task(make)
  if not callable(make):
    raise errors.InputError(f'{name} must be a function, not {make!r}.')
  takes_seed = 'seed' in inspect.signature(make).parameters

  def build(seed: int) -> Any:
    built = make(seed=seed) if takes_seed else make()
    # Acme's wrappers are `dm_env`s that pass on a Gym environment's attributes.
    is_dm_env = isinstance(built, dm_env.Environment)
    if hasattr(built, 'observation_space') and not is_dm_env:
      return gymnasium_tasks.FromGymnasium(built, seed=seed)
    return built

  example = build(0)
  if isinstance(example, tasks.Task):
    return example
  if isinstance(example, jax_tasks.JaxWorld):
    return tasks.Task(example, episode_limit=_USERS_EPISODE_LIMIT)
  if not isinstance(example, dm_env.Environment):
    raise errors.InputError(
      f'{name} must return an environment or a Task, not {example!r}.'
    )
  example.close()
  return tasks.Task(build, episode_limit=_USERS_EPISODE_LIMIT)


def _bsuite_loader(identifier: str) -> Callable[[int], dm_env.Environment]:
  settings = plugins.extra('bsuite.sweep', 'bsuite').SETTINGS
  if identifier not in settings:
    names = sorted({f'{known.partition("/")[0]}/N' for known in settings})
    raise errors.unknown('bsuite task', identifier, names)
  loaders = plugins.extra('bsuite.bsuite', 'bsuite')
  load = loaders.EXPERIMENT_NAME_TO_ENVIRONMENT[identifier.partition('/')[0]]
  keywords = dict(settings[identifier])
  # bsuite leaves most of its tasks unseeded, which no run could repeat.
  unseeded = keywords.get('seed') is None
  takes_seed = 'seed' in inspect.signature(load).parameters

  def build(seed: int) -> dm_env.Environment:
    return load(
      **keywords | ({'seed': seed} if unseeded and takes_seed else {})
    )

  return build
