"""A Dask cluster's workers, reached over TLS or plain TCP."""

import asyncio
from concurrent import futures
import contextlib
import functools
import json
import pathlib
import time
from typing import Any
import uuid

from acme_synthdyna import errors
from acme_synthdyna import plugins
from acme_synthdyna.experiments.drivers import driving
from acme_synthdyna.experiments.drivers import watching
from acme_synthdyna.experiments.workers import pools
from acme_synthdyna.experiments.workers import status

_CONNECT_SECONDS, _ANSWER_SECONDS, _REMINDER_SECONDS = 5, 1, 60
_BACKLOG = 2_048
_TLS = 'DASK_DISTRIBUTED__COMM__TLS__'


class Cluster(pools.Pool):
  """Dask, which reruns a lost worker's groups. Only this process writes."""

  def __init__(self, address: str):
    super().__init__(_BACKLOG)
    distributed = plugins.extra('distributed', 'dask')
    self._name = f'Dask scheduler at {address}'
    security = distributed.Security()  # From Dask's own configuration.
    if is_tls := address.startswith('tls://'):
      _check_certificates(security, address)
    try:
      self._client = distributed.Client(
        address,
        timeout=_CONNECT_SECONDS,
        set_as_default=False,
        security=security,
      )
    except (OSError, RuntimeError, ValueError) as error:
      hint = (
        'Check that it is running, and that it accepts these certificates.'
        if is_tls
        else 'If it uses TLS, its address starts with tls://.'
      )
      raise errors.RunError(
        f'Cannot reach the {self._name}: {str(error).rstrip(".")}. {hint}'
      ) from error
    self._executor = self._client.get_executor(pure=False)
    self._asked_at = self._told_at = time.monotonic()
    self._trouble = ''
    self._topic = f'synthdyna-{uuid.uuid4().hex}'
    self._client.subscribe_topic(self._topic, self._hear)

  def _hear(self, event: tuple) -> None:
    self._news.put([watching.News(*x) for x in json.loads(event[1])])

  def submit(
    self, group: driving.Runs, checkpoint: pathlib.Path | None
  ) -> futures.Future:
    del checkpoint  # Workers share no disk.
    tell = functools.partial(_tell, self._topic)
    return self._executor.submit(driving.drive, group, None, tell)

  def check(self) -> None:
    if self._client.status != 'running':
      raise errors.RunError(f'Lost the {self._name}.')
    if time.monotonic() - self._asked_at < _ANSWER_SECONDS:
      return
    try:
      has_workers = self._client.nthreads(callback_timeout=_ANSWER_SECONDS)
      trouble = '' if has_workers else 'has no workers'
    except (OSError, asyncio.TimeoutError):
      trouble = 'is not answering'
    self._asked_at = now = time.monotonic()
    is_due = trouble != self._trouble or now - self._told_at > _REMINDER_SECONDS
    if trouble and is_due:
      status.say(f'The {self._name} {trouble}. Waiting; Ctrl-C stops.')
      self._told_at = now
    self._trouble = trouble

  def close(self) -> None:
    with contextlib.suppress(OSError, asyncio.TimeoutError):
      self._client.close(timeout=_ANSWER_SECONDS)


def _tell(topic: str, news: list[watching.News]) -> bool:
  """On a worker."""
  worker = plugins.extra('distributed', 'dask').get_worker()
  worker.log_event(topic, json.dumps(news))
  return True


def _check_certificates(security: Any, address: str) -> None:
  """Dask's own errors name neither the setting nor the file."""
  files = {
    'CA_FILE': security.tls_ca_file,
    'CLIENT__CERT': security.tls_client_cert,
    'CLIENT__KEY': security.tls_client_key,
  }
  try:
    if security.get_connection_args('client')['ssl_context']:
      return
    cause = 'some are not set'
  except OSError as error:
    cause = f'they cannot be loaded ({error.strerror or error})'
  # A setting may hold the key itself, in place of a file's name.
  shown = {k: 'PEM text' if '\n' in str(v) else v for k, v in files.items()}
  settings = ', '.join(f'{_TLS}{k} is {v or "unset"}' for k, v in shown.items())
  raise errors.InputError(
    f'{address} needs TLS certificates, and {cause}: {settings}.'
  )
