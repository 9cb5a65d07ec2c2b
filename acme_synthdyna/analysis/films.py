"""Records one greedy episode as a GIF, where a task can render."""

import dataclasses
import itertools
import pathlib
from typing import Any

import numpy as np
from PIL import Image

from acme_synthdyna import storage
from acme_synthdyna.analysis import portraits
from acme_synthdyna.environments import gymnasium_tasks
from acme_synthdyna.experiments import runs as runs_lib

_MOST_FRAMES, _WIDEST = 500, 480
_MILLISECONDS, _SHORT_FILM_MILLISECONDS = 30, 300


def record(agent: Any, run: runs_lib.Run, path: pathlib.Path) -> str:
  """Writes the film. Returns why not, if a task that should render does not."""
  frames = []
  with run.seeded(), _environment(run) as environment:
    timesteps = portraits.play(agent, environment)
    for timestep in itertools.islice(timesteps, _MOST_FRAMES):
      try:
        pixels: Any = getattr(environment, 'render', lambda: None)()
      except Exception as error:
        return f'{run.setup.env} could not render: {error}'
      if np.ndim(pixels) != 3:
        return ''
      frames.append(Image.fromarray(np.asarray(pixels, np.uint8)))
      frames[-1].thumbnail((_WIDEST, _WIDEST))
      if timestep.last():
        break
  pace = _SHORT_FILM_MILLISECONDS if len(frames) < 50 else _MILLISECONDS
  with storage.atomic(path) as file:
    frames[0].save(
      file,
      'GIF',
      save_all=True,
      append_images=frames[1:],
      duration=pace,
      loop=0,
    )
  return ''


def _environment(run: runs_lib.Run) -> Any:
  registered = run.setup.identified().registered
  modes = getattr(getattr(registered, 'entry_point', None), 'metadata', {})
  if 'rgb_array' not in modes.get('render_modes', ()):
    return run.setup.load().make_environment(run.seed).environment
  keywords = registered.kwargs | {'render_mode': 'rgb_array'}
  return gymnasium_tasks.make(
    dataclasses.replace(registered, kwargs=keywords), run.seed
  )
