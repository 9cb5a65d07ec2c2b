"""Runs any of our agents in `run_experiment`, on Acme's development branch."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import acme
from acme import adders
from acme.agents.jax import builders
from acme.utils import counting
from acme.utils import loggers
import jax
import numpy as np
from numpy import typing as npt
import reverb

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.components import actor as actor_lib
from acme_synthdyna.components import agent as agent_lib
from acme_synthdyna.components import episode_log
from acme_synthdyna.components import learner as learner_lib
from acme_synthdyna.components import wiring
from acme_synthdyna.planning import settings
from acme_synthdyna.runtime import rows

_TABLE = 'transitions'
Spec: TypeAlias = acme.specs.EnvironmentSpec


class Policy(NamedTuple):
  """What Acme passes from `make_policy` to the other parts."""

  network: Callable | None
  evaluation: bool


class Builder(builders.ActorLearnerBuilder):
  """Joins one actor to a learner through a Reverb queue that keeps their order.

  `network_factory` returns what an agent takes as `network`, or None to leave
  that to the config's `torso`.

  Attributes:
    learner: the learner most recently made.
  """

  def __init__(
    self,
    agent_type: type[agent_lib.Agent],
    config: settings.Config | None = None,
    *,
    initial_weights: npt.ArrayLike | None = None,
    **keywords: Any,
  ):
    """Builds the builder.

    Args:
      agent_type: the agent's class, such as `synthdyna.SynthDyna`.
      config: its settings; the defaults if absent.
      initial_weights: the value weights to start from; zeros by default.
      **keywords: its features, policies and parts.
    """
    agent_type.check_keywords(keywords)
    self.learner: learner_lib.Learner | None = None
    self._algorithm_type = agent_type.algorithm_type
    self._config = agent_type.check_config(config)
    self._initial_weights = initial_weights
    self._keywords = keywords

  def _wiring(self, spec: Spec, network: Callable | None) -> wiring.Wiring:
    keywords: Any = self._keywords | ({'network': network} if network else {})
    return wiring.Wiring(
      self._algorithm_type,
      spec,
      self._config,
      initial_weights=self._initial_weights,
      **keywords,
    )

  def value(self, observation: Any) -> float:
    """The learner's value of an observation."""
    if self.learner is None:
      raise errors.InputError('There is no learner until the experiment runs.')
    return self.learner.value(self._features(observation))

  def make_policy(
    self, networks: Any, environment_spec: Spec, evaluation: bool = False
  ) -> Policy:
    return Policy(networks, evaluation)

  def make_replay_tables(
    self, environment_spec: Spec, policy: Policy
  ) -> list[reverb.Table]:
    # `run_experiment` lifts the limit on inserts, and waits for the learner at
    # half of it: so the actor keeps in step, and the table has room to spare.
    return [
      reverb.Table(
        _TABLE,
        sampler=reverb.selectors.Fifo(),
        remover=reverb.selectors.Fifo(),
        max_size=1_000_000,
        max_times_sampled=1,
        rate_limiter=reverb.rate_limiters.Queue(2),
      )
    ]

  def make_dataset_iterator(
    self, replay_client: reverb.Client
  ) -> Iterator[np.ndarray]:
    while True:
      (sample,) = next(replay_client.sample(_TABLE))
      yield sample.data[0]

  def make_adder(
    self, replay_client: reverb.Client, environment_spec: Spec, policy: Policy
  ) -> adders.Adder:
    plan = self._wiring(environment_spec, policy.network)
    layout = rows.Layout(plan.algorithm.problem.blank())

    def insert(transition: types.Transition) -> None:
      replay_client.insert(layout.stack([transition])[0], {_TABLE: 1.0})

    return plan.make_adder(insert)

  def make_actor(
    self,
    random_key: jax.Array,
    policy: Policy,
    environment_spec: Spec,
    variable_source: Any = None,
    adder: Any = None,
  ) -> acme.Actor:
    arguments = self._wiring(environment_spec, policy.network).acting(
      variable_source,
      seed=_seed(random_key),
      adder=adder,
      evaluation=policy.evaluation,
    )
    return actor_lib.Actor(*arguments)

  def make_learner(
    self,
    random_key: jax.Array,
    networks: Any,
    dataset: Iterator[np.ndarray],
    logger_fn: Callable[[str], loggers.Logger],
    environment_spec: Spec,
    replay_client: reverb.Client | None = None,
    counter: counting.Counter | None = None,
  ) -> learner_lib.Learner:
    plan = self._wiring(environment_spec, networks)
    self._features = plan.features
    self.learner = learner_lib.Learner(
      plan.algorithm,
      seed=_seed(random_key),
      initial_weights=self._initial_weights,
      listener=episode_log.EpisodeLog(
        logger_fn('learner'), counter, scores_returns=plan.scores_returns
      ),
      watched=True,
      dataset=map(rows.Layout(plan.algorithm.problem.blank()).unpack, dataset),
    )
    return self.learner


def _seed(key: jax.Array) -> int:
  return int(jax.random.bits(key, dtype=np.uint32))
