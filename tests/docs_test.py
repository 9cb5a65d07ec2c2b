"""The examples, and every Python block in the docs, run as written."""

import json
import re

import pytest

from acme_synthdyna.agents.synthdyna import losses
from examples import own_environment
from examples import own_meta_loss
from examples import own_model
from tests import support

BLOCKS = {
  page.name: blocks
  for page in [
    support.ROOT / 'README.md',
    *sorted(support.ROOT.glob('docs/*.md')),
  ]
  if (
    blocks := re.findall(r'```python\n(.*?)```', page.read_text('utf-8'), re.S)
  )
}


@pytest.mark.slow
@pytest.mark.parametrize('page', sorted(BLOCKS.keys() - {'README.md'}))
def test_python_blocks(page, tmp_path, monkeypatch):
  """A page's blocks run in order, and those that state a result assert it."""
  monkeypatch.chdir(tmp_path)
  names = {'__name__': __name__}
  for block in BLOCKS[page]:
    exec(block, names)
  assert len(names) > 2


@pytest.mark.slow
def test_the_readmes_agent_balances_the_pole(capsys):
  exec(BLOCKS['README.md'][1], {})
  assert float(capsys.readouterr().out) > 300


def test_the_notebook_is_the_tutorial():
  docs = support.ROOT / 'docs'
  cells = json.loads((docs / 'tutorial.ipynb').read_text('utf-8'))['cells']
  forms = {'markdown': '{}', 'code': '```python {} ```'}
  texts = [forms[x['cell_type']].format(''.join(x['source'])) for x in cells]
  page = (docs / 'tutorial.md').read_text('utf-8')
  assert ' '.join(texts).split() == page.split()


def test_the_readmes_learned_value_agrees_with_the_true_one(capsys):
  exec(BLOCKS['README.md'][0], {})
  learned, true = re.search(
    r'learned (.*), true (.*)', capsys.readouterr().out
  ).groups()
  assert float(true) == -0.23 and float(learned) == pytest.approx(
    -0.23, abs=0.06
  )


def test_own_environment():
  assert own_environment.main() == pytest.approx(500, rel=0.1)


def test_own_meta_loss():
  assert own_meta_loss.main() == pytest.approx(0.2255, abs=0.08)


def test_the_examples_own_loss_is_what_trains_its_generator(monkeypatch):
  value = own_meta_loss.main()
  for other in losses.one_step, lambda *sample: 0 * losses.one_step(*sample):
    monkeypatch.setattr(own_meta_loss, 'huber', other)
    assert abs(own_meta_loss.main() - value) > 1e-4


def test_the_many_hot_model_needs_fewer_calls_than_the_true_one():
  # Each call halves an error, and 2**-7 is the first power below 1%.
  assert own_model.calls_needed(own_model.ManyHot) == 7
  assert own_model.calls_needed(own_model.TrueDynamics) >= 7 * own_model.STATES
