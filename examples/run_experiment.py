"""Trains an agent in `run_experiment`, which Acme's development branch has."""

from acme.jax import experiments
from acme.utils import loggers

from acme_synthdyna import components
from acme_synthdyna import environments
from acme_synthdyna.agents import synthdyna
from acme_synthdyna.components import builder as builder_lib


def main():
  """Returns the rows that the training loop logged."""
  builder = builder_lib.Builder(
    synthdyna.SynthDyna, synthdyna.SynthDynaConfig(discount=0.9, step_size=0.1)
  )
  log = loggers.InMemoryLogger()
  experiment = experiments.ExperimentConfig(
    builder=builder,
    network_factory=lambda spec: None,
    environment_factory=lambda seed: environments.WindyHallway(seed=seed),
    observers=[
      components.ValueErrorObserver(
        builder.value, environments.WindyHallway.true_value
      )
    ],
    logger_factory=lambda label, *_: (
      log if label == 'actor' else loggers.NoOpLogger()
    ),
    max_num_actor_steps=1_400,
    seed=0,
    checkpointing=None,
  )
  # Evaluation episodes share the environment, and would advance its regimes.
  experiments.run_experiment(experiment, num_eval_episodes=0)
  return log.data


if __name__ == '__main__':
  print(main()[-1])
