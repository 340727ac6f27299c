"""Another program polls with the same token, and takes some of the updates."""

import threading
from contextlib import closing

import pytest

from shared.settings.load import load_settings
from shared.store.schema import migrate
from tests.stand.waiting import wait_until
from worker.engine.relay import Relay
from worker.health.status import status_report
from worker.ingest.link import TelegramLink


@pytest.mark.quick
def test_one_answered_poll_does_not_end_the_warning(relay, telegram, telegram_proxy):
    relay.configure(worker={"retry_base_seconds": 10})
    conflict = "Conflict: terminated by other getUpdates request"
    telegram_proxy.on(route="/getUpdates").answer(409, {"ok": False, "description": conflict})
    product, stopped = Relay(load_settings(relay.config_path)), threading.Event()
    with closing(product.database):
        migrate(product.database)
        link = threading.Thread(target=TelegramLink(product, stopped).run)
        link.start()
        try:
            wait_until(lambda: len(telegram_proxy.log) >= 3, "a poll after an answered one")
            (problem,) = status_report(product)["problems"]
        finally:
            stopped.set()
            link.join()

    assert "Another program polls" in problem
