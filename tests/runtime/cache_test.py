"""The launchers' cache of compiled programs."""

import pytest

from tests import support


@pytest.mark.slow
def test_a_second_command_compiles_nothing(tmp_path, monkeypatch):
  for name in 'COMPILATION_CACHE_DIR', 'PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS':
    monkeypatch.delenv(f'JAX_{name}')
  monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))

  def start(name):
    flags = '--seeds=1', '--episodes=20', f'--output_dir={tmp_path / name}'
    return support.start('reproduce', *flags)

  def entries():
    return {x: x.stat().st_mtime for x in tmp_path.glob('acme*/*/*-cache')}

  for process in [start('a'), start('b')]:
    assert 'Warning' not in process.communicate()[1] and not process.returncode
  whole = entries()
  # As if a command had been killed while it wrote.
  next(iter(whole)).with_name('torn-cache').write_bytes(b'half')
  start('c').communicate()
  assert entries() == whole and len(whole) >= 4  # The four agents' own.
  first, second = ((tmp_path / x / 'summary.csv').read_text() for x in 'ac')
  assert first == second
