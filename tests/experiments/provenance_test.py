"""A stored run belongs to the code that made it, and a seed repeats."""

import functools
import importlib
import pathlib
import random
import sys

import numpy as np
import pandas as pd
import pytest

from acme_synthdyna import environments
from acme_synthdyna import errors
from acme_synthdyna import experiments
from acme_synthdyna.agents import presets
from acme_synthdyna.agents import td
from acme_synthdyna.environments import tasks
from acme_synthdyna.experiments import comparisons
from acme_synthdyna.experiments import setups
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.experiments.store import provenance
from tests import support

FILES = {
  'shop/__init__.py': '',
  'shop/prices.py': 'PAY = 1000.0\n',
  'shop/late.py': 'def bonus():\n  return 0\n',
  'shop/till.py': """
from tests import support
from . import prices

MADE = []

def make():
  from shop import late
  MADE.append(1)
  return support.Loop(1, terminates=True, reward=prices.PAY + late.bonus())
""",
}
TILL = experiments.Setup('shop.till:make', episodes=2, metric='return')


def restart():
  for name in [name for name in sys.modules if name.startswith('shop')]:
    del sys.modules[name]
  importlib.invalidate_caches()
  setups._load.cache_clear()


@pytest.fixture
def edit(tmp_path, monkeypatch):
  (tmp_path / 'shop').mkdir()
  for name, text in FILES.items():
    (tmp_path / name).write_text(text)
  monkeypatch.chdir(tmp_path)
  monkeypatch.syspath_prepend(tmp_path)
  monkeypatch.setattr(sys, 'dont_write_bytecode', True)
  monkeypatch.setenv('PYTHONDONTWRITEBYTECODE', '1')
  monkeypatch.setattr(provenance, '_LOADED', set())
  yield lambda name, old, new: (tmp_path / name).write_text(
    FILES[name].replace(old, new)
  )
  restart()


def pay(folder, seeds=(0,), **options):
  runs = experiments.run('td', TILL, folder, seeds=seeds, **options)
  return runs['overall'].tolist()


@pytest.mark.parametrize(
  ('name', 'old', 'new'),
  [
    ('shop/prices.py', '1000', '1'),
    ('shop/late.py', '0', '-999'),
    ('shop/till.py', 'prices.PAY', 'prices.PAY / 1000'),
  ],
)
def test_an_edit_is_named_and_never_pooled(edit, name, old, new):
  assert pay('before') == [1000]
  edit(name, old, new)
  restart()
  with pytest.raises(
    errors.StorageError, match=f'{name} has changed.*--overwrite'
  ):
    pay('before')
  assert pay('after') == [1]
  both = experiments.load_results('before', 'after')
  assert both['overall'].tolist() == [1000, 1] and both['env'].nunique() == 2
  assert pay('before', overwrite=True) == [1]


READING = """
import functools, os
import numpy as np
from tests import support

@functools.cache
def price():
  return float(np.loadtxt('price.txt'))

def make():
  with open('visits.log', 'a+') as log:
    log.write('made')
  pay = price() * float(os.environ.get('SHOP_RATE', 1))
  return support.Loop(1, terminates=True, reward=pay)
"""


@pytest.mark.parametrize('changed', ['the file price.txt', 'SHOP_RATE'])
def test_data_and_variables_that_a_task_reads_count(edit, monkeypatch, changed):
  pathlib.Path('shop/till.py').write_text(READING)
  pathlib.Path('price.txt').write_text('3')
  assert pay('out') == pay('out') == [3]
  restart()
  assert pay('out') == [3]
  if changed == 'SHOP_RATE':
    monkeypatch.setenv(changed, '2')
  else:
    pathlib.Path('price.txt').write_text('6')
  restart()
  with pytest.raises(
    errors.StorageError, match=f': .?{changed} has changed\\.'
  ):
    pay('out')
  assert pay('other') == [6]


def test_comments_and_what_a_run_itself_changes_are_no_edit(edit, capsys):
  pay('out')
  pay('out')  # `MADE` has grown.
  edit('shop/prices.py', 'PAY =', '# In cents.\nPAY   =')
  restart()
  pay('out', progress=True)
  assert 'Reused 1 of 1 runs' in capsys.readouterr().err


@pytest.mark.slow
def test_a_value_set_from_python_counts_and_reaches_every_seed(edit):
  pay('out')
  sys.modules['shop.prices'].PAY = 5.0
  with pytest.raises(errors.StorageError, match='--overwrite'):
    pay('out')
  assert pay('other', range(2)) == [5, 5]


