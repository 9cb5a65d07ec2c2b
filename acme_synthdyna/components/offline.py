"""Learning from logged transitions, with no environment."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
import contextlib
import itertools
import math
from typing import Any

import acme
import dm_env
import numpy as np
import tree

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.components import actor

_FIELDS = 'observation', 'action', 'reward', 'discount', 'next_observation'


class OfflineLearner(acme.Learner):
  """Feeds an agent from a log, as Acme's offline learners are fed."""

  def __init__(
    self, agent: Any, adder: actor.TransitionAdder, dataset: Iterable
  ):
    """Builds the learner.

    Args:
      agent: learns, and gives the variables and the checkpoints.
      adder: leads to its learner.
      dataset: `acme.types.Transition`s, or batches of them. A discount is
        `dm_env`'s. Extras may give the action's `probability` or `log_prob`.
    """
    if hasattr(dataset, '_fields'):  # One batch, which holds the whole log.
      dataset = [dataset]
    self._agent, self._adder, self._dataset = agent, adder, iter(dataset)
    self._arrived: Any = None  # Where the last step left an episode.
    self._count = 0

  def step(self) -> None:
    """Learns from the dataset's next item; StopIteration if there is none."""
    for logged in _unbatched(next(self._dataset)):
      try:
        self._add(*logged)
      except errors.InputError as error:
        raise errors.InputError(
          f'Transition {self._count} of the log: {error}'
        ) from error
      self._count += 1

  def run(self, num_steps: int | None = None) -> None:
    """Takes so many steps, or as many as the dataset has."""
    with contextlib.suppress(StopIteration):
      for _ in itertools.islice(itertools.count(), num_steps):
        self.step()
    self._agent.learner.flush()

  def _add(
    self,
    observation: Any,
    action: Any,
    reward: Any,
    discount: Any,
    later: Any,
    extras: Mapping[str, Any],
  ) -> None:
    follows = self._arrived is not None and all(
      map(np.array_equal, self._arrived, tree.flatten(observation))
    )
    if not follows:
      self._adder.add_first(dm_env.restart(observation))
    ends = types.number('discount', discount) == 0
    kind = dm_env.StepType.LAST if ends else dm_env.StepType.MID
    self._arrived = None
    self._adder.add_logged(
      action, dm_env.TimeStep(kind, reward, discount, later), _chance(extras)
    )
    self._arrived = None if ends else list(map(np.array, tree.flatten(later)))

  def get_variables(self, names: Sequence[str]) -> list[types.Tree]:
    return self._agent.get_variables(names)

  def save(self) -> Any:
    return self._agent.save()

  def restore(self, state: Any) -> None:
    self._agent.restore(state)


def _unbatched(item: Any) -> Iterator[Sequence]:
  """The five fields and the extras of each transition in a dataset's item."""
  item = getattr(item, 'data', item)  # As Reverb's samples hold theirs.
  if not (isinstance(item, tuple) and len(item) in (5, 6)):
    raise errors.InputError(
      f'A log holds tuples of {", ".join(_FIELDS)} and any extras, not '
      f'{type(item).__name__}.'
    )
  extras = item[5] if len(item) > 5 and isinstance(item[5], Mapping) else {}
  fields = (
    *item[:5],
    {k: extras[k] for k in ('probability', 'log_prob') if k in extras},
  )
  if np.ndim(item[2]) == 0 or np.shape(item[1]) == ():
    yield fields
    return
  # A list is a column of the batch, and no part of an observation's nest.
  fields = tree.traverse(
    lambda x: np.asarray(x) if isinstance(x, list) else None, fields
  )
  arrays = list(map(np.asarray, tree.flatten(fields)))
  if len(sizes := {x.shape[:1] for x in arrays}) > 1:
    raise errors.InputError(
      f"A batch's arrays must all be one length, not {sorted(sizes)}."
    )
  for row in zip(*arrays, strict=True):
    yield tree.unflatten_as(fields, row)


def _chance(extras: Mapping[str, Any]) -> float | None:
  if 'probability' in extras:
    return types.number('probability', extras['probability'])
  if 'log_prob' in extras:
    return math.exp(min(types.number('log_prob', extras['log_prob']), 1))
  return None
