"""The one agent: an actor, an adder and a learner, for Acme's own loop."""

from collections.abc import Callable, Sequence
import copy
import dataclasses
from typing import Any, ClassVar, TypeVar

import acme
from acme.utils import counting
from acme.utils import loggers
import cloudpickle
import dm_env
import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors
from acme_synthdyna import features as features_lib
from acme_synthdyna import policies
from acme_synthdyna import storage
from acme_synthdyna import types
from acme_synthdyna.components import actor as actor_lib
from acme_synthdyna.components import episode_log
from acme_synthdyna.components import learner as learner_lib
from acme_synthdyna.components import migration
from acme_synthdyna.components import wiring
from acme_synthdyna.features import observations as observations_lib
from acme_synthdyna.planning import algorithm as algorithm_lib
from acme_synthdyna.planning import settings
from acme_synthdyna.runtime import rows

AgentT = TypeVar('AgentT', bound='Agent')


class Agent(actor_lib.Actor, acme.VariableSource, acme.Saveable):
  """Acts and learns. A subclass names an algorithm and its config.

  Attributes:
    config: the settings, with a value for those that depend on the torso.
    learner: holds all that is learned.
    follows_another_actor: whether `make_adder` has been called.
  """

  algorithm_type: ClassVar[type[algorithm_lib.Algorithm]]
  config_type: ClassVar[type[settings.Config]]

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
      logger: gets a row for each episode, perhaps late; `close` flushes them.
      counter: counts `learner_steps` and `learner_episodes`.
      true_value: gives an observation's true value now, so that `logger` gets
        `value_error` in place of `return_error`. The learner never sees it.
      example_observation: is given to `features` once, to find their number.
        By default it is Gymnasium's first, or else is made from `spec`.
      **parts: replacements for the algorithm's parts, such as its model.
    """
    inherited = set(vars(self))  # A subclass's own, which a copy must keep.
    self.follows_another_actor = self._flat_categories = False
    self._spec, self._seed = spec, seed
    self._functions = dict(
      features=features,
      network=network,
      policy=policy,
      target_policy=target_policy,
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

  def close(self) -> None:
    """Writes the remaining log rows, and closes the logger."""
    self.learner.flush()
    self._log.close()

  def __enter__(self: AgentT) -> AgentT:
    return self

  def __exit__(self, *_: object) -> None:
    self.close()

  @property
  def _layout(self) -> rows.Layout:
    return rows.Layout(self.learner.algorithm.problem.blank())

  def save(self) -> dict[str, Any]:
    """A copy of everything that changes as the agent runs."""
    return {
      'agent': type(self).__name__,
      'learner': self.learner.save(),
      'actor': self.draws.save(),
      'adder': self._adder.save(),
      'observed': self._layout.stack(self._adder.held),
      'log': self._log.save(),
      'witness': self._witness.save(),
    }

  def restore(self, state: dict[str, Any], *, strict: bool = True) -> None:
    """Continues from what `save` returned, with the seed saved there.

    Args:
      state: from `save`.
      strict: whether to refuse other features, policies or parts.
    """
    self._check_name(str(state['agent']))
    evidence = str(state.get('witness', '')) if strict else ''
    if evidence:
      self._witness.check(evidence)
    self.learner.restore(state['learner'])
    if evidence:
      self._witness.restore(evidence)
    self._seed = int(state['learner'].seed)
    self.draws.restore(state['actor'])
    self._adder.restore(state['adder'])
    self._adder.held.clear()
    self._adder.held.extend(map(self._layout.unpack, state['observed']))
    self._log.restore(state['log'])
    if self._true_value:
      self._log.expect(
        len(state['observed']) + bool(state['adder']['in_episode'])
      )

  def save_to(self, path: storage.Path, environment: Any = None) -> None:
    """Writes a checkpoint, with a built-in environment's state if given."""
    header = {
      'agent': type(self).__name__,
      'settings': dataclasses.asdict(self.config),
      'flat_categories': self._flat_categories,
    }
    state = {'agent': self.save()}
    if environment is not None:
      state['environment'] = environment.save()
    storage.write(path, 'checkpoint', header, state, compress=True)

  @classmethod
  def load(
    cls: type[AgentT],
    path: storage.Path,
    spec: acme.specs.EnvironmentSpec,
    environment: Any = None,
    *,
    strict: bool = True,
    **keywords: Any,
  ) -> AgentT:
    """Rebuilds an agent from a checkpoint.

    Args:
      path: a file from `save_to`.
      spec: the environment's spec.
      environment: is put back in the state that was saved with the agent.
      strict: whether to refuse other features, policies or parts.
      **keywords: the constructor's functions, logger and counter, which are
        code and so are never stored.

    Returns:
      The agent, ready to continue.
    """
    header, arrays = storage.read(path, 'checkpoint')
    migration.upgrade(header, arrays)
    cls._check_name(header['agent'])
    if flat := header['flat_categories'] and not keywords.get('features'):
      spec = migration.with_flat_categories(spec)
    config = settings.build(
      cls.config_type, migration.settings(header, cls.config_type)
    )
    keywords.setdefault('config', config)
    keywords.setdefault('seed', 0)  # The saved one replaces it.
    agent = cls(spec, **keywords)
    agent._flat_categories = flat
    like = {'agent': agent.save()}
    if environment is not None:
      like['environment'] = environment.save()
    state = migration.nested(header, arrays, like, agent.learner.algorithm)
    agent.restore(state['agent'], strict=strict)
    if environment is not None:
      environment.restore(state['environment'])
    return agent

  def __getstate__(self) -> bytes:
    # Unlike pickle, this takes the lambdas that features so often are.
    return cloudpickle.dumps(self._recipe())

  def __setstate__(self, recipe: bytes) -> None:
    self._follow(*cloudpickle.loads(recipe))

  def __deepcopy__(self: AgentT, memo: dict) -> AgentT:
    twin = memo[id(self)] = object.__new__(type(self))
    twin._follow(*copy.deepcopy(self._recipe(), memo))
    return twin

  def _recipe(self) -> tuple[dict, dict, dict]:
    """What a copy is made from. It must not write to this agent's log."""
    keywords = self._functions | {
      'spec': self._spec,
      'config': self.config,
      'seed': self._seed,
      'example_observation': self._wiring.features.example,
    }
    kept = {k: v for k, v in vars(self).items() if k not in self._rebuilt}
    return keywords, self.save(), kept

  def _follow(self, keywords: dict, state: dict, attributes: dict) -> None:
    Agent.__init__(self, **keywords)
    self._witness.restore(state['witness'])
    self.__dict__.update(attributes)
    self.restore(state, strict=False)

  @classmethod
  def _check_name(cls, name: str) -> None:
    if name != cls.__name__:
      raise errors.StorageError(
        f'The checkpoint is from a {name} agent, not a {cls.__name__}.'
      )
