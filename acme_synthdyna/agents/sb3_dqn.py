"""Stable-Baselines3's DQN, as a rival. It needs the sb3 extra."""

import dataclasses
from importlib import util
from typing import Any

import acme
import dm_env
import numpy as np
import tree

from acme_synthdyna import components
from acme_synthdyna import features
from acme_synthdyna import plugins
from acme_synthdyna import types
from acme_synthdyna.agents import presets
from acme_synthdyna.features import defaults
from acme_synthdyna.planning import settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sb3DqnConfig(settings.Config):
  """Its settings, with its names. The defaults are the RL Zoo's for Acrobot.

  Attributes:
    hidden_units: the width of its two hidden layers, or its one on images.
    exploration_steps: those over which epsilon falls from 1.
  """

  learning_rate: float = settings.rate(6.3e-4)
  hidden_units: int = settings.count(256)
  batch_size: int = settings.count(128)
  buffer_size: int = settings.count(50_000)
  learning_starts: int = settings.count(0, low=0)
  target_update_interval: int = settings.count(250)
  train_freq: int = settings.count(4)
  gradient_steps: int = settings.count(4)
  exploration_steps: int = settings.count(12_000)
  exploration_final_eps: float = settings.fraction(0.1)


def is_installed() -> bool:
  """Whether it can run here."""
  return bool(util.find_spec('stable_baselines3'))


def _library() -> Any:
  return plugins.extra('stable_baselines3', 'sb3')


def _image_layers(shape: tuple[int, ...]) -> type:
  """The convolution of MinAtar's DQN (Young and Tian, 2019)."""
  import torch

  layers = _library().common.torch_layers

  class Convolution(layers.BaseFeaturesExtractor):  # type: ignore[name-defined]
    def __init__(self, space: Any):
      super().__init__(space, 16 * (shape[0] - 2) * (shape[1] - 2))
      self.layer = torch.nn.Conv2d(shape[2], 16, 3)

    def forward(self, vectors: Any) -> Any:
      images = vectors.reshape(-1, *shape).permute(0, 3, 1, 2)
      return self.layer(images).relu().flatten(1)

  return Convolution


def _build(
  spec: acme.specs.EnvironmentSpec, size: int, config: Sb3DqnConfig, seed: int
) -> Any:
  import gymnasium
  import torch

  torch.set_num_threads(
    1
  )  # Each run has a core, and more slow a small network.
  shell: Any = gymnasium.Env()
  shell.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (size,))
  shell.action_space = gymnasium.spaces.Discrete(
    len(types.whole_numbers(spec.actions))
  )
  network: dict[str, Any] = {'net_arch': [config.hidden_units] * 2}
  if len(shape := getattr(spec.observations, 'shape', ())) == 3:
    network = {
      'net_arch': [config.hidden_units],
      'features_extractor_class': _image_layers(shape),
    }
  shared = dataclasses.asdict(config)
  del shared['hidden_units'], shared['exploration_steps']
  model = _library().DQN(
    'MlpPolicy',
    shell,
    gamma=shared.pop('discount'),
    exploration_fraction=1.0,
    policy_kwargs=network,
    seed=seed,
    device='cpu',
    **shared,
  )
  model.set_logger(_library().common.logger.Logger(None, []))
  return model


class Sb3Dqn(acme.Actor):
  """Its network, memory and updates, on the schedule that its `learn` keeps."""

  config_type = Sb3DqnConfig

  def __init__(
    self, spec: acme.specs.EnvironmentSpec, config: Sb3DqnConfig, seed: int
  ):
    is_plain = not any(
      map(defaults.categories, tree.flatten(spec.observations))
    )
    encode = defaults.unencoded(spec.observations) if is_plain else None
    self._features = features.Checked(spec.observations, encode)
    self._model = _build(spec, self._features.size, config, seed)
    self._config, self._actions = config, types.whole_numbers(spec.actions)
    self._latest = self._features.example_features

  def _act(self, observation: Any, greedy: bool) -> int:
    index, _ = self._model.predict(
      self._features(observation), deterministic=greedy
    )
    return self._actions[int(index)]

  def select_action(self, observation: Any) -> int:
    if self._model.num_timesteps < self._config.learning_starts:
      return self._actions[self._model.action_space.sample()]
    return self._act(observation, greedy=False)

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    self._latest = self._features(timestep.observation)

  def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
    before, self._latest = (
      self._latest,
      self._features(next_timestep.observation),
    )
    index, ended = self._actions.index(action), next_timestep.discount == 0
    step = map(np.array, (index, next_timestep.reward, ended))
    self._model.replay_buffer.add(before, self._latest, *step, [{}])

  def update(self, wait: bool = False) -> None:
    model, config = self._model, self._config
    steps = model.num_timesteps = model.num_timesteps + 1
    model._update_current_progress_remaining(steps, config.exploration_steps)
    model._on_step()
    if steps > config.learning_starts and steps % config.train_freq == 0:
      model.train(config.gradient_steps, config.batch_size)

  def evaluation_actor(self) -> acme.Actor:
    """An actor that is greedy."""
    return components.Acts(lambda seen: self._act(seen, greedy=True))


PRESET = presets.Preset(
  Sb3Dqn,
  "Stable-Baselines3's DQN",
  grid={
    'learning_rate': [2.5e-4, 6.3e-4, 2.3e-3],
    'target_update_interval': [10, 250, 1_000],
  },
  driver='actor',
  check=_library,
  is_foreign=True,
)