@pytest.mark.parametrize('restarted', [False, True])
def test_a_worker_refuses_to_run_another_copy(edit, restarted):
  edit('shop/prices.py', '1000', '1')
  (entry,) = comparisons.as_entries('td')
  piece = comparisons.make_runs(TILL.identified(), entry, {}, [0])
  # The worker has imported the old file, which may since have been replaced.
  restart()
  provenance._LOADED.clear()
  edit('shop/prices.py', '', '')
  importlib.import_module('shop.till')
  if not restarted:
    edit('shop/prices.py', '1000', '1')
  with pytest.raises(errors.StaleCodeError, match=r'shop/\w+\.py'):
    driving.drive(piece)


@pytest.mark.slow
def test_with_the_default_folder_an_edit_just_works(edit, tmp_path):
  flags = '--agent=q_learning', '--env=shop.till:make', '--episodes=2'
  support.launch('run', *flags, '--seeds=1')
  edit('shop/prices.py', '1000', '1')
  status, _, problems = support.launch('run', *flags, '--seeds=2')
  assert status == 0 and 'Reused 0 of 2 runs' in problems
  summaries = map(pd.read_csv, tmp_path.glob('results/*/summary.csv'))
  assert sorted(x['final'].tolist() for x in summaries) == [[1, 1], [1000]]


def test_another_copy_of_this_package_is_never_pooled(tmp_path, short_hallway):
  for folder in 'ab':
    experiments.run('td', short_hallway, tmp_path / folder, seeds=[0])
  manifest = tmp_path / 'a' / 'experiment.json'
  manifest.write_text(
    manifest.read_text().replace('"package": "', '"package": "x')
  )
  both = experiments.load_results(tmp_path / 'a', tmp_path / 'b')
  assert (both['agent'].nunique(), both['env'].nunique()) == (2, 1)
  with pytest.raises(errors.StorageError, match='own code has changed'):
    experiments.run('tdrc', short_hallway, tmp_path / 'a', seeds=[0])


def scaled(scale, x):
  return scale * x


class Scaler:
  def __init__(self, scale):
    self.scale = scale

  def __call__(self, x):
    return self.scale * x


def in_a_script(text):
  names = {'__name__': '__main__'}
  exec(text, names)
  return names['f']


@pytest.mark.parametrize(
  'make',
  [
    lambda n: lambda x: n * x,
    lambda n: lambda x, n=n: n * x,
    lambda n: [lambda x: x + x, lambda x: x - x][n - 1],
    lambda n: functools.partial(scaled, n),
    lambda n: Scaler(n),
    lambda n: Scaler(np.full(3, n)).__call__,
    lambda n: tasks.lookup(n * np.eye(2)),
    lambda n: environments.WindyHallway(wind=n / 4).mdp,
    lambda n: in_a_script(f'N = {{1: [{n}]}}\ndef f(x): return N[1][0] * x'),
    lambda n: in_a_script(f'def g(): return {n}\ndef f(x): return g() * x'),
    lambda n: in_a_script(f'class f:\n  pay = {n}'),
    lambda n: in_a_script(
      f'import jax\nf = jax.jit(lambda x: x {"+-"[n - 1]} x)'
    ),
  ],
)
def test_what_is_made_in_python_is_told_apart(make):
  first, again, other = (
    provenance.fingerprint([provenance.Root(make(n))]) for n in (1, 1, 2)
  )
  assert first == again != other


def test_a_part_that_reads_an_edited_global_is_compiled_again(tmp_path):
  update = in_a_script('LEVEL = 1\ndef f(w, *_): return 0 * w + LEVEL')
  preset = presets.Preset(td.TD, parts={'value_update': update})
  entry = experiments.Entry('mine', preset=preset)
  setup = experiments.Setup(episodes=2, metric='start_value')
  for level in 1, 7:
    update.__globals__['LEVEL'] = level
    runs = experiments.run([entry], setup, tmp_path, seeds=[0], overwrite=True)
    assert runs['final'].item() == level


SHARED = np.random.default_rng()


@pytest.mark.parametrize(
  'draw',
  [
    lambda: np.random.random(),
    lambda: random.random(),
    lambda: np.random.default_rng().random(),
    lambda: np.random.RandomState().rand(),
    lambda: random.Random().random(),
    lambda: SHARED.random(),
  ],
)
def test_a_seed_repeats_however_an_environment_draws(draw, tmp_path):
  task = environments.Task(
    lambda _: support.Loop(reward=draw()), metric='return'
  )
  setup = experiments.Setup('noisy', episodes=1, task=task)
  first, again, other = (
    experiments.run('td', setup, tmp_path / str(i), seeds=[seed])[
      'final'
    ].item()
    for i, seed in enumerate([1, 1, 2])
  )
  assert first == again != other
  assert draw() != draw()
