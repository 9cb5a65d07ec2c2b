"""How an agent is saved, loaded, pickled and copied."""

import abc
import copy
import dataclasses
from typing import Any, ClassVar, TypeVar

import acme
import cloudpickle
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import storage
from acme_synthdyna.components import episode_log
from acme_synthdyna.components import keeping
from acme_synthdyna.components import learner as learner_lib
from acme_synthdyna.components import migration
from acme_synthdyna.components import wiring
from acme_synthdyna.components import witness
from acme_synthdyna.planning import loop
from acme_synthdyna.planning import settings
from acme_synthdyna.runtime import rows
from acme_synthdyna.runtime import streams

AgentT = TypeVar('AgentT', bound='Checkpointed')


class Checkpointed(acme.Saveable):
  """The half of `Agent` that reads and writes its state."""

  config_type: ClassVar[type[settings.Config]]
  config: Any
  learner: learner_lib.Learner
  draws: streams.Reader
  _adder: Any
  _log: episode_log.EpisodeLog
  _witness: witness.Witness
  _wiring: wiring.Wiring
  _spec: acme.specs.EnvironmentSpec
  _seed: int
  _true_value: Any
  _functions: dict[str, Any]
  _flat_categories: bool
  _rebuilt: set[str]

  @abc.abstractmethod
  def _build(self, **keywords: Any) -> None:
    """Does what `Agent`'s constructor does, whatever a subclass's takes."""

  @property
  def _layout(self) -> rows.Layout:
    return rows.Layout(self.learner.algorithm.problem.blank())

  def save(self) -> dict[str, Any]:
    """A copy of everything that changes as the agent runs."""
    return {
      'agent': type(self).__name__,
      'learner': self.learner.save(),
      'planned': self.learner.planned,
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
    self.learner.planned = int(state['planned'])
    self.draws.restore(state['actor'])
    self._adder.restore(state['adder'])
    self._adder.held.clear()
    self._adder.held.extend(map(self._layout.unpack, state['observed']))
    self._log.restore(state['log'])
    if self._true_value:
      self._log.expect(
        len(state['observed']) + bool(state['adder']['in_episode'])
      )

  def take_up(self, kept: dict[str, np.ndarray]) -> None:
    """Takes what a finished run has `kept` of its agent."""
    like = keeping.Trained(
      loop.state_shapes(self.learner.algorithm), self._adder.features.state
    )
    state, self._adder.features.state = keeping.whole(like, kept)
    self.learner.restore(state)

  def save_to(self, path: storage.Path, environment: Any = None) -> None:
    """Writes a checkpoint, with a built-in environment's state if given."""
    header = {
      'agent': type(self).__name__,
      'settings': dataclasses.asdict(self.config),
      'flat_categories': self._flat_categories,
      'sparse': self._functions['sparse'],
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
    keywords.setdefault('sparse', header['sparse'])
    keywords.setdefault('seed', 0)  # The saved one replaces it.
    build: Any = cls
    agent = build(spec, **keywords)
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
    self._build(**keywords)
    self._witness.restore(state['witness'])
    self.__dict__.update(attributes)
    self.restore(state, strict=False)

  @classmethod
  def _check_name(cls, name: str) -> None:
    if name != cls.__name__:
      raise errors.StorageError(
        f'The checkpoint is from a {name} agent, not a {cls.__name__}.'
      )
