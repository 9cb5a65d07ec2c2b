"""Makes someone else's environment repeat, however it gets its randomness."""

from collections.abc import Iterator
import contextlib
import random
import threading
from typing import Any
from unittest import mock

import numpy as np

from acme_synthdyna.experiments import runs
from acme_synthdyna.experiments.store import provenance

# The generators belong to the process, so its threads must take turns.
_TURN = threading.RLock()


@contextlib.contextmanager
def for_run(run: runs.Run) -> Iterator[None]:
  """Seeds the generators that a run can reach, and then puts them back.

  Those are NumPy's and Python's global ones, any in the user's modules, and any
  that is made without a seed meanwhile.

  Args:
    run: the run.

  Yields:
    Nothing.
  """
  source, plain_seed = random.Random(run.seed), random.Random.seed
  generators = provenance.generators([*run.setup.roots(), *run.entry.roots()])

  def seed_from_source(self: Any, a: Any = None, version: int = 2) -> None:
    plain_seed(self, source.getrandbits(128) if a is None else a, version)

  with _TURN, contextlib.ExitStack() as stack:
    for generator in random, np.random, *generators:
      bits = source.getrandbits(32)
      if isinstance(generator, np.random.Generator):
        inner = generator.bit_generator
        stack.callback(setattr, inner, 'state', inner.state)
        inner.state = type(inner)(bits).state
      elif hasattr(generator, 'get_state'):
        stack.callback(generator.set_state, generator.get_state())
        generator.seed(bits)
      else:
        stack.callback(generator.setstate, generator.getstate())
        generator.seed(bits)
    # These are where each library asks the system for a seed.
    for patch in (
      mock.patch.object(
        np.random.bit_generator, 'randbits', source.getrandbits
      ),
      mock.patch.object(random.Random, 'seed', seed_from_source),
    ):
      stack.enter_context(patch)
    yield
