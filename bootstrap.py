"""Builds an environment of tested versions, and runs one command in it.

  python3 bootstrap.py reproduce      any `synthdyna` command, with its flags
  python3 bootstrap.py test           the tests, with any of pytest's flags
  python3 bootstrap.py docs           the manual and reference, as .build/html
  python3 bootstrap.py                only builds .venv
  python3 bootstrap.py --full [...]   the same in .venv-full: Acme 0.4.0, with
                                      Reverb and its own agents (Linux x86-64)

It runs on Python 3.11 to 3.14. A later one needs `python3.14` on the PATH, and
--full needs `python3.10`.
"""

import os
import pathlib
import shutil
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parent

# Acme needs dm-tree, which has no build for any later Python.
_NEWEST_PYTHON = (ROOT / '.python-version').read_text().strip()

# Reverb's and Launchpad's compiled modules need libpython on the loader's path.
# This line, in a .pth file, loads it as the interpreter starts.
_LOAD_LIBPYTHON = (
  'import ctypes, os, sysconfig; ctypes.CDLL(os.path.join('
  "sysconfig.get_config_var('LIBDIR'), 'libpython3.10.so.1.0'))\n"
)

# A broken link is a warning, and so an error.
_SPHINX_FLAGS = '-q --fail-on-warning --fresh-env --conf-dir docs . .build/html'


def _run(*command: object, **environment: str) -> None:
  status = subprocess.call(
    list(map(str, command)), env=os.environ | environment
  )
  if status:
    sys.exit(f'Set-up failed at: {" ".join(map(str, command))}')


def _make_venv(home: pathlib.Path, full: bool) -> None:
  own = sys.version_info[:2]
  if not full and (3, 11) <= own <= tuple(map(int, _NEWEST_PYTHON.split('.'))):
    _run(sys.executable, '-m', 'venv', '--clear', home)
    return
  release = '3.10' if full else _NEWEST_PYTHON
  python = shutil.which(f'python{release}') or sys.exit(
    f'{"Acme 0.4.0" if full else "dm-tree, which Acme uses,"} needs '
    f'python{release} on the PATH. pyenv and conda-forge both have it.'
  )
  # pyenv's commands run only once their version is selected.
  _run(python, '-m', 'venv', '--clear', home, PYENV_VERSION=release)


def build(full: bool) -> pathlib.Path:
  """Builds the environment unless it is up to date, and returns its Python."""
  home = ROOT / ('.venv-full' if full else '.venv')
  python = home / ('Scripts' if os.name == 'nt' else 'bin') / 'python'
  lock = ROOT / ('requirements-full.lock' if full else 'requirements.lock')
  receipt, wanted = home / 'installed.lock', f'{ROOT}\n{lock.read_text()}'
  if receipt.exists() and receipt.read_text() == wanted:
    return python

  print(f'Building {home.name} from {lock.name}.', flush=True)
  _make_venv(home, full)
  install = python, '-m', 'pip', 'install', '--quiet', '--no-deps'
  _run(*install, '--requirement', lock)
  _run(*install, '--editable', ROOT)
  if full:
    packages = home / 'lib' / 'python3.10' / 'site-packages'
    (packages / 'libpython.pth').write_text(_LOAD_LIBPYTHON)
    _run(python, '-c', 'import reverb', TF_CPP_MIN_LOG_LEVEL='3')
  receipt.write_text(wanted)
  return python


def main(arguments: list[str]) -> int:
  """Builds, runs the command, and returns its exit status."""
  if arguments[:1] in (['-h'], ['--help']):
    print(__doc__)
    return 0
  full = arguments[:1] == ['--full']
  python = build(full)
  match arguments[full:]:
    case []:
      print(f'Ready: {python.with_name("synthdyna")}')
      return 0
    case ['test', *flags]:
      os.chdir(ROOT)
      command = [str(python), '-m', 'pytest', '--numprocesses=auto', *flags]
    case ['docs']:
      os.chdir(ROOT)
      command = [str(python), '-m', 'sphinx', *_SPHINX_FLAGS.split()]
    case flags:
      command = [str(python.with_name('synthdyna')), *flags]
  if os.name == 'posix':  # Signals then reach the command itself.
    os.execv(command[0], command)
  return subprocess.call(command)


if __name__ == '__main__':
  sys.exit(main(sys.argv[1:]))
