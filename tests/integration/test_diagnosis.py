"""What the alerts, the front page, `status` and `doctor` make of a stored state."""

import asyncio
import re
import time
from contextlib import closing

import httpx
import pytest
from sqlalchemy import delete, update

from shared.core.checks import CheckFailedError, CheckStatus, Report
from shared.core.reasons import ReasonCode
from shared.settings.load import load_settings
from shared.store.key_values import TELEGRAM_CONTACT, presence_key
from shared.store.outbox.tables import Delivery
from shared.store.schema import migrate
from shared.store.tables import KeyValue
from shared.telegram.checks import Purpose, check_chat, identify_bot
from tests.helpers.health import LOGIN, PASSWORD, store_announcements, store_publications
from worker.engine.relay import Relay
from worker.health.monitor import run_monitor
from worker.health.problem import LAST_CHECK
from worker.health.status import status_report
from worker.setup.relay_checks import check_relay
from worker.web.server import web_app

WORKER, BEAT = presence_key("worker"), presence_key("beat")
HOUR = 3600


@pytest.fixture
def owner(telegram):
    return telegram.add_chat(type="private", title="Owner")


@pytest.fixture
def stopped(make_relay, telegram, channel, owner):
    """Its site is never asked, and its lease outlasts the test."""
    relay = make_relay({}, telegram=telegram)
    site = {"url": f"http://127.0.0.1:{relay.free_port()}", "username": "relay"}
    relay.configure(
        sites={"blog": site | {"application_password": "never asked for"}},
        mirror=[{"chat": channel.id, "site": "blog"}],
        telegram=telegram.settings() | {"alert_chat": owner.id},
        http={"console_password": PASSWORD},
        worker={"publication_lease_seconds": 600, "sweep_seconds": 30},
    )
    return relay


@pytest.fixture
def relay(stopped):
    relay = Relay(load_settings(stopped.config_path))
    with closing(relay.database):
        migrate(relay.database)
        yield relay


def set_ages(relay, ages):
    with relay.database.transaction() as session:
        session.execute(delete(KeyValue))
        session.add_all(KeyValue(name=name, set_at=time.time() - age) for name, age in ages.items())


@pytest.mark.quick
def test_an_unsettled_announcement_does_not_silence_later_ones(relay, stopped, owner):
    def lose_replies(*post_ids):
        lost = {"state": "uncertain", "title": "News", "sent_at": time.time()}
        rows = (lost | {"post_id": number} for number in post_ids)
        store_announcements(stopped, "announce:blog:telegram:@news", rows)

    def counts_told(hours_later=0):
        with relay.database.transaction() as session:
            session.execute(update(KeyValue).values(set_at=KeyValue.set_at - hours_later * HOUR))
        run_monitor(relay)
        return [int(message.text.split()[1]) for message in owner.received]

    lose_replies(1)
    assert counts_told() == [1]
    assert "pressrelay list --state uncertain" in owner.received[0].text
    assert counts_told(hours_later=1) == [1]
    lose_replies(2)
    assert counts_told() == [1, 2]

    lose_replies(3, 4)
    assert counts_told() == [1, 2]
    assert counts_told(hours_later=1) == [1, 2, 4]

    with relay.database.transaction() as session:
        session.execute(update(Delivery).filter_by(post_id=4).values(state="sent"))
    assert counts_told(hours_later=1) == [1, 2, 4]


def test_the_front_page_names_the_role_that_is_not_running(relay):
    async def front_page():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(web_app(relay))) as client:
            return (await client.get("http://127.0.0.1/", auth=LOGIN)).text

    for ages, notices in [
        ({}, ["No worker is running", "No beat is running"]),
        ({WORKER: HOUR, BEAT: 0}, ["No worker is running"]),
        ({WORKER: 0, BEAT: HOUR, LAST_CHECK: HOUR}, ["No beat is running"]),
        ({WORKER: 0, BEAT: 0, LAST_CHECK: HOUR}, ["The workers get no tasks"]),
        ({WORKER: 0, BEAT: 0, LAST_CHECK: 0}, []),
    ]:
        set_ages(relay, ages)
        page = asyncio.run(front_page())
        assert re.findall(r'problem bad">\s*<div>\s*<h2>(.*?)</h2>', page) == notices
        assert re.findall(r'"badge \w+">(\w+)', page) == ["stopped" if notices else "working"]
        assert ("All is well" in page) == (not notices)


def test_status_says_that_work_waits_for_a_stopped_relay(stopped, channel):
    waiting = {"state": "pending", "due_at": time.time()}
    store_publications(stopped, f"mirror:blog:{channel.id}", [waiting])

    assert "No worker is running. Start `pressrelay run`." in stopped.command("status").stdout


@pytest.mark.quick
def test_status_and_the_alerts_tell_the_same_by_reason_code(relay, stopped, channel, owner):
    causes = [("one", "refused"), ("another", "refused"), ("a third", "unknown_author")]
    failed = ({"state": "failed", "reason": why, "reason_code": code} for why, code in causes)
    store_publications(stopped, f"mirror:blog:{channel.id}", failed)

    run_monitor(relay)

    lines = status_report(relay)["problems"]
    headlines = [f"{n} failed (Telegram {channel.id} → blog)" for n in ("2 posts", "1 post")]
    assert [line.partition(": ")[0] for line in lines] == headlines
    told = sorted(message.text.partition("\n")[0] for message in owner.received)
    assert told == sorted(f"⚠️ {headline}" for headline in headlines)
    assert f"a third. {ReasonCode.UNKNOWN_AUTHOR.advice}" in lines[1]


def test_doctor_fails_workers_for_which_nothing_polls(relay):
    def failures(silence):
        set_ages(relay, {WORKER: 0, BEAT: 0, TELEGRAM_CONTACT: silence})
        report = Report("The relay")
        assert check_relay(relay.settings, report)
        failed = [finding for finding in report.results if finding.status is CheckStatus.FAILED]
        return [finding.text.partition(" since")[0] for finding in failed]

    assert failures(0) == []
    assert failures(HOUR) == ["the relay gets no updates: nothing has polled Telegram"]


@pytest.mark.quick
def test_doctor_says_that_a_persons_name_is_no_alert_chat(relay):
    with pytest.raises(CheckFailedError) as refusal:
        check_chat(identify_bot(relay.telegram), "@the_owner", Purpose.ALERT)
    assert "cannot find a person by @name" in refusal.value.hints[0]
