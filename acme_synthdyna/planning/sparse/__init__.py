"""Learning from sparse features, at a cost for each active feature alone."""
