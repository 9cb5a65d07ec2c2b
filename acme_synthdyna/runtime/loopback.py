"""Keeps Reverb, which listens on every interface, off the real network.

Only a process with one thread can enter a user namespace. So this module, and
the packages above it, import nothing that starts one, as NumPy does.
"""

import ctypes
import functools
import os
import pathlib
import socket
import struct
import subprocess
import sys
from typing import Any

from acme_synthdyna import errors

OPT_IN = 'SYNTHDYNA_ALLOW_OPEN_REVERB'

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCGIFFLAGS, _SIOCSIFFLAGS, _IFF_UP = 0x8913, 0x8914, 1
_IFREQ = struct.Struct('16sH22x')


# The order matters: a new namespace needs a process with one thread, and may
# undo the tie to the parent.
_PREAMBLE = """
import sys
from acme_synthdyna import errors
from acme_synthdyna.runtime import loopback, signals
try:
  loopback.enter()
except errors.Error as error:
  sys.exit(str(error))
signals.follow_parent(int(sys.argv[1]))
"""


@functools.cache
def check_child() -> None:
  """Refuses now what `start_child` would."""
  child = start_child('', stderr=subprocess.PIPE, text=True)
  _, problems = child.communicate()
  if child.returncode:
    raise errors.InputError(problems.strip().rpartition('\n')[2])


def start_child(code: str, **options: Any) -> subprocess.Popen:
  """Runs `code` where Reverb is safe, for no longer than this thread lives."""
  return subprocess.Popen(
    [sys.executable, '-c', _PREAMBLE + code, str(os.getpid())],
    env=os.environ | {'PYTHONPATH': os.pathsep.join(sys.path)},
    start_new_session=True,  # Ctrl-C is for the parent to handle.
    **options,
  )


def is_waived() -> bool:
  """Whether the user has chosen to let Reverb listen on the real network."""
  return os.environ.get(OPT_IN) == '1'


def enter() -> None:
  """Gives this process a network with only loopback, unless that is waived."""
  if is_waived():
    return
  try:
    _unshare()
  except OSError as error:
    check(f'no private network can be made for it ({error})')


def check(cause: str = 'this process is on a real network') -> None:
  """Refuses, naming `cause`, if Reverb could be reached from outside."""
  if not is_waived() and not _is_only_loopback():
    raise errors.InputError(
      'Agents such as acme_dqn start Reverb, which listens on every interface '
      f'with no password, and {cause}. Allow user namespaces, or use a '
      'container with no network, or on a network that you trust set '
      f'{OPT_IN}=1.'
    )


def _unshare() -> None:
  if sys.platform != 'linux':
    raise OSError('namespaces need Linux')
  user, group = os.geteuid(), os.getegid()
  # `os.unshare` needs Python 3.12.
  if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
    raise OSError(f'unshare: {os.strerror(ctypes.get_errno())}')
  own = pathlib.Path('/proc/self')
  (own / 'setgroups').write_text('deny')
  (own / 'uid_map').write_text(f'{user} {user} 1')
  (own / 'gid_map').write_text(f'{group} {group} 1')
  _flags(_SIOCSIFFLAGS, 'lo', _IFF_UP)


def _is_only_loopback() -> bool:
  if sys.platform != 'linux':
    return False
  # Some kernels put tunnels, which are down, into every namespace.
  names = [name for _, name in socket.if_nameindex()]
  return [n for n in names if _flags(_SIOCGIFFLAGS, n) & _IFF_UP] == ['lo']


def _flags(request: int, interface: str, flags: int = 0) -> int:
  """Gets or sets an interface's flags."""
  import fcntl  # Windows has none.

  with socket.socket(type=socket.SOCK_DGRAM) as handle:
    asked = _IFREQ.pack(os.fsencode(interface), flags)
    return _IFREQ.unpack(fcntl.ioctl(handle, request, asked))[1]
