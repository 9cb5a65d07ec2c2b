"""What a good JAX programmer would write for one job, with none of our code."""
