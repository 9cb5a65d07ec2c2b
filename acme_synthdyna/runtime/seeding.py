"""Makes someone else's environment repeat, however it gets its randomness."""

from collections.abc import Iterable, Iterator
import contextlib
import random
import threading
from typing import Any
from unittest import mock

import numpy as np

# The generators belong to the process, so its threads must take turns.
_TURN = threading.RLock()


@contextlib.contextmanager
def seeded(seed: int, generators: Iterable[Any] = ()) -> Iterator[None]:
  """Seeds some generators, and then puts them back.

  Those are NumPy's and Python's global ones, the ones given, and any that is
  made without a seed meanwhile.

  Args:
    seed: decides them all.
    generators: NumPy's or Python's.

  Yields:
    Nothing.
  """
  source, plain_seed = random.Random(seed), random.Random.seed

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
