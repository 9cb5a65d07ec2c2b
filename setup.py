"""Installs acme_synthdyna, with `launchers/` as `acme_synthdyna.launchers`."""

import pathlib
import runpy

import setuptools

setuptools.setup(
  name='acme-synthdyna',
  description="SynthDyna, replay Dyna and Gradient Dyna for DeepMind's Acme",
  long_description=pathlib.Path('README.md').read_text('utf-8'),
  long_description_content_type='text/markdown',
  license='MIT',
  version=runpy.run_path('acme_synthdyna/__init__.py')['__version__'],
  python_requires='>=3.10',  # Acme's own agents run on nothing later.
  packages=sorted(
    {
      *setuptools.find_packages(include=['acme_synthdyna*']),
      'acme_synthdyna.launchers',
    }
  ),
  package_dir={
    'acme_synthdyna': 'acme_synthdyna',
    'acme_synthdyna.launchers': 'launchers',
  },
  package_data={'': ['py.typed', '*.json', '*.toml']},
  # Lower bounds only, so that a working Acme pipeline keeps its versions.
  install_requires=[
    'absl-py>=1.4',
    'chex>=0.1.7',
    'cloudpickle',
    'dm-acme>=0.2.4',
    'dm-env',
    'dm-haiku>=0.0.11',
    'dm-tree',
    'filelock',
    'jax>=0.4.23',
    'loky>=3.4',
    'matplotlib>=3.7',
    'numpy>=1.22',
    'optax>=0.1.7',
    'packaging',
    'pandas>=1.5',
    'pillow',
    'psutil',
    'pylatexenc',
    'rlax>=0.1.6',
    'scipy>=1.11',
    'tabulate',
    'tensorboard>=2.8',
    'tomli',
    'tqdm',
  ],
  extras_require={
    'gymnasium': ['gymnasium>=1.0', 'pygame-ce'],
    'bsuite': ['bsuite'],
    'gymnax': ['gymnax>=1.1'],
    'sb3': ['stable-baselines3>=2.4'],
    'dask': ['distributed'],
    'test': ['hypothesis', 'pytest', 'pytest-xdist'],
    'docs': ['furo', 'myst-parser', 'sphinx'],
    'lint': ['import-linter', 'mypy', 'ruff'],
  },
  entry_points={
    'console_scripts': ['synthdyna=acme_synthdyna.launchers.main:main']
  },
  # The usual `build` is the same name as Bazel's `BUILD` on macOS.
  options={'build': {'build_base': '.build'}},
)
