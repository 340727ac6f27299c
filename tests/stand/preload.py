"""Imported by the process that `warm_start` forks. Does once what each command would do first.

Nothing here may read the settings, or leave a thread, a connection or a secret behind.
"""

import gc
import importlib
import pkgutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import alembic.command

from shared.core.http import HttpService
from shared.settings.load import check_settings
from shared.store.schema import require_current
from tests.stand.shortcuts import load_product, take_shortcuts
from worker.engine.relay import Relay
from worker.health.status import list_items, status_report

_LIBRARIES = """
    celery.app.amqp celery.app.control celery.app.events celery.app.log celery.apps.worker
    celery.backends.base celery.bin.celery celery.concurrency.thread celery.events
    celery.fixups.django celery.worker.autoscale celery.worker.components celery.worker.consumer
    celery.worker.strategy encodings.idna httpcore kombu.transport.redis psycopg
    sqlalchemy.dialects.postgresql uvicorn.loops.auto uvicorn.protocols.http.auto
"""
_upgrade = alembic.command.upgrade


def forget_product():
    """So that another copy of it can be imported, with its own migrations. The libraries stay."""
    alembic.command.upgrade = _upgrade
    for name in [name for name in sys.modules if name.partition(".")[0] in ("shared", "worker")]:
        del sys.modules[name]


def _replace(name, value):
    module, _, attribute = name.rpartition(".")
    setattr(pkgutil.resolve_name(module), attribute, value)


def _rehearse():
    """Runs the migrations, compiles the commonest statements and loads the TLS roots."""
    with tempfile.TemporaryDirectory() as folder:
        relay = Relay(check_settings({}, folder=Path(folder), source="the rehearsal"))
        with closing(relay.database):
            require_current(relay.database)
            status_report(relay)
            list_items(relay, None)
    HttpService("the rehearsal", timeout=1)


gc.disable()
for library in _LIBRARIES.split():
    importlib.import_module(library)
_replace("worker.cli.main.cli", load_product())
take_shortcuts(_replace)
_rehearse()
# Else a fork's first collection would copy every page.
gc.freeze()
gc.enable()
