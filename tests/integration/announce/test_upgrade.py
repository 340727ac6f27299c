"""What the released version stored of retractions, intervals and mirrored posts."""

import time
from contextlib import closing

from shared.settings.load import load_settings
from shared.store.loop_guard import announced_message_ids
from shared.store.outbox.claims import channel_states
from shared.store.outbox.deliveries import each_delivery
from shared.store.schema import migrate
from tests.helpers.database import database_of, insert
from worker.actions.deliveries import Resolution, resolve
from worker.engine.relay import Relay


def test_an_announced_mirrored_post_learns_its_origin_and_keeps_its_message(database_url, relay):
    with database_of(relay) as database:
        migrate(database, "0004")
        with database.transaction() as session:
            post = {"site": "blog", "post_id": 7}
            insert(session, "publications", key="tg-message:-1001:5", state="mapped", **post)
            sent = {"messenger": "max", "chat_id": -7, "message_id": "mid.1", "sent_at": 1}
            insert(session, "announcements", state="sent", **post, **sent)
        migrate(database)

        [row] = each_delivery(database)
    assert (row.origin, row.message_id, row.is_detached) == ("tg-message:-1001:5", "mid.1", False)


def test_an_interval_is_told_from_a_rate_limit_and_a_retracted_message_stays_known(
    database_url, relay
):
    relay.configure(announce=[{"site": "blog", "messenger": "telegram", "chat": -1002}])
    product, later = Relay(load_settings(relay.config_path)), time.time() + 3600
    [route] = product.settings.announce
    with closing(product.database) as database:
        migrate(database, "0004")
        with database.transaction() as session:
            insert(session, "channels", key="interval", not_before=later)
            insert(session, "channels", key="limited", not_before=later, problem="429")
            sent = {"messenger": "telegram", "chat_id": -1002, "message_id": "7", "sent_at": 1}
            insert(session, "announcements", state="retracted", route=route.key, **sent)
        migrate(database)

        [row] = each_delivery(database)
        # That version could take "no access" for "deleted".
        assert not row.may_return
        assert resolve(product, [row.id], Resolution.SEND_AGAIN)
        with database.reading() as session:
            assert announced_message_ids(session, -1002, None) == {7}
            waits = {
                k: (c.not_before, c.interval_until) for k, c in channel_states(session).items()
            }
        assert (waits["interval"], waits["limited"]) == ((0, later), (later, 0))
