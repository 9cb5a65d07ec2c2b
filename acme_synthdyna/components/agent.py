"""The one agent: an actor, an adder and a learner, for Acme's own loop."""

from collections.abc import Callable, Collection, Iterable, Sequence
import inspect
from typing import Any, ClassVar, TypeVar

import acme
from acme.utils import counting
from acme.utils import loggers
import dm_env
import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors
from acme_synthdyna import features as features_lib
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.components import actor as actor_lib
from acme_synthdyna.components import checkpoints
from acme_synthdyna.components import episode_log
from acme_synthdyna.components import learner as learner_lib
from acme_synthdyna.components import offline
from acme_synthdyna.components import wiring
from acme_synthdyna.features import observations as observations_lib
from acme_synthdyna.planning import algorithm as algorithm_lib
from acme_synthdyna.planning import settings

AgentT = TypeVar('AgentT', bound='Agent')


class Agent(actor_lib.Actor, acme.VariableSource, checkpoints.Checkpointed):
  """Acts and learns. A subclass names an algorithm and its config.

  Attributes:
    config: the settings, with a value for those that depend on the torso.
    learner: holds all that is learned.
    follows_another_actor: whether `make_adder` has been called.
  """

  algorithm_type: ClassVar[type[algorithm_lib.Algorithm]]

  def __init__(
    self,
    spec: acme.specs.EnvironmentSpec,
    config: settings.Config | None = None,
    *,
    seed: int,
    features: features_lib.Chosen | None = None,
    network: Callable[[Any], Any] | None = None,
    initial_weights: npt.ArrayLike | None = None,
    policy: policies.Policy | None = None,
    target_policy: policies.Policy | None = None,
    logger: loggers.Logger | None = None,
    counter: counting.Counter | None = None,
    true_value: Callable[[Any], float] | None = None,
    example_observation: Any = None,
    sparse: bool = True,
    **parts: Any,
  ):
    """Builds the agent.

    Args:
      spec: the environment's spec.
      config: the settings; the defaults if absent.
      seed: seeds the actions, the model and the planning.
      features: maps an observation to a vector; by default follows from `spec`.
      network: an untransformed Haiku function from one observation, or its
        `features`, to a vector. The agent trains it, and adds the head.
      initial_weights: the value weights to start from; zeros by default.
      policy: a prediction agent's behaviour; uniform by default.
      target_policy: the policy whose values it learns; `policy` by default.
      logger: gets a row for each episode, with its losses, a little late.
      counter: counts `learner_steps` and `learner_episodes`.
      true_value: gives an observation's true value now, so that `logger` gets
        `value_error` in place of `return_error`. The learner never sees it.
      example_observation: is given to `features` once, to find their number.
        By default it is Gymnasium's first, or else is made from `spec`.
      sparse: whether tile coding and large discrete observations cost time only
        for their active features.
      **parts: replacements for the algorithm's parts, such as its model.
    """
    self.check_keywords(parts)
    inherited = set(vars(self))  # A subclass's own, which a copy must keep.
    self.follows_another_actor = self._flat_categories = False
    self._spec, self._seed = spec, seed
    self._functions = dict(
      features=features,
      network=network,
      policy=policy,
      target_policy=target_policy,
      sparse=sparse,
      **parts,
    )
    self._wiring = wiring.Wiring(
      self.algorithm_type,
      spec,
      self.check_config(config),
      example_observation=example_observation,
      initial_weights=initial_weights,
      **self._functions,
    )
    self.config = self._wiring.algorithm.config
    self._witness = self._wiring.make_witness()
    is_logging = logger is not None or counter is not None
    self._true_value = true_value if is_logging else None
    self._log = episode_log.EpisodeLog(
      logger,
      counter,
      true_value=self._true_value,
      scores_returns=self._wiring.scores_returns,
    )
    self.learner = learner_lib.Learner(
      self._wiring.algorithm,
      seed=seed,
      initial_weights=initial_weights,
      listener=self._log if is_logging else None,
      watched=logger is not None,
    )
    # As in Acme's agents, nothing observed is learned from until `update`.
    self._adder: actor_lib.TransitionAdder = self._wiring.make_adder(
      self.learner.add,
      onlookers=[self._witness.note, self._log.note],
      holds=True,
    )
    self._features = self._adder.features
    super().__init__(
      *self._wiring.acting(self.learner, seed=seed, adder=self._adder)
    )
    self._rebuilt = {*vars(self), '_rebuilt'} - inherited - {'_flat_categories'}

  @classmethod
  def check_config(cls, config: settings.Config | None) -> settings.Config:
    """Returns `config` if it is this agent's kind, or the defaults for None."""
    config = config or cls.config_type()
    if not isinstance(config, cls.config_type):
      raise errors.InputError(
        f'{cls.__name__} takes a {cls.config_type.__name__}, not {config!r}.'
      )
    return config

  @classmethod
  def check_keywords(cls, given: Collection[str]) -> None:
    """Refuses a keyword that is neither the constructor's nor a part."""
    own = list(inspect.signature(Agent).parameters)[:-1]
    is_setting = set(given) & set(settings.names(cls.config_type))
    errors.check_keywords(
      cls.__name__,
      given,
      own + cls.algorithm_type.part_names(),
      f' Settings go in a {cls.config_type.__name__}.' * bool(is_setting),
    )

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    if self._true_value:  # An episode may have been abandoned, or interrupted.
      self._log.expect(self.learner.backlog + len(self._adder.held))
    super().observe_first(timestep)

  def update(self, wait: bool = False) -> None:
    self._adder.release()
    if wait:
      self.learner.flush()

  def value(self, observation: Any) -> float:
    """The learned value of an observation; in control, of its best action."""
    return self.learner.value(self._features(observation))

  def action_values(self, observation: Any) -> np.ndarray:
    """A control agent's value of each action."""
    self._check_is_control()
    return self.learner.action_values(self._features(observation))

  def values(
    self, observations: Any, *, per_action: bool = False
  ) -> np.ndarray:
    """The values of many observations at once.

    Args:
      observations: a list of them, or one with a leading axis on each array.
      per_action: whether to give a control agent's value of each action.

    Returns:
      [n] values, or [n, A] if `per_action`.
    """
    if per_action:
      self._check_is_control()
    self.learner.check()
    each = observations_lib.unstacked(observations, self._spec.observations)
    vectors = np.reshape(
      list(map(self._features, each)), (-1, self._features.size)
    )
    return self.learner.values(vectors, per_action)

  def _check_is_control(self) -> None:
    if not self.learner.algorithm.is_control:
      raise errors.InputError('Only control agents have action values.')

  def get_variables(self, names: Sequence[str]) -> list[types.Tree]:
    """Copies of the value function's 'weights', or of the 'model'."""
    return self.learner.get_variables(names)

  @property
  def diverged(self) -> bool:
    """Whether the weights have ever passed their bound."""
    return self.learner.diverged

  def evaluation_actor(self) -> actor_lib.Actor:
    """An actor that learns nothing: greedy, or following the target policy."""
    return actor_lib.Actor(
      *self._wiring.acting(self.learner, seed=self._seed, evaluation=True)
    )

  def make_adder(self) -> actor_lib.TransitionAdder:
    """An adder through which someone else's actor feeds this learner."""
    if self._true_value:
      raise errors.InputError(
        "`true_value` follows this agent's own actor; with another's, use a "
        'ValueErrorObserver.'
      )
    self.follows_another_actor = True
    adder = self._wiring.make_adder(
      self.learner.add, own_actor=False, onlookers=[self._witness.note]
    )
    adder.features = self._features  # So that `value` sees that experience.
    return adder

  def offline_learner(self, dataset: Iterable) -> offline.OfflineLearner:
    """An Acme learner, each `step` of which feeds this agent one batch."""
    if self._true_value:
      raise errors.InputError('`true_value` cannot follow a log.')
    adder = self._wiring.make_log_adder(self.learner.add)
    return offline.OfflineLearner(self, adder, dataset)

  def learn_from(self, dataset: Iterable) -> None:
    """Learns from a whole log of `acme.types.Transition`, perhaps batched."""
    self.offline_learner(dataset).run()

  def plan(self, rounds: int) -> None:
    """Plans as it would after so many real steps, without taking any."""
    self.learner.plan(rounds)

  def close(self) -> None:
    """Writes the remaining log rows, and closes the logger."""
    self.learner.flush()
    self._log.close()

  def __enter__(self: AgentT) -> AgentT:
    return self

  def __exit__(self, *_: object) -> None:
    self.close()

  def _build(self, **keywords: Any) -> None:
    Agent.__init__(self, **keywords)
