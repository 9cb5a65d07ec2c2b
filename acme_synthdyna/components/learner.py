"""The one learner: queues transitions, and applies them in compiled blocks."""

import atexit
from collections.abc import Callable, Iterator, Sequence
import math
import numbers
import threading
import time
from typing import Any
import warnings
import weakref

import acme
import jax
import numpy as np
from numpy import typing as npt

from acme_synthdyna import errors
from acme_synthdyna import types
from acme_synthdyna.components import calls
from acme_synthdyna.planning import algorithm as algorithm_lib
from acme_synthdyna.planning import loop
from acme_synthdyna.runtime import rows as rows_lib
from acme_synthdyna.runtime import signals
from acme_synthdyna.runtime import streams
from acme_synthdyna.runtime import xla

_MAX_BLOCK_STEPS, _MAX_BLOCK_FLOATS = 512, 2**20
# A queue this short is cheaper step by step than as a padded block.
_SHORT_QUEUE = 8
_RECALLED = 2**16  # The features, in all, whose values are remembered.
_PATIENCE = 0.5  # The seconds for which a watched step may go untold.
_PLANNING_ROUNDS = 256  # In one call, so that Ctrl-C is soon heard.
_LARGE_TRAINING = 2**20  # Training on this many numbers gains from more cores.

_DIVERGED = (
  'The agent has diverged: its weights are not finite, or are over '
  f'{algorithm_lib.DIVERGENCE_FACTOR:,.0f} times what its rewards could '
  'explain. Lower its step sizes, or leave them at None.'
)

_VARIABLES = dict.fromkeys(['weights', 'policy', ''], 'weights') | {
  'model': 'model'
}

_LISTENED_TO: weakref.WeakSet['Learner'] = weakref.WeakSet()


@atexit.register
def _flush_all() -> None:
  for learner in list(_LISTENED_TO):
    learner.flush()


