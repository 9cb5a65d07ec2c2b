"""Dyna with a sample model, which by default replays real transitions."""

from acme_synthdyna.agents.replay_dyna.agent import ReplayDyna
from acme_synthdyna.agents.replay_dyna.agent import ReplayDynaQ
from acme_synthdyna.agents.replay_dyna.config import ReplayDynaConfig
from acme_synthdyna.agents.replay_dyna.config import ReplayDynaQConfig
from acme_synthdyna.agents.replay_dyna.models import Replay
from acme_synthdyna.agents.replay_dyna.models import SampleModel
