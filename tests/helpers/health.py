"""What the tests of the console and the alerts share."""

import re
import time

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import insert

from shared.store.health.titles import read_titles
from shared.store.key_values import get_value
from shared.store.mirror.tables import Publication
from shared.store.outbox.tables import Delivery
from shared.store.schema import migrate
from tests.helpers.database import database_of
from tests.stand.waiting import wait_until
from worker.health.problem import LAST_CHECK

PASSWORD = "тихая гавань 42"
LOGIN = ("admin", PASSWORD)


def store(relay, table, rows):
    with database_of(relay) as database:
        migrate(database)
        with database.transaction() as session:
            session.execute(insert(table), list(rows))


def store_publications(relay, route, rows):
    """Rows that no worker will touch, for lists and alerts."""
    site = route.split(":")[1]
    common = {"site": site, "route": route, "chat_id": -1001234567890, "state": "mapped"}
    common |= {"created_at": time.time(), "updated_at": time.time()}
    numbered = ({"key": f"stored:{n}", "message_id": n} | row for n, row in enumerate(rows, 1))
    store(relay, Publication, (common | row for row in numbered))


def store_announcements(relay, route, rows):
    _, site, messenger, chat = route.split(":")
    common = {"site": site, "route": route, "messenger": messenger, "chat": chat}
    common |= dict.fromkeys(("created_at", "updated_at", "published_at"), time.time())
    common |= {"post_type": "post", "state": "sent", "url": "https://example.org/"}
    store(relay, Delivery, (common | {"post_id": n} | row for n, row in enumerate(rows, 1)))


def wait_for_monitor(relay, count):
    with database_of(relay) as database:

        def last():
            return getattr(get_value(database, LAST_CHECK), "set_at", None)

        for _ in range(count):
            wait_until(lambda before=last(): last() != before, "the monitor's next run")  # noqa: B008


def wait_for_title(relay, key):
    def title():
        with database_of(relay) as database, database.reading() as session:
            return read_titles(session).get(key)

    return wait_until(title, f"the title of {key}")


def get(relay, path, url=None, **params):
    return relay.http.get(f"{url or relay.url}/{path}", params=params or None, auth=LOGIN)


def token_in(page):
    return re.search(r'name="token" value="([^"]+)"', page.text)[1]


def read_metrics(relay, url=None):
    """By the sample's name, followed by its labels' values."""
    families = text_string_to_metric_families(get(relay, "metrics", url).text)
    return {
        (sample.name.removeprefix("pressrelay_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }
