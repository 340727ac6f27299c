"""Puts the scheduler and the network under the product, for the length of a block."""

import logging
import random
import sys
from contextlib import contextmanager
from itertools import count

import httpx
import pytest
from sqlalchemy import Engine, event

import shared.core.logs
from shared.core.http import _Sockets
from shared.core.logs import configure_logging
from shared.store.sqlite import _prepare
from tests.memory import relay
from tests.memory.mtproto import MemoryTransport
from tests.memory.network import InMemory, Network
from tests.memory.scheduler import Scheduler, scheduler
from tests.memory.threads import substitutions
from tests.stand import max as max_simulator
from tests.stand.shortcuts import load_product, take_shortcuts
from worker.cli import main


@contextmanager
def in_memory(seed=0):
    """Gives the scheduler, which is also the clock."""
    # Commands import as they go, which would be too late for the substitutions.
    command, network = load_product(), Network()
    root_logger = logging.getLogger()
    with pytest.MonkeyPatch.context() as patch:
        for module, name, substitute in substitutions():
            patch.setattr(module, name, substitute)
        patch.setattr(httpx.HTTPTransport, "handle_request", network.handle_request)
        # It holds an earlier test's times, and each look at them would move this test's clock.
        patch.setattr("shared.core.http._sockets", _Sockets())
        patch.setattr(InMemory, "network", network, raising=False)
        patch.setattr("shared.telegram.reader.transport.Transport", MemoryTransport)
        patch.setattr(max_simulator, "download", network.download)
        patch.setattr("tests.stand.telegram_files.download", network.download)
        patch.setattr("worker.runtime.roles.run_all", relay.run_all)
        patch.setattr("worker.runtime.process.monitor_database", lambda *_: None)
        take_shortcuts(patch.setattr)
        patch.setattr("shared.store.sqlite._prepare", _prepare_without_syncs)
        patch.setattr("tests.stand.media._serials", count(1))
        patch.setattr(main, "cli", command)
        patch.setattr(sys, "argv", sys.argv)
        patch.setattr(root_logger, "handlers", [])
        patch.setattr(root_logger, "level", root_logger.level)
        patch.setattr(shared.core.logs, "configure_logging", _configure_logging)
        with _closing_databases(), at_each_commit(lambda: None), Scheduler().running() as clock:
            random.seed(seed)
            yield clock


@contextmanager
def _closing_databases():
    """As the end of a real process would."""
    engines = set()

    def note(connection):
        engines.add(connection.engine)

    event.listen(Engine, "engine_connect", note)
    try:
        yield
    finally:
        event.remove(Engine, "engine_connect", note)
        for engine in engines:
            engine.dispose()


def _prepare_without_syncs(connection, record):
    """Only a power cut would show the difference."""
    _prepare(connection, record)
    connection.execute("PRAGMA synchronous=OFF")


class _LogOfProcess:
    """Logging has one handler for all, and `sys.stderr` is that of the running process."""

    def __getattr__(self, name):
        return getattr(sys.stderr, name)


def _configure_logging(*, as_json=False, level=logging.INFO):
    scheduler().owner.log_level = level
    configure_logging(as_json=as_json)
    (handler,) = logging.getLogger().handlers
    handler.stream = _LogOfProcess()
    handler.addFilter(lambda record: record.levelno >= scheduler().owner.log_level)


@contextmanager
def at_each_commit(callback):
    """Calls it just before. A process that is dead by then commits nothing, however it unwinds."""

    def before(connection):
        callback()
        if scheduler().owner.is_dead:
            connection.connection.rollback()
        scheduler().check_alive()

    event.listen(Engine, "commit", before)
    try:
        yield
    finally:
        event.remove(Engine, "commit", before)
