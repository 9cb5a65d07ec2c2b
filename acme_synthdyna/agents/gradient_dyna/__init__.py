"""Gradient Dyna, from "Planning with Expectation Models"."""

from acme_synthdyna.agents.gradient_dyna.agent import GradientDyna
from acme_synthdyna.agents.gradient_dyna.agent import GradientDynaControl
from acme_synthdyna.agents.gradient_dyna.config import GradientDynaConfig
from acme_synthdyna.agents.gradient_dyna.config import GradientDynaControlConfig
from acme_synthdyna.agents.gradient_dyna.models import ExpectationModel
from acme_synthdyna.agents.gradient_dyna.networks import LinearNetwork
from acme_synthdyna.agents.gradient_dyna.networks import MlpNetwork
from acme_synthdyna.agents.gradient_dyna.planners import Planner
