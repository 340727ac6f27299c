"""The operator hears of each cause once, and once more when it is over."""

import time

import pytest
from sqlalchemy import update

from shared.store.health.snapshot import take_snapshot
from shared.store.health.tables import ChatTitle
from shared.store.key_values import TELEGRAM_CONTACT
from shared.store.mirror.imports import begin_import
from shared.store.mirror.tables import Publication
from shared.store.tables import KeyValue
from tests.helpers.database import database_of
from tests.helpers.health import (
    PASSWORD,
    get,
    store,
    store_announcements,
    store_publications,
    wait_for_monitor,
)
from tests.stand.proxy import FaultProxy
from tests.stand.waiting import wait_until

DAY = 24 * 3600
REFUSAL = {"code": "incorrect_password", "message": "Wrong.", "data": {"status": 401}}


@pytest.fixture
def owner(relay, telegram):
    chat = telegram.add_chat(type="private", title="Owner")
    relay.configure(
        telegram={"alert_chat": chat.id},
        http={"console_password": PASSWORD},
        worker={"sweep_seconds": 0.05, "retry_base_seconds": 0.05},
    )
    return chat


def headlines(owner, count):
    return [message.text.partition("\n")[0] for message in owner.wait_for_messages(count)]


@pytest.mark.slow
def test_a_refused_login_and_a_long_outage_are_told_and_stop_the_heartbeat(
    relay, owner, channel, proxy, telegram, wordpress
):
    with FaultProxy(telegram.url) as monitor:
        pings = monitor.on("GET", times=None).answer(200, "OK")
        relay.configure(watch={"heartbeat_url": f"{monitor.url}/ping/a-secret-name"})
        relay.secrets.add("a-secret-name")
        relay.start()
        outage = proxy.on(times=None).answer(503, "Back soon")
        channel.post("First")
        wait_until(lambda: "Some work is delayed" in get(relay, "").text)
        pings.wait(len(pings.hits) + 2)
        assert owner.received == []

        refusal = proxy.on(times=None).answer(401, REFUSAL)
        outage.remove()
        assert headlines(owner, 1) == ["⚠️ Site blog refuses pressrelay"]
        assert "application password" in owner.received[0].text
        wait_for_monitor(relay, 1)
        before = len(pings.hits)
        wait_for_monitor(relay, 3)
        assert len(pings.hits) == before

        refusal.remove()
        assert headlines(owner, 2)[1:] == ["✅ Site blog no longer refuses pressrelay."]
        pings.wait(before + 1)

        relay.stop()
        relay.configure(watch={"alert_after_seconds": 0.5})
        outage = proxy.on(times=None).answer(503, "Back soon")
        channel.post("Second")
        relay.start()
        assert headlines(owner, 3)[2:] == ["⚠️ Site blog is not answering properly"]
        outage.remove()
        assert headlines(owner, 4)[3:] == ["✅ Site blog answers again."]
        assert len(wordpress.posts("publish")) == 2


@pytest.mark.slow
def test_a_cause_is_told_once_by_two_relays_and_after_a_restart(
    relay, owner, channel, wordpress, postgres_url, telegram_proxy
):
    route = f"mirror:blog:{channel.id}"
    reasons = [f"WordPress answered 400 (rest_invalid_param): item {n}" for n in range(500)]
    causes = [*((why, "refused") for why in reasons), ("a template broke", "bad_input")]
    failed = ({"state": "failed", "reason": why, "reason_code": code} for why, code in causes)
    store_publications(relay, route, failed)
    news = {"title": "News", "url": f"{wordpress.url}/?p=1"}
    stopped = (news | {"state": state} for state in ("uncertain", "held", "held"))
    store_announcements(relay, "announce:blog:telegram:@news", stopped)
    # Else it would be learnt while the first alerts are on their way.
    store(relay, ChatTitle, [{"key": f"telegram:{channel.id}", "title": channel.title}])
    # The first message is refused, so it comes again. The second arrives, but its reply is lost.
    telegram_proxy.on("POST", "/sendMessage").answer(502, "Bad Gateway")
    telegram_proxy.on("POST", "/sendMessage").drop_reply()

    relay.start()
    relay.start()
    assert set(headlines(owner, 4)) == {
        f"⚠️ 500 posts failed (Telegram “{channel.title}” → blog)",
        f"⚠️ 1 post failed (Telegram “{channel.title}” → blog)",
        "⚠️ 1 announcement may or may not have arrived (blog → Telegram @news)",
        "⚠️ 2 announcements held back (blog → Telegram @news)",
    }
    relay.stop()
    relay.start()
    wait_for_monitor(relay, 3)
    assert len(owner.received) == 4

    with database_of(relay) as database, database.transaction() as session:
        session.execute(update(Publication).where(Publication.id <= 500).values(state="mapped"))
    assert headlines(owner, 5)[4].startswith("✅ No failed post is left")
    wait_for_monitor(relay, 2)
    assert len(owner.received) == 5


def test_a_day_without_contact_is_told_everywhere_until_an_import(relay, owner):
    store(relay, KeyValue, [{"name": TELEGRAM_CONTACT, "set_at": time.time() - 2 * DAY}])
    relay.configure(log_format="json")

    process = relay.start()

    assert headlines(owner, 1) == ["⚠️ Posts may have been missed"]
    assert "pressrelay import" in owner.received[0].text
    wait_until(lambda: "no contact with Telegram from" in get(relay, "").text)
    assert "pressrelay import" in " ".join(relay.status()["problems"])
    process.wait_for_log('"problem": "Posts may have been missed"')

    with database_of(relay) as database:
        begin_import(database, "another digest", "another client's export", ["acme"])
        assert take_snapshot(database).gaps
        begin_import(database, "a digest", "an export", [None])
    assert "an import has run" in headlines(owner, 2)[1]
    assert "All is well" in get(relay, "").text


@pytest.mark.long
def test_a_quiet_webhook_is_contact_and_one_that_leads_elsewhere_is_not(relay, owner, telegram):
    relay.use_webhook(register=True)
    relay.configure(watch={"alert_after_seconds": 0})
    relay.start().wait_for_log("telegram.webhook_registered")

    def contact():
        with database_of(relay) as database, database.reading() as session:
            return getattr(session.get(KeyValue, TELEGRAM_CONTACT), "set_at", 0)

    first = wait_until(contact)
    wait_until(lambda: contact() > first, "contact without any update")

    telegram.updates.webhook = None
    wait_until(lambda: "does not lead to http.public_url" in get(relay, "").text)
    last = contact()
    wait_for_monitor(relay, 2)
    assert contact() == last
    assert headlines(owner, 1)[-1] == "⚠️ No updates come from Telegram"
