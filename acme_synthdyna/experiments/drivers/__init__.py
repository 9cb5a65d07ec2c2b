"""The ways of running an agent on a task."""
