"""The agents, a folder for each family."""
