"""Greedy episodes on an environment of their own, now and then in training."""

from collections.abc import Callable
import math
import time
from typing import Any

import acme
import dm_env
import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.environments import adapters
from acme_synthdyna.environments import exact
from acme_synthdyna.environments import finite
from acme_synthdyna.environments import replaying
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import experience
from acme_synthdyna.planning import loop
from acme_synthdyna.runtime import streams

EPISODES = 10
# A greedy policy may walk in circles, so an episode ends after this many steps.
_LONGEST = 10_000

# Takes an evaluation's step, its mean return and the seconds that it took.
Sink = Callable[[int, float, float], None]


def period(run: runs_lib.Run) -> int | None:
  """The steps between a run's evaluations; None if it has none."""
  return run.setup.eval_every if run.is_control else None


def longest(run: runs_lib.Run) -> int:
  """The most steps in an evaluation's episode."""
  return max(_LONGEST, run.setup.episode_limit or 0)


def seed_at(seed: int, steps: int) -> int:
  """The seed of the evaluation after so many steps."""
  return int(np.random.SeedSequence([seed, steps]).generate_state(1)[0])


def share_of_best(run: runs_lib.Run, regime: int, policy: np.ndarray) -> float:
  """The exact evaluation of an [S, A] policy."""
  mdp = run.setup.load().mdp
  return exact.share_of_best(mdp, run.config.discount, regime, policy)


class Evaluator:
  """Evaluates an actor on the host."""

  def __init__(
    self,
    run: runs_lib.Run,
    training: adapters.CutEpisodes,
    make_actor: Callable[[int], acme.Actor],
    sink: Sink,
    sees_features: bool = False,
  ):
    """Builds the evaluator.

    Args:
      run: the run.
      training: its environment, which is only asked for its regime.
      make_actor: maps a seed to an actor that learns nothing.
      sink: receives each evaluation.
      sees_features: whether that actor takes features, not observations.
    """
    self._run, self._training = run, training.environment
    self._make_actor, self._sink = make_actor, sink
    self._sees_features = sees_features
    self._environment: Any = None

  def after(self, steps: int) -> None:
    """Evaluates, if that is due after so many steps of training."""
    every = period(self._run)
    if every and steps % every == 0:
      started = time.monotonic()
      is_exact = self._run.setup.load().evaluates_exactly
      score = self._share_of_best if is_exact else self._mean_return
      mean = score(seed_at(self._run.seed, steps))
      self._sink(steps, mean, time.monotonic() - started)

  def _share_of_best(self, seed: int) -> float:
    task, actor = self._run.setup.load(), self._make_actor(seed)
    seen = (
      task.tables.features if self._sees_features else task.mdp.observations()
    )
    actions = [int(actor.select_action(x)) for x in seen[:-1]]
    policy = np.eye(task.mdp.num_actions)[actions]
    return share_of_best(self._run, self._training.regime, policy)

  def _mean_return(self, seed: int) -> float:
    environment, actor = self._environment_for(seed), self._make_actor(seed)
    total = 0.0
    for _ in range(EPISODES):
      timestep = environment.reset()
      actor.observe_first(timestep)
      for _ in range(longest(self._run)):
        action = actor.select_action(timestep.observation)
        timestep = environment.step(action)
        actor.observe(action, next_timestep=timestep)
        total += types.number('reward', timestep.reward)
        if timestep.last():
          break
    if not math.isfinite(total):
      raise errors.InputError(f"An evaluation's return is {total}.")
    return total / EPISODES

  def _environment_for(self, seed: int) -> dm_env.Environment:
    task = self._run.setup.load()
    if isinstance(self._training, finite.FiniteEnvironment):
      now = self._training.mdp.in_regime(self._training.regime)
      self._environment = finite.FiniteEnvironment(now, seed=seed)
    elif self._run.setup.is_built_in:
      self._environment = task.make_environment(seed).environment
    elif self._environment is None:
      # Someone else's seed may decide the task itself, as a maze's layout.
      inner = task.make_environment(self._run.seed).environment
      is_discrete = types.whole_numbers(task.spec.actions)
      self._environment = replaying.Replayed(inner) if is_discrete else inner
    if self._sees_features:
      return adapters.AsFeatures(self._environment, task.checked_features)
    return self._environment

  def save(self) -> dict[str, Any]:
    """The state of its environment, where that outlasts an evaluation."""
    if isinstance(self._environment, replaying.Replayed):
      return self._environment.save()
    return {'taken': np.zeros(0, int), 'checksum': 0}

  def restore(self, state: dict[str, Any]) -> None:
    """Continues from what `save` returned."""
    if len(state['taken']):
      self._environment_for(self._run.seed)
      self._environment.restore(state)

  def close(self) -> None:
    """Closes its environment."""
    if self._environment is not None:
      self._environment.close()


def mean_return(
  algorithm: loop.Algorithm,
  learner: loop.State,
  tables: experience.Tables,
  training: types.Tree,
  seed: jax.Array,
  most_steps: jax.Array,
) -> jax.Array:
  """The same under `jit`, given the state of the world in `training`."""
  world = tables.world

  def draws(stream: streams.Stream, index: jax.Array) -> jax.Array:
    return streams.uniform(seed, int(stream), index, 1, 2)[0]

  def step(carry: tuple) -> tuple:
    _, steps, total, state, vector, memory = carry
    given = tables.target[world.place(state)[1]]
    chances = algorithm.target(
      learner, tables.memory.encode(memory, vector), given
    )
    action = policies.choose(
      policies.cumulative(chances), draws(streams.Stream.EVALUATION, steps)[0]
    )
    state, seen, reward, discount, ended = world.step(
      state, action, draws(streams.Stream.DYNAMICS, steps)
    )
    arrival = experience.following(
      tables.features(seen), reward, discount, ended
    )
    memory = tables.memory.observe(memory, action, arrival)
    return ended, steps + 1, total + reward, state, arrival.observation, memory

  def episode(index: jax.Array, before: tuple) -> tuple:
    state, seen = world.reset(
      training, draws(streams.Stream.EPISODES, index), may_switch=False
    )
    steps, total, memory = before
    vector = tables.features(seen)
    memory = tables.memory.observe(memory, None, experience.restart(vector))
    after = jax.lax.while_loop(
      lambda now: ~now[0] & (now[1] < steps + most_steps),
      step,
      (jnp.bool_(False), steps, total, state, vector, memory),
    )
    return *after[1:3], after[-1]

  nothing = jnp.int32(0), jnp.float32(0), tables.first_memory
  return jax.lax.fori_loop(0, EPISODES, episode, nothing)[1] / EPISODES


def greedy_policy(
  algorithm: loop.Algorithm, learner: loop.State, tables: experience.Tables
) -> jax.Array:
  """[S, A] the target policy on a finite task, before any history."""

  def chances(state: jax.Array, given: types.Array) -> Any:
    features = tables.memory.encode(tables.first_memory, tables.features(state))
    return algorithm.target(learner, features, given)

  return jax.vmap(chances)(jnp.arange(len(tables.target)), tables.target)
