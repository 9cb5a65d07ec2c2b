"""Model-free agents: TD, true online TD(lambda), TDRC, LSTD and Q-learning."""

from acme_synthdyna.agents.td.lstd import ForgetfulLSTD
from acme_synthdyna.agents.td.lstd import ForgetfulLSTDConfig
from acme_synthdyna.agents.td.one_step import QLearning
from acme_synthdyna.agents.td.one_step import QLearningConfig
from acme_synthdyna.agents.td.one_step import TD
from acme_synthdyna.agents.td.one_step import TDConfig
from acme_synthdyna.agents.td.tdrc import TDRC
from acme_synthdyna.agents.td.tdrc import TDRCConfig
from acme_synthdyna.agents.td.true_online import TDLambda
from acme_synthdyna.agents.td.true_online import TDLambdaConfig
