"""Features: functions from one observation to a vector of fixed length."""

from acme_synthdyna.features.checking import Checked
from acme_synthdyna.features.checking import Chosen
from acme_synthdyna.features.checking import Encoder
from acme_synthdyna.features.defaults import from_spec
from acme_synthdyna.features.encodings import bounds_of
from acme_synthdyna.features.encodings import fourier
from acme_synthdyna.features.encodings import haiku_encoder
from acme_synthdyna.features.encodings import random_fourier
from acme_synthdyna.features.histories import FrameStack
from acme_synthdyna.features.histories import History
from acme_synthdyna.features.histories import LastReward
from acme_synthdyna.features.histories import Traces
from acme_synthdyna.features.inputs import Inputs
from acme_synthdyna.features.observations import Features
from acme_synthdyna.features.tiles import tile_coding
