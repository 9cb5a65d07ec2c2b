"""`dm_env` tasks, their exact values, and adapters for other libraries."""

from acme_synthdyna.environments.adapters import CutEpisodes
from acme_synthdyna.environments.catalogue.hallway import SteerableHallway
from acme_synthdyna.environments.catalogue.hallway import WindyHallway
from acme_synthdyna.environments.catalogue.mountain_car import MountainCar
from acme_synthdyna.environments.finite import FiniteEnvironment
from acme_synthdyna.environments.gymnasium_tasks import FromGymnasium
from acme_synthdyna.environments.gymnax_tasks import from_gymnax
from acme_synthdyna.environments.jax_tasks import FromJax
from acme_synthdyna.environments.jax_tasks import JaxWorld
from acme_synthdyna.environments.mdp import FiniteMdp
from acme_synthdyna.environments.registry import load_task
from acme_synthdyna.environments.tasks import Task
