"""What a driver is: all that scheduling knows of how a run is done."""

import abc
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from acme_synthdyna.components import keeping
from acme_synthdyna.experiments import runs as runs_lib
from acme_synthdyna.experiments.drivers import curves

Runs = Sequence[runs_lib.Run]


class Needs(NamedTuple):
  """What a run asks of the machine, and what its driver can do for it.

  Attributes:
    memory: an estimate, in bytes.
    is_foreign: whether it runs someone else's Python. It then gets seeded
      generators and, beside other runs, a process of its own.
    can_save: whether the driver has `save` and `restore`.
    shared: runs with equal values, other than None, may share a driver.
    on_device: whether its memory is a GPU's, if there is one. Such runs share a
      driver only there.
    effort: orders runs, so that the slowest to compile starts first.
  """

  memory: int = 2**27
  is_foreign: bool = True
  can_save: bool = False
  shared: Hashable = None
  on_device: bool = False
  effort: int = 0


class Driver(abc.ABC):
  """Takes runs forward until each one's curve is complete.

  Attributes:
    curves: one for each run, to `extend` with its episodes.
  """

  def __init__(self, runs: Runs):
    self.curves = [curves.Curve(run.setup.load(), run.metric) for run in runs]

  @classmethod
  def needs(cls, run: runs_lib.Run) -> Needs:
    """What a run needs. It raises whatever would stop the run from starting."""
    return Needs()

  @abc.abstractmethod
  def advance(self) -> None:
    """Works for up to about a second."""

  def save(self) -> Any:
    """The state, as a nest of arrays."""
    raise NotImplementedError

  def restore(self, state: Any) -> None:
    """Continues from what `save` returned."""
    raise NotImplementedError

  def trained(self) -> Sequence[keeping.Trained | None]:
    """Each run's agent, to keep; None where it is not one of ours."""
    return [None] * len(self.curves)

  def close(self) -> None:  # noqa: B027  Not every driver holds anything.
    """Lets go of what it holds."""
