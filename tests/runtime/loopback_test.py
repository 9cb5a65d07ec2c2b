"""Reverb's child has only loopback, or is refused.

Each case runs in a namespace of its own, and stands in a pair of virtual
interfaces for the real network. Nothing listens.
"""

import os
import shutil
import subprocess
import sys

import pytest

from acme_synthdyna.runtime import loopback
from tests import support

UNSHARE = 'unshare', '--map-root-user', '--net'
NETWORK = 'ip link add lan type veth peer name wan && ip link set lan up'
NO_NAMESPACES = 'echo 0 > /proc/sys/user/max_user_namespaces'

pytestmark = pytest.mark.skipif(
  not (shutil.which('unshare') and shutil.which('ip'))
  or subprocess.call([*UNSHARE, 'sh', '-c', NETWORK]) != 0,
  reason='needs network namespaces',
)

SHOW_CHILD = """
import os
from acme_synthdyna.runtime import loopback
loopback.check_child()
loopback.start_child(f'''
import os, psutil
print(os.readlink('/proc/self/ns/net') != {os.readlink('/proc/self/ns/net')!r})
print('lan' in psutil.net_if_stats(), psutil.net_if_stats()['lo'].isup)
''').wait()
"""


def python(code, *preparations, opt_in=''):
  script = ' && '.join(['ip link set lo up', *preparations, 'exec "$@"'])
  return subprocess.run(
    [*UNSHARE, 'sh', '-c', script, 'sh', sys.executable, '-c', code],
    env=os.environ | {loopback.OPT_IN: opt_in},
    cwd=support.ROOT,
    capture_output=True,
    text=True,
  )


@pytest.mark.parametrize(
  ('preparations', 'opt_in', 'is_apart', 'has_network'),
  [
    ([NETWORK], '', True, False),
    ([NO_NAMESPACES], '', False, False),
    ([NETWORK, NO_NAMESPACES], '1', False, True),
  ],
)
def test_the_childs_network(preparations, opt_in, is_apart, has_network):
  done = python(SHOW_CHILD, *preparations, opt_in=opt_in)
  expected = f'{is_apart}\n{has_network} True\n'
  assert done.stdout == expected, done.stderr


def test_dqn_is_refused_before_any_work(tmp_path):
  code = f"""
from acme_synthdyna import experiments
from acme_synthdyna.agents import acme_dqn
acme_dqn.is_installed = lambda: True
agents = 'q_learning', 'acme_dqn'
experiments.run(agents, 'steerable_hallway', {str(tmp_path / 'out')!r})
"""
  line = python(code, NETWORK, NO_NAMESPACES, opt_in='0').stderr.split('\n')[-2]
  assert 'InputError' in line and 'unshare: ' in line
  assert f'{loopback.OPT_IN}=1' in line and not (tmp_path / 'out').exists()


def test_dqn_is_not_built_on_a_real_network():
  code = 'from acme_synthdyna.agents import acme_dqn; acme_dqn.build(0, 0, 0)'
  assert 'is on a real network' in python(code, NETWORK).stderr