class Learner(acme.Learner):
  """Runs an algorithm on transitions. Every read first applies the queue.

  Attributes:
    algorithm: the algorithm.
    losses: the names of those that `listener` is told.
    planned: how many rounds `plan` has taken.
  """

  def __init__(
    self,
    algorithm: algorithm_lib.Algorithm,
    *,
    seed: int,
    initial_weights: npt.ArrayLike | None = None,
    listener: Callable[[loop.Steps], None] | None = None,
    probe: loop.Probe | None = None,
    dataset: Iterator[types.Transition] | None = None,
    warn: bool = True,
    watched: bool = False,
  ):
    """Builds the learner.

    Args:
      algorithm: the algorithm.
      seed: seeds its model and its planning.
      initial_weights: the value weights to start from; zeros by default.
      listener: is told of the steps applied, in order and perhaps late.
      probe: measures the learner for `listener` as each episode ends.
      dataset: supplies one transition to each `step`, in place of `add`.
      warn: whether to issue a DivergenceWarning. Reads raise an error anyway.
      watched: whether `listener` is told the losses too, and within a second.
    """
    self.algorithm = algorithm
    self._listener = listener
    self._dataset = dataset
    self._warn = warn
    key, values = algorithm.split()
    # Control waits for every call, where prediction's blocks run alongside it.
    is_prompt = (
      algorithm.is_control and algorithm.train_floats < _LARGE_TRAINING
    )
    device = xla.prompt_device() if is_prompt else None
    self._values = jax.device_put(values, device)
    loop.state_bytes(key)
    self.losses = loop.loss_names(key) if watched else ()
    self._compiled = calls.build(key, probe, self.losses)
    self._carry = self._compiled.init(
      self._values,
      streams.check_seed(seed),
      loop.initial_weights(algorithm, initial_weights),
    )
    self._no_features = np.zeros(algorithm.problem.num_features, np.float32)
    self._layout = rows_lib.Layout(algorithm.problem.blank())
    self._steps_layout = loop.steps_layout(probe, (), self.losses)
    floats = self._layout.width + loop.floats_per_step(algorithm)
    self._block = max(1, min(_MAX_BLOCK_STEPS, _MAX_BLOCK_FLOATS // floats))
    self._queue: list[types.Transition] = []
    self._running: tuple[jax.Array, int, int] | None = None
    self._unreported: list[np.ndarray] = []
    self._answer = np.zeros(0)
    self._answers: tuple[Any, dict[bytes, np.ndarray]] = None, {}
    self._diverged = False
    self._steps, self._period = 0, algorithm.train_period
    self.planned = 0
    self._due = time.monotonic() + _PATIENCE
    # A read from another thread must not see a state that has been donated.
    self._lock = threading.RLock()
    if listener:
      _LISTENED_TO.add(self)
      # Held from outside, a log cannot be collected before its last rows.
      weakref.finalize(self, lambda _: None, listener).atexit = False

  def __del__(self) -> None:
    if getattr(self, '_lock', None) and self._listener and self.backlog:
      with jax.ensure_compile_time_eval():  # This may fall within any trace.
        self.flush()

  def add(self, transition: types.Transition) -> None:
    """Queues a transition."""
    with self._lock:
      self._queue.append(transition)
      if len(self._queue) >= self._block:
        self._launch(self._block, self._no_features)
        self._report()
      elif self.losses and time.monotonic() > self._due:
        # The same program takes the same steps, whenever this happens.
        if len(self._queue) > 1 or not self.algorithm.is_control:
          self._launch(self._block, self._no_features)
        self._collect()
        self._report()

  def step(self) -> None:
    """Takes one transition from the dataset or, without one, flushes."""
    if self._dataset is None:
      self.flush()
    else:
      self.add(next(self._dataset))

  def flush(self) -> None:
    """Applies the queue, and tells the listener of every step."""
    with self._lock:
      if self._queue:
        self._evaluate(self._no_features)
      self._collect()
      self._report()

  def plan(self, rounds: int) -> None:
    """Plans as it would after so many real steps, without taking any."""
    if not isinstance(rounds, numbers.Integral) or not 0 <= rounds <= 10**9:
      raise errors.InputError(
        f'rounds must be a whole number from 0 to {10**9:,}, not {rounds!r}.'
      )
    with self._lock:
      self.check()
      for done in range(0, rounds, _PLANNING_ROUNDS):
        first = self.planned % 2**30
        count = min(rounds - done, _PLANNING_ROUNDS)
        with signals.postponed():
          self._carry = jax.block_until_ready(
            self._compiled.plan(
              self._carry, first, count, rounds - done, rounds
            )
          )
          self.planned += count
      self._read(self._no_features)  # It may have diverged.

  def imagine(self, number: int = 0) -> types.Transition | None:
    """A batch of what its model would plan with now; None without a model."""
    with self._lock:
      self.flush()
      return _copy(self._compiled.imagine(self._carry, number))

  @property
  def backlog(self) -> int:
    """How many of the steps added the listener has yet to be told of."""
    running = self._running[2] if self._running else 0
    return len(self._queue) + running + sum(map(len, self._unreported))

  @property
  def diverged(self) -> bool:
    """Whether the weights have ever passed their bound."""
    self.flush()
    return self._diverged

  def check(self) -> None:
    """Raises if the weights have ever passed their bound."""
    if self.diverged:
      raise errors.DivergenceError(_DIVERGED)

  def value(self, features: np.ndarray) -> float:
    """The value of a state's features."""
    return float(self._read(features)[0])

  def values(
    self, features: np.ndarray, per_action: bool = False
  ) -> np.ndarray:
    """[n] or [n, A] the values of [n, d] features, even after divergence."""
    count, width = features.shape
    # Padding leaves few sizes to compile for, and none too large to hold.
    size = min(1 << max(count - 1, 0).bit_length(), self._block)
    blocks = max(math.ceil(count / size), 1)
    padded = np.zeros((blocks, size, width), np.float32)
    padded.reshape(-1, width)[:count] = features
    with self._lock:
      self.flush()
      found = [
        self._compiled.values(self._carry, x, per_action) for x in padded
      ]
      return np.concatenate(found)[:count]

  def action_values(self, features: np.ndarray) -> np.ndarray:
    """[A] a control agent's value of each action."""
    return self._read(features)[1:].reshape(3, -1)[0].copy()

  def probabilities(self, features: np.ndarray, target: bool) -> np.ndarray:
    """[A] a control agent's behaviour, or its `target` policy."""
    count = self.algorithm.problem.num_actions
    start = 1 + (1 + target) * count
    return self._read(features)[start : start + count]

  def get_variables(self, names: Sequence[str]) -> list[types.Tree]:
    """Copies of 'weights' (also named 'policy' and '') or of 'model'."""
    with self._lock:
      self.check()
      for name in names:
        if name not in _VARIABLES:
          raise errors.unknown('variable', name, ['weights', 'model'])
      return [
        _copy(self._compiled.field(self._carry, _VARIABLES[name]))
        for name in names
      ]

  def save(self) -> loop.State:
    """A copy of the whole state."""
    with self._lock:
      self.flush()
      return _copy(self._compiled.state(self._carry))

  def restore(self, state: loop.State) -> None:
    """Continues from what `save` returned."""
    with self._lock:
      self.flush()
      if _shapes(state) != _shapes(loop.state_shapes(self.algorithm)):
        raise errors.StorageError(
          'The checkpoint is from another agent, or from one with other '
          'features, actions or sizes.'
        )
      self._carry = self._compiled.pack(self._values, _copy(state))
      self._steps, self._diverged = int(state.step), bool(state.diverged)

  def _read(self, features: np.ndarray) -> np.ndarray:
    with self._lock:
      if len(self._queue) == 1:  # As at every step of control.
        self._launch(1, features)
        self._collect()
      elif self._queue or self._running:
        self._evaluate(features)
      else:
        self._recall(features)
      if len(self._unreported) >= _MAX_BLOCK_STEPS:
        self._report()
      if self._diverged:
        self._report()
        raise errors.DivergenceError(_DIVERGED)
      return self._answer

  def _recall(self, features: np.ndarray) -> None:
    """Remembers its answers, as a greedy policy may long walk in a circle."""
    carry, answers = self._answers
    if carry is not self._carry or len(answers) * features.size > _RECALLED:
      answers = {}
    if (key := features.tobytes()) not in answers:
      self._evaluate(features)
      answers[key] = self._answer
    self._answer, self._answers = answers[key], (self._carry, answers)

  def _evaluate(self, features: np.ndarray) -> None:
    while True:
      is_short = len(self._queue) <= _SHORT_QUEUE
      self._launch(1 if is_short else self._block, features)
      if not self._queue:
        return self._collect()

  def _launch(self, size: int, features: np.ndarray) -> None:
    """Starts a block of the queue, which runs while the environment steps."""
    block, rest = self._queue[:size], self._queue[size:]
    count = len(block)
    start, width = 1 + len(features), self._layout.width
    request = np.zeros(start + size * width, np.float32)
    request[0], request[1:start] = count, features
    if count == 1:
      self._layout.write(block[0], request[start:])
    else:
      self._layout.stack(block, request[start:].reshape(size, width)[:count])
    if self._running:
      self._collect()
    advance, steps = self._compiled.advance, self._steps + count
    if self._period and size == 1 and not (count and steps % self._period == 0):
      advance = self._compiled.advance_untrained
    # Python raises Ctrl-C as a call returns, which would drop the only copy of
    # the state. Unpacking a `map` makes the call without that opening.
    ((self._carry, output),) = map(advance, [self._carry], [request])
    self._steps = steps
    self._queue, self._running = rest, (output, size, count)

  def _collect(self) -> None:
    """Waits for the running block, if there is one."""
    if self._running is None:
      return
    running, size, count = self._running
    output, width = np.asarray(running), self._steps_layout.width
    if self._listener and count:
      self._unreported += [output[: count * width].reshape(count, width)]
    self._running, self._answer = None, output[size * width : -1]
    if output[-1] and not self._diverged:
      self._diverged = True
      if self._warn:
        warnings.warn(_DIVERGED, errors.DivergenceWarning, stacklevel=2)

  def _report(self) -> None:
    self._due = time.monotonic() + _PATIENCE
    if self._listener and self._unreported:
      with signals.postponed():
        rows, self._unreported = np.concatenate(self._unreported), []
        self._listener(self._steps_layout.unpack(rows))


def _copy(arrays: types.Tree) -> types.Tree:
  return jax.tree_util.tree_map(np.array, arrays)


def _shapes(arrays: types.Tree) -> tuple:
  leaves, structure = jax.tree_util.tree_flatten(arrays)
  return structure, [(leaf.shape, leaf.dtype) for leaf in leaves]
