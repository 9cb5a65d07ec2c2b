"""The SynthDyna agents."""

from acme_synthdyna import components
from acme_synthdyna.agents.synthdyna import config
from acme_synthdyna.agents.synthdyna import learning


class SynthDyna(components.Agent):
  """Dyna with a model that is meta-learned to be useful, not accurate."""

  algorithm_type = learning.SyntheticDyna
  config_type = config.SynthDynaConfig


class ContextualSynthDyna(components.Agent):
  """Our SynthDyna, whose model learns to notice a change and jump to it."""

  algorithm_type = learning.ContextualDyna
  config_type = config.ContextualSynthDynaConfig


class SynthDynaQ(components.Agent):
  """Contextual SynthDyna over action values."""

  algorithm_type = learning.ContextualDyna
  config_type = config.SynthDynaQConfig
