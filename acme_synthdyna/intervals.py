"""The one interval that tables and figures show."""

import numpy as np
from numpy import typing as npt
from scipy import stats


def interval(values: npt.ArrayLike) -> tuple[np.ndarray, np.ndarray]:
  """The mean over the first axis, and half the width of its 95% t interval."""
  values = np.asarray(values, float)
  if len(values) < 2:
    return values.mean(0), np.nan * values.mean(0)
  with np.errstate(all='ignore'):  # Runs near divergence overflow.
    spread = values.std(0, ddof=1) / np.sqrt(len(values))
  return values.mean(0), stats.t.ppf(0.975, len(values) - 1) * spread


# With fewer runs that interval is wider than they are, and says little.
FEWEST_RUNS = 5


def band(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
  """The mean, and the two ends of its interval or of a few runs' range."""
  mean, spread = interval(runs)
  if len(runs) < FEWEST_RUNS:
    return mean, np.min(runs, 0), np.max(runs, 0)
  return mean, mean - spread, mean + spread
