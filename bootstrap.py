"""Builds an environment of tested versions, and runs one command in it.

  python3 bootstrap.py reproduce      any `synthdyna` command, with its flags
  python3 bootstrap.py test           the tests, with any of pytest's flags
  python3 bootstrap.py                only builds .venv
  python3 bootstrap.py --full [...]   the same in .venv-full: Acme 0.4.0, with
                                      Reverb and its own agents (Linux x86-64)

It needs Python 3.11, 3.12 or 3.13, and `python3.10` on the PATH for --full.
"""

import os
import pathlib
import shutil
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parent

# Reverb's and Launchpad's compiled modules need libpython on the loader's path.
# This line, in a .pth file, loads it as the interpreter starts.
_LOAD_LIBPYTHON = (
  'import ctypes, os, sysconfig; ctypes.CDLL(os.path.join('
  "sysconfig.get_config_var('LIBDIR'), 'libpython3.10.so.1.0'))\n"
)


def _run(*command: object, **environment: str) -> None:
  status = subprocess.call(
    list(map(str, command)), env=os.environ | environment
  )
  if status:
    sys.exit(f'Set-up failed at: {" ".join(map(str, command))}')


def _base_python(full: bool) -> str:
  if not full:
    if sys.version_info[:2] not in ((3, 11), (3, 12), (3, 13)):
      sys.exit('The locked versions are for Python 3.11, 3.12 and 3.13.')
    return sys.executable
  return shutil.which('python3.10') or sys.exit(
    'Acme 0.4.0 needs python3.10, with libpython3.10, on the PATH. pyenv and '
    'conda-forge both have it.'
  )


def build(full: bool) -> pathlib.Path:
  """Builds the environment unless it is up to date, and returns its Python."""
  home = ROOT / ('.venv-full' if full else '.venv')
  python = home / ('Scripts' if os.name == 'nt' else 'bin') / 'python'
  lock = ROOT / ('requirements-full.lock' if full else 'requirements.lock')
  receipt, wanted = home / 'installed.lock', f'{ROOT}\n{lock.read_text()}'
  if receipt.exists() and receipt.read_text() == wanted:
    return python

  print(f'Building {home.name} from {lock.name}.', flush=True)
  # pyenv's `python3.10` runs only once that version is selected.
  _run(_base_python(full), '-m', 'venv', '--clear', home, PYENV_VERSION='3.10')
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
    case flags:
      command = [str(python.with_name('synthdyna')), *flags]
  if os.name == 'posix':  # Signals then reach the command itself.
    os.execv(command[0], command)
  return subprocess.call(command)


if __name__ == '__main__':
  sys.exit(main(sys.argv[1:]))
