"""Checks an agent's inputs once, and makes its actors, adders and learners."""

from collections.abc import Callable, Mapping
import dataclasses
import math
from typing import Any

import acme
from dm_env import specs
import numpy as np

from acme_synthdyna import errors
from acme_synthdyna import features as features_lib
from acme_synthdyna import policies
from acme_synthdyna import types
from acme_synthdyna.components import actor
from acme_synthdyna.components import witness as witness_lib
from acme_synthdyna.features import defaults
from acme_synthdyna.features import sparse as sparse_features
from acme_synthdyna.networks import choosing
from acme_synthdyna.planning import algorithm as algorithm_lib
from acme_synthdyna.planning import parts as parts_lib
from acme_synthdyna.planning import search_control
from acme_synthdyna.planning import settings
from acme_synthdyna.planning import value_functions
from acme_synthdyna.planning.sparse import values as sparse_lib
from acme_synthdyna.runtime import streams


class Wiring:
  """An algorithm fitted to an environment, before any seed or state.

  Attributes:
    algorithm: the algorithm.
    split: its `split()`, which an experiment needs for every run.
    features: the checked feature function. With a network and no features of
      the user's, it gives the observation's own numbers. If the algorithm is
      sparse, it gives the numbers of the active features.
    has_network: whether there is a torso.
    scores_returns: whether the returns observed are those that it predicts.
  """

  def __init__(
    self,
    algorithm_type: type[algorithm_lib.Algorithm],
    spec: acme.specs.EnvironmentSpec,
    config: settings.Config,
    *,
    features: features_lib.Chosen | None = None,
    policy: policies.Policy | None = None,
    target_policy: policies.Policy | None = None,
    example_observation: Any = None,
    initial_weights: Any = None,
    sparse: bool = True,
    **parts: Any,
  ):
    if not isinstance(spec, acme.specs.EnvironmentSpec):
      raise errors.InputError(
        f'spec must come from acme.make_environment_spec, not {spec!r}.'
      )
    for name, scalar in ('reward', spec.rewards), ('discount', spec.discounts):
      if not isinstance(scalar, specs.Array) or set(scalar.shape) - {1}:
        raise errors.InputError(f'The {name} spec must be a scalar: {scalar}.')
    self._spec = spec
    keywords = dict(
      features=features, policy=policy, target_policy=target_policy, **parts
    )
    self._given = [k for k, v in keywords.items() if v is not None]
    parts = self._parts = parts_lib.prepared(parts)
    stated = self._given + ['initial_weights'] * (initial_weights is not None)
    self.has_network = choosing.has_network(config, spec.observations, stated)
    if self.has_network and initial_weights is not None:
      raise errors.InputError('With a network there are no initial_weights.')

    seen = spec.observations
    is_unencoded = self.has_network and features is None
    self.features = features_lib.Checked(
      seen,
      defaults.unencoded(seen) if is_unencoded else features,
      example_observation,
    )
    num_actions = len(types.whole_numbers(spec.actions))
    problem = types.Problem(self.features.size, num_actions or 1)
    if self.has_network:
      vector = specs.Array((self.features.size,), np.float32)
      inputs = features_lib.Inputs.of(seen if is_unencoded else vector)
      self.algorithm = choosing.build(
        algorithm_type, config, problem, inputs, **parts
      )
    else:
      is_plain = set(parts) <= {'acting', 'revision'}
      is_table = is_plain and features is None and defaults.is_one_state(seen)
      config = choosing.linear_config(config, is_table * math.prod(problem))
      self.algorithm = algorithm_type.build(config, problem, **parts)
      if sparse and is_table and self.algorithm.uses_one_hot:
        self._use_one_hot()
      if sparse and is_plain and (few := sparse_features.of(seen, features)):
        self._use_sparse(few, parts)
    self.split = self.algorithm.split()

    _check_parts(self.algorithm, parts)
    is_control, has_policy = self.algorithm.is_control, policy or target_policy
    if is_control and has_policy:
      raise errors.InputError(
        'A control agent chooses its own actions, and takes no policy.'
      )
    if not num_actions and (
      is_control or has_policy or algorithm_type.needs_discrete_actions
    ):
      raise errors.InputError(
        'Control agents, Gradient Dyna and policies need one discrete action; '
        f'the action spec is {spec.actions}.'
      )
    self._has_policy = policy is not None
    self.scores_returns = not is_control and target_policy is None
    self._behaviour = policies.checked(policy, problem.num_actions)
    self._target = target_policy and policies.checked(
      target_policy, problem.num_actions, 'target_policy'
    )

  def _use_one_hot(self) -> None:
    self.algorithm = dataclasses.replace(self.algorithm, one_hot=True)
    seen = self._spec.observations
    self.features = features_lib.Checked(
      seen, sparse_features.one_hot(seen), self.features.example
    )

  def _use_sparse(self, few: sparse_features.Sparse, parts: dict) -> None:
    dense = self.algorithm = dataclasses.replace(
      self.algorithm, active=few.active
    )
    if build := dense.on_sparse():
      self.features = features_lib.Checked(
        self._spec.observations, few.on_host, self.features.example
      )
      self.algorithm = build(
        dense.config,
        dense.problem._replace(num_features=few.active),
        value_function=sparse_lib.SparseLinear(few.size, dense.num_outputs),
        **parts,
      )

  def make_witness(self) -> witness_lib.Witness:
    """What lets a checkpoint notice other features, policies or parts."""
    named = {
      'policy': self._behaviour,
      'target_policy': self._target or self._behaviour,
    }
    witness = witness_lib.Witness(
      self.features.fresh(),
      named,
      self._given,
      {k: parts_lib.settings(x) for k, x in self._parts.items()},
    )
    witness.note(self.features.example, self.features.example_features)
    return witness

  def make_adder(
    self,
    sink: Callable[[types.Transition], None],
    *,
    own_actor: bool = True,
    **options: Any,
  ) -> actor.TransitionAdder:
    """An adder for an actor of ours, or else for someone else's."""
    known = self._has_policy or (own_actor and not self.algorithm.is_control)
    if self._target and not known:
      raise errors.InputError(
        'A target_policy needs the behaviour as `policy` too, for the ratios.'
      )
    behaviour = self._behaviour if known else None
    return actor.TransitionAdder(
      sink, self._spec, self.features, behaviour, self._target, **options
    )

  def make_log_adder(
    self, sink: Callable[[types.Transition], None]
  ) -> actor.TransitionAdder:
    """An adder for logged steps, which may bring their own probabilities."""
    behaviour = self._behaviour if self._has_policy else None
    return actor.TransitionAdder(
      sink, self._spec, self.features, behaviour, self._target
    )

  def acting(
    self,
    learner: Any,
    *,
    seed: int,
    adder: actor.TransitionAdder | None = None,
    evaluation: bool = False,
  ) -> tuple:
    """The arguments of an `Actor`.

    Args:
      learner: gives a control actor its probabilities.
      seed: seeds the actions.
      adder: receives what the actor sees.
      evaluation: whether to follow the target policy, with random draws that
        are apart from training's.

    Returns:
      The arguments.
    """
    policy = (self._target if evaluation else None) or self._behaviour
    if self.algorithm.is_control:
      adder = adder or self.make_adder(lambda _: None)  # For the features.
      features = adder.features_of
      policy = policies.checked(
        lambda seen: learner.probabilities(features(seen), evaluation),
        self.algorithm.problem.num_actions,
      )
    stream = streams.Stream.EVALUATION if evaluation else streams.Stream.POLICY
    return self._spec, policy, streams.Reader(seed, stream), adder


def _check_parts(
  algorithm: algorithm_lib.Algorithm, parts: Mapping[str, Any]
) -> None:
  algorithm = getattr(algorithm, 'head', algorithm)
  name, config = algorithm.step_setting, algorithm.config
  if 'step_rule' in parts and getattr(config, name, 0) is not None:
    raise errors.InputError(f'A step_rule acts only where {name} is None.')
  is_linear = isinstance(algorithm.value_function, value_functions.Linear)
  if algorithm.needs_linear_values and not is_linear:
    raise errors.InputError(
      'This agent needs linear values. TD, Q-learning and replay take any '
      'value_function.'
    )
  if algorithm.policy.is_control != algorithm.is_control:
    raise errors.InputError(
      '`acting` must be for control just where the agent is.'
    )
  problem = algorithm.problem
  if values := parts.get('value_function'):
    parts_lib.check_value_function(
      values, problem.num_features, algorithm.num_outputs
    )
  if search := parts.get('search_control'):
    parts_lib.check_search(
      search_control.built(search, config, problem),
      problem,
      needs_policy=algorithm.needs_discrete_actions
      and not algorithm.is_control,
    )
