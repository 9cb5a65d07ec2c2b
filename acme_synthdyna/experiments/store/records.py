"""A finished run, and what its file holds."""

from typing import Any, NamedTuple

import numpy as np

from acme_synthdyna.experiments import runs as runs_lib

EVALUATION_ARRAYS = 'evaluation_steps', 'evaluation_seconds', 'evaluation'


class Result(NamedTuple):
  """A finished run's `Curve`, the wall time that it took, and its agent."""

  episode_length: np.ndarray
  score: np.ndarray
  endless: bool
  seconds: float
  evaluations: np.ndarray
  agent: dict[str, np.ndarray] | None = None

  def stored(
    self, run: runs_lib.Run
  ) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays of its file."""
    lengths, scores = self.episode_length, self.score
    window = run.setup.load().final_episodes or max(len(scores) // 10, 1)
    diverged = bool(np.isnan(scores[-1]))
    header = run.header() | {
      'status': 'diverged' if diverged else 'ok',
      'metric': run.metric,
      'final': None if diverged else scores[-window:].mean(dtype=float),
      'overall': None if diverged else scores.mean(dtype=float),
      'episodes': len(scores),
      'steps': int(lengths.sum()),
      'final_episodes': window,
      'endless': self.endless,
      'seconds': self.seconds,
    }
    lengths = lengths.astype(np.min_scalar_type(lengths.max()))
    arrays = {'episode_length': lengths, 'score': scores}
    if len(self.evaluations):
      header['evaluation'] = None if diverged else self.evaluations[-1, -1]
      arrays.update(zip(EVALUATION_ARRAYS, self.evaluations.T, strict=True))
    return header, arrays
