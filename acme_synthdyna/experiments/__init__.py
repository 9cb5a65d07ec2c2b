"""Runs agents over many seeds, and stores, compares and draws the results."""

from acme_synthdyna.experiments.comparisons import run
from acme_synthdyna.experiments.drivers.base import Driver
from acme_synthdyna.experiments.runs import Entry
from acme_synthdyna.experiments.setups import Setup
from acme_synthdyna.experiments.store.results import load_curves
from acme_synthdyna.experiments.store.results import load_evaluations
from acme_synthdyna.experiments.store.results import load_results
from acme_synthdyna.experiments.sweeps import sweep
from acme_synthdyna.experiments.trained import load_agent
