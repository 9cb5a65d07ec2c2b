"""Values from a Haiku torso and a linear head, and the ways to train them."""
