"""SynthDyna, from "Should Models Be Accurate?", and our variants of it."""

from acme_synthdyna.agents.synthdyna.agent import ContextualSynthDyna
from acme_synthdyna.agents.synthdyna.agent import SynthDyna
from acme_synthdyna.agents.synthdyna.agent import SynthDynaQ
from acme_synthdyna.agents.synthdyna.config import ContextualSynthDynaConfig
from acme_synthdyna.agents.synthdyna.config import SynthDynaConfig
from acme_synthdyna.agents.synthdyna.config import SynthDynaQConfig
from acme_synthdyna.agents.synthdyna.losses import MetaLoss
from acme_synthdyna.agents.synthdyna.networks import ContextualGenerator
from acme_synthdyna.agents.synthdyna.networks import NoiseGenerator
