"""The Acme shells that every agent shares.

`builder` needs Reverb, so it is imported only on request.
"""

from acme_synthdyna.components.actor import Actor
from acme_synthdyna.components.actor import Acts
from acme_synthdyna.components.actor import Attached
from acme_synthdyna.components.actor import TransitionAdder
from acme_synthdyna.components.agent import Agent
from acme_synthdyna.components.learner import Learner
from acme_synthdyna.components.observer import ValueErrorObserver
