"""The SynthDyna agents."""

import dataclasses

from acme_synthdyna import components
from acme_synthdyna.agents.synthdyna import config
from acme_synthdyna.agents.synthdyna import contextual
from acme_synthdyna.agents.synthdyna import learned_features
from acme_synthdyna.agents.synthdyna import learning


class SynthDyna(components.Agent):
  """Dyna with a model that is meta-learned to be useful, not accurate."""

  algorithm_type = learning.SyntheticDyna
  config_type = config.SynthDynaConfig


class ContextualSynthDyna(components.Agent):
  """Our SynthDyna, whose model learns to notice a change and jump to it."""

  algorithm_type = contextual.ContextualDyna
  config_type = config.ContextualSynthDynaConfig


@dataclasses.dataclass(frozen=True)
class _ControlDyna(contextual.ContextualDyna):
  with_network = learned_features.FeatureDyna


class SynthDynaQ(components.Agent):
  """Contextual SynthDyna over action values, or over a network's features."""

  algorithm_type = _ControlDyna
  config_type = config.SynthDynaQConfig
