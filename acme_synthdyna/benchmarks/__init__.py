"""The parts of `synthdyna benchmark`, which each yield table rows."""

from acme_synthdyna.benchmarks.cases import AGENTS
from acme_synthdyna.benchmarks.cold_start import time_reproduce
from acme_synthdyna.benchmarks.drivers import time_drivers
from acme_synthdyna.benchmarks.scaling import time_scaling
from acme_synthdyna.benchmarks.workloads import time_control
from acme_synthdyna.benchmarks.workloads import time_networks
from acme_synthdyna.benchmarks.workloads import time_tiles
