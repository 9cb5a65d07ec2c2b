"""A task: an environment with all that an experiment needs to know of it."""

from collections.abc import Callable
import copy
import dataclasses
import functools
from typing import Any, NamedTuple

import acme
import dm_env
import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors
from acme_synthdyna import features as features_lib
from acme_synthdyna import policies
from acme_synthdyna.environments import adapters
from acme_synthdyna.environments import finite
from acme_synthdyna.environments import jax_tasks
from acme_synthdyna.environments import mdp as mdp_lib


class Tables(NamedTuple):
  """A finite task's functions of an observation, evaluated in every state.

  Attributes:
    features: [S + 1, d], the last row being for termination.
    behaviour: [S, A] probabilities.
    target: [S, A] probabilities.
  """

  features: np.ndarray
  behaviour: np.ndarray
  target: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Task(errors.ChecksKeywords):
  """An environment with its features, policies, length and metric.

  Attributes:
    environment: a finite task's tables, a JaxWorld, or maps a seed to a
      `dm_env`.
    discount: the discount that agents use.
    features: the feature function; by default it follows from the spec.
    policy: the behaviour of prediction agents; uniform by default.
    target_policy: the policy whose values they learn; `policy` by default.
    initial_weights: the weights that prediction agents start from.
    metric: how prediction is scored; by default 'mse' if the task is finite,
      and otherwise 'return_error'. Control is always scored by its return.
    episodes: the standard length of a run, unless `steps` gives it.
    steps: the standard length in steps; a run finishes its last episode.
    final_episodes: the window of the final score; by default the last tenth.
    episode_limit: episodes are cut after this many steps, keeping their state.
    grid_shape: rows and columns, where the states fill a grid column by column.
    evaluates_exactly: whether a finite task's evaluation is the greedy policy's
      true value over the best one's, in place of its return.
  """

  environment: (
    mdp_lib.FiniteMdp | jax_tasks.JaxWorld | Callable[[int], dm_env.Environment]
  )
  discount: float = 0.99
  features: features_lib.Chosen | None = None
  policy: policies.Policy | None = None
  target_policy: policies.Policy | None = None
  initial_weights: npt.ArrayLike | None = None
  metric: str = ''
  episodes: int = 1_000
  steps: int | None = None
  final_episodes: int | None = None
  episode_limit: int = 100_000
  grid_shape: tuple[int, int] | None = None
  evaluates_exactly: bool = False

  def __post_init__(self) -> None:
    default = 'mse' if self.is_finite else 'return_error'
    object.__setattr__(self, 'metric', self.metric or default)

  @property
  def is_finite(self) -> bool:
    return isinstance(self.environment, mdp_lib.FiniteMdp)

  @property
  def is_pure(self) -> bool:
    """Whether it is tables or pure functions, whose state can be saved."""
    return self.is_finite or isinstance(self.environment, jax_tasks.JaxWorld)

  @property
  def mdp(self) -> mdp_lib.FiniteMdp:
    if not isinstance(self.environment, mdp_lib.FiniteMdp):
      raise errors.InputError('This needs a finite task, with known tables.')
    return self.environment

  def make_environment(self, seed: int) -> adapters.CutEpisodes:
    """A new environment whose episodes are sure to end."""
    environment: dm_env.Environment
    if isinstance(self.environment, mdp_lib.FiniteMdp):
      environment = finite.FiniteEnvironment(self.environment, seed=seed)
    elif isinstance(self.environment, jax_tasks.JaxWorld):
      environment = jax_tasks.FromJax(self.environment, seed=seed)
    else:
      environment = self.environment(seed)
    return adapters.CutEpisodes(environment, self.episode_limit)

  @functools.cached_property
  def spec(self) -> acme.specs.EnvironmentSpec:
    with self.make_environment(0) as environment:
      return acme.make_environment_spec(environment)

  @functools.cached_property
  def example_observation(self) -> Any:
    """A real observation to try `features` on; None if there are none."""
    if self.features is None:
      return None
    with self.make_environment(0) as environment:
      return copy.deepcopy(environment.reset().observation)

  @functools.cached_property
  def checked_features(self) -> features_lib.Checked:
    return features_lib.Checked(
      self.spec.observations, self.features, self.example_observation
    )

  @functools.cached_property
  def tables(self) -> Tables:
    observations, features = self.mdp.observations(), self.checked_features
    behaviour, target = (
      list(
        map(policies.checked(policy, self.mdp.num_actions), observations[:-1])
      )
      for policy in (self.policy, self.target_policy or self.policy)
    )
    for pair in zip(behaviour, target, strict=True):
      policies.check_coverage(*pair)
    return Tables(
      np.stack([features(observation) for observation in observations]),
      np.stack([distribution.array for distribution in behaviour]),
      np.stack([distribution.array for distribution in target]),
    )


def lookup(table: npt.ArrayLike) -> Callable[[Any], np.ndarray]:
  """Features or a policy for a finite task, from a row for each state."""
  rows = np.asarray(table, np.float32)
  return lambda observation: observation @ rows
