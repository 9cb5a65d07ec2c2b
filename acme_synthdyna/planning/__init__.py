"""Pure pieces that agents share, and the loop that drives an algorithm."""
