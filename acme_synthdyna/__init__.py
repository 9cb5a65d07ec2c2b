"""SynthDyna, replay Dyna and Gradient Dyna for DeepMind's Acme."""

__version__ = '0.2.0'
