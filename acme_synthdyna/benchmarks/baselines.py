"""The plain JAX ways of running our algorithms, for the benchmark to time."""

from collections.abc import Callable
import functools
from typing import Any

import acme
import dm_env
import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from acme_synthdyna import types
from acme_synthdyna.agents.synthdyna import learning
from acme_synthdyna.agents.synthdyna import networks
from acme_synthdyna.environments import exact
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import experience
from acme_synthdyna.planning import algorithm as algorithm_lib
from acme_synthdyna.planning import loop


def _learn(
  algorithm: loop.Algorithm,
  state: loop.State,
  transition: types.Transition,
  key: jax.Array,
) -> tuple[loop.State, loop.Steps]:
  """One step of the same schedule, drawing its noise where it is needed."""
  keys = jax.random.split(key, 4)

  def draw(sizes: algorithm_lib.Noise, first: int) -> algorithm_lib.Noise:
    return algorithm_lib.Noise(
      jax.random.uniform(keys[first], (sizes.uniform,)),
      jax.random.normal(keys[first + 1], (sizes.normal,)),
    )

  noise = draw(algorithm.update_noise, 0)
  return loop.learn(
    algorithm,
    state,
    transition,
    noise,
    lambda _: draw(algorithm.train_noise, 2),
  )


def vmapped_scan(
  run: runs_lib.Run, steps: int, algorithm: loop.Algorithm | None = None
) -> Callable[[types.Array], jax.Array]:
  """`jit(vmap(scan))`, from seeds to each step's squared error or reward."""
  task, algorithm = run.setup.load(), algorithm or run.wiring().algorithm
  tables = experience.tabulate(task)
  truth = jnp.float32(exact.values(task.mdp, task.discount, task.tables.target))
  weights = loop.initial_weights(algorithm, run.initial_weights)

  def step(carry: tuple, key: jax.Array) -> tuple:
    state, world = carry
    world_key, agent_key = jax.random.split(key)
    draws = jax.random.uniform(world_key, (3, 2))
    world, transition, facts = experience.step(
      algorithm, tables, truth, world, state, *draws
    )
    state, record = _learn(algorithm, state, transition, agent_key)
    error = (record.prediction - facts.true_value) ** 2
    return (state, world), record.reward if run.is_control else error

  def one_run(seed: jax.Array) -> jax.Array:
    carry = loop.init(algorithm, seed, weights), experience.first(tables)
    return jax.lax.scan(
      step, carry, jax.random.split(jax.random.PRNGKey(seed), steps)
    )[1]

  return jax.jit(jax.vmap(one_run))


def plain_generator(config: Any) -> networks.Generator:
  """The paper's generator as Haiku's own MLP, which suits a large batch."""

  def generate(noise: jax.Array, moment: Any) -> types.Transition:
    size = len(moment.weights)
    outputs = hk.nets.MLP([config.hidden_units, 2 * size + 1])(noise) / 10
    features, next_features = outputs[:, :size], outputs[:, size:-1]
    ones = jnp.ones(len(noise))
    return types.Transition(features, outputs[:, -1], ones, next_features)

  return generate


class IndependentNoise(learning.SyntheticDyna):
  """SynthDyna as the paper writes it, with new noise for every sample."""

  @property
  def train_noise(self) -> algorithm_lib.Noise:
    uniform, normal = super().train_noise
    return algorithm_lib.Noise(uniform, uniform * normal)

  def loss(
    self, params: Any, state: loop.State, noise: algorithm_lib.Noise
  ) -> jax.Array:
    rows = (x.reshape(self.config.batch_size, -1) for x in noise)
    one = functools.partial(super().loss, params, state)
    return jax.vmap(one)(algorithm_lib.Noise(*rows)).mean()


class CallPerStep(acme.Actor):
  """An Acme actor that learns and values its actions in one call a step."""

  def __init__(self, run: runs_lib.Run):
    plan = run.wiring()
    algorithm, config = plan.algorithm, run.config
    weights = loop.initial_weights(algorithm, run.initial_weights)
    self._carry = jax.jit(
      lambda: (
        loop.init(algorithm, run.seed, weights),
        jax.random.PRNGKey(run.seed),
      )
    )()
    self._adder = plan.make_adder(self._step)
    self._features = plan.features
    self._random = np.random.default_rng(run.seed)
    self._actions = types.whole_numbers(run.setup.load().spec.actions)
    self._epsilon = getattr(config, 'epsilon', 1.0)
    self._values: Any = None

    def step(carry: tuple, transition: types.Transition) -> tuple:
      key, step_key = jax.random.split(carry[1])
      state, _ = _learn(algorithm, carry[0], transition, step_key)
      return (state, key), algorithm.action_values(
        state, transition.next_features
      )

    self._call = jax.jit(step, donate_argnums=0)
    self._first_values = jax.jit(algorithm.action_values)
    self._is_control = run.is_control

  def _step(self, transition: types.Transition) -> None:
    self._carry, values = self._call(self._carry, transition)
    self._values = np.asarray(values)

  def select_action(self, observation: Any) -> int:
    if self._random.random() < self._epsilon:
      return self._actions[self._random.integers(len(self._actions))]
    return self._actions[self._values.argmax()]

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    self._adder.add_first(timestep)
    if self._is_control:
      features = self._features(timestep.observation)
      self._values = np.asarray(self._first_values(self._carry[0], features))

  def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
    self._adder.add(action, next_timestep)

  def update(self, wait: bool = False) -> None:
    """Does nothing: `observe` has already learned."""
