"""What becomes of an announcement after each kind of answer."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from shared.store.database import locked_row
from shared.store.outbox.claims import locked_channel, make_abandoned_uncertain
from shared.store.outbox.tables import Delivery
from shared.store.tables import RouteState
from tests.helpers.announce import LONG_AGO, insert_news, route_to, titles
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until
from worker.actions import deliveries
from worker.actions.deliveries import Resolution
from worker.announce.manual import find_request

SENDS = "/sendMessage|/messages"


@pytest.fixture(params=["telegram", "max"])
def chat_and_proxy(request, channel, telegram_proxy, max_channel, max_proxy):
    return (channel, telegram_proxy) if request.param == "telegram" else (max_channel, max_proxy)


def too_many(seconds):
    body = {"ok": False, "code": "too.many.requests", "parameters": {"retry_after": seconds}}
    return 429, body, {"Retry-After": str(seconds)}


@pytest.mark.quick
def test_an_unknown_outcome_is_never_resent_and_max_settles_what_it_has(
    announcer, wordpress, channel, telegram_proxy, max_api, max_channel, max_proxy, database_url
):
    worker = {"request_timeout_seconds": 60}
    announcer.start(route_to(channel), route_to(max_channel), worker=worker)
    for proxy in (telegram_proxy, max_proxy):
        proxy.on("POST", SENDS).drop_reply()
        proxy.on("POST", SENDS).replace_reply(502, "Bad Gateway")
        proxy.on("POST", SENDS).replace_reply(200, {"ok": True, "result": True})
        proxy.on("POST", SENDS).drop_request()
    ids = insert_news(wordpress, 5)
    max_api.post_as_person(max_channel, f"See {wordpress.post(ids[3]).link}")
    announcer.discover()

    announcer.attempt_until(lambda: len(announcer.items("sent")) == 5)

    delivered = ["New 1", "New 2", "New 3", "New 5"]
    assert titles(channel) == titles(max_channel)[1:] == delivered
    uncertain = [(item["messenger"], item["title"][-1]) for item in announcer.items("uncertain")]
    assert uncertain == [*(("telegram", n) for n in "1234"), ("max", "4")]
    mids = [item["message_id"] for item in announcer.items("sent") if item["messenger"] == "max"]
    assert mids == [message.mid for message in max_channel.received[1:]]
    # Only MAX's may still settle by itself.
    assert announcer.status()["pending"] == 1

    deliveries.resolve(announcer.relay, announcer.ids("uncertain")[3:], Resolution.RESEND)
    announcer.settle()
    assert titles(channel) == titles(max_channel)[1:] == [*delivered, "New 4"]


@pytest.mark.quick
def test_max_finds_a_late_send_under_many_newer_messages_even_when_told_to_resend(
    announcer, wordpress, max_api, max_channel, max_proxy
):
    announcer.start(route_to(max_channel))
    late = max_proxy.on("POST", "/messages").deliver_late()
    wordpress.create_post("Late")
    announcer.discover()
    announcer.attempt_until(lambda: "not in the channel" in (announcer.items()[0]["reason"] or ""))
    late.release()
    late.wait_done()
    for number in range(1, 150):
        max_api.post_as_person(max_channel, "Chatter").timestamp += number

    deliveries.resolve(announcer.relay, announcer.ids(), Resolution.RESEND)
    announcer.settle()

    assert titles(max_channel).count("Late") == 1
    assert announcer.states() == ["sent"]


@pytest.mark.quick
def test_an_answer_that_comes_after_the_lease_still_counts(
    announcer, wordpress, channel, telegram_proxy, database_url
):
    announcer.start(route_to(channel))
    held = telegram_proxy.on("POST", SENDS).hold_reply()
    wordpress.create_post()
    announcer.discover()
    database, settings = announcer.relay.database, announcer.relay.settings
    with ThreadPoolExecutor(1) as pool:
        turn = pool.submit(announcer.attempt)
        held.wait_held()
        with database.transaction() as session:
            locked_channel(session, settings.announce[0].channel).lease_until = 1
        make_abandoned_uncertain(database, settings)
        assert announcer.states() == ["uncertain"]
        held.release()
        assert turn.result() == ["sent"]
    assert announcer.items()[0]["message_id"] == str(channel.received[0].message_id)


@pytest.mark.quick
def test_a_rate_limit_is_waited_out_in_order_but_not_for_ever(announcer, wordpress, chat_and_proxy):
    chat, proxy = chat_and_proxy
    announcer.start(route_to(chat), worker={"announce_max_attempts": 3})
    proxy.on("POST", SENDS).answer(*too_many(1))
    proxy.on("POST", SENDS, skip=1, times=3).answer(*too_many(0))
    insert_news(wordpress, 3)
    announcer.settle()

    first, second, *_ = proxy.requests("POST", SENDS)
    assert second.time - first.time >= 1
    assert titles(chat) == ["New 1", "New 3"]
    assert "(3 times)" in announcer.items("failed")[0]["reason"]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("seconds", "retry_after", "state"), [(7, 8, "uncertain"), (6, 8, "sent"), (7, 9, "sent")]
)
def test_a_slow_short_rate_limit_of_telegram_may_hide_a_send(
    announcer, wordpress, channel, telegram_proxy, seconds, retry_after, state
):
    announcer.start(route_to(channel), worker={"request_timeout_seconds": 60})
    telegram_proxy.on("POST", SENDS).delay(seconds + 0.01).answer(*too_many(retry_after))
    insert_news(wordpress, 2)
    announcer.settle()

    first, second, *_ = telegram_proxy.requests("POST", SENDS)
    assert announcer.states() == [state, "sent"]
    assert second.time - first.time >= seconds + retry_after


@pytest.mark.quick
def test_an_outage_is_outlasted_in_order_for_a_day(announcer, wordpress, chat_and_proxy):
    chat, proxy = chat_and_proxy
    announcer.start(route_to(chat), worker={"announce_max_attempts": 2})
    proxy.down()
    insert_news(wordpress, 3)
    announcer.discover()
    for _ in range(4):
        assert wait_until(announcer.attempt) == ["will_retry"]
    assert "have to wait: cannot connect" in announcer.status()["problems"][0]
    with announcer.relay.database.transaction() as session:
        key = announcer.relay.settings.announce[0].channel
        locked_channel(session, key).failing_since = time.time() - 25 * 3600
        session.get(Delivery, announcer.ids()[0]).failing_since = time.time() - 25 * 3600
    assert wait_until(announcer.attempt) == ["failed"]
    assert wait_until(announcer.attempt) == ["will_retry"]

    proxy.up()
    announcer.settle()

    assert titles(chat) == ["New 2", "New 3"]


@pytest.mark.quick
def test_a_refusal_fails_with_its_reason_until_it_is_retried(
    announcer, wordpress, channel, telegram_proxy, max_channel, max_proxy
):
    announcer.start(route_to(channel), route_to(max_channel))
    telegram_proxy.on("POST", "/sendPhoto").answer(400, {"description": "can't parse entities"})
    max_proxy.on("POST", SENDS).answer(405, {"code": "not.allowed"})
    wordpress.create_post("Refused", featured_media=wordpress.upload().id)
    announcer.settle()
    telegram_reason, max_reason = (item["reason"] for item in announcer.items("failed"))
    assert "can't parse entities" in telegram_reason
    assert "not.allowed" in max_reason

    deliveries.retry(announcer.relay, announcer.ids("failed"))
    announcer.settle()

    assert channel.received[0].photo == max_channel.received[0].images[0]


@pytest.mark.quick
def test_a_site_that_is_down_keeps_the_order_and_one_broken_article_steps_aside(
    announcer, wordpress, proxy, channel
):
    announcer.start(route_to(channel), worker={"announce_max_attempts": 4})
    ids = insert_news(wordpress, 3)
    announcer.discover()
    proxy.down()
    for _ in range(5):
        assert wait_until(announcer.attempt) == ["will_retry"]
    announcer.discover()
    assert [problem.partition(":")[0] for problem in announcer.status()["problems"]] == [
        "Site blog is not answering properly"
    ]

    proxy.on(where=lambda e: e.query.get("include") == str(ids[1]), times=ALWAYS).answer(500)
    proxy.up()
    announcer.settle()

    assert titles(channel) == ["New 1", "New 3"]
    assert announcer.states() == ["sent", "failed", "sent"]


@pytest.mark.quick
def test_a_paused_route_sends_nothing_and_is_not_pending(announcer, wordpress, channel):
    def pause(paused):
        with announcer.relay.database.transaction() as session:
            key = announcer.relay.settings.announce[0].key
            locked_row(session, RouteState, key=key).paused = paused

    announcer.start(route_to(channel))
    pause(True)
    wordpress.create_post("Waiting")
    announcer.settle()
    assert (announcer.states(), titles(channel)) == (["pending"], [])

    pause(False)
    announcer.settle()
    assert titles(channel) == ["Waiting"]


@pytest.mark.quick
def test_two_spellings_of_one_chat_get_one_message(announcer, wordpress, channel):
    announcer.start(route_to(channel), route_to(channel, chat="@the_channel"))
    wordpress.create_post("Once")
    announcer.settle()
    assert (titles(channel), announcer.states()) == (["Once"], ["sent", "skipped"])


@pytest.mark.quick
def test_telegram_takes_a_topic_silence_and_a_button(announcer, wordpress, telegram):
    forum = telegram.add_chat(type="supergroup")
    route = route_to(forum, topic_id=7, silent=True, button_text="Read", utm={"source": "tg"})
    announcer.start(route)
    post = wordpress.create_post(featured_media=wordpress.upload().id)
    announcer.settle()

    [sent] = forum.received
    assert (sent.params["message_thread_id"], sent.params["disable_notification"]) == ("7", "true")
    assert sent.links == [f"{post.link}&utm_source=tg"]


@pytest.mark.quick
def test_max_is_still_searched_after_a_resend_that_did_not_go_out(
    announcer, wordpress, max_channel, max_proxy
):
    announcer.start(route_to(max_channel))
    late = max_proxy.on("POST", "/messages").deliver_late()
    max_proxy.on("POST", "/messages").answer(*too_many(0))
    wordpress.create_post("Late")
    announcer.discover()
    assert announcer.attempt() == ["uncertain"]
    deliveries.resolve(announcer.relay, announcer.ids(), Resolution.RESEND)
    assert announcer.attempt() == ["rate_limited"]
    late.release()
    late.wait_done()

    announcer.settle()

    assert (titles(max_channel), announcer.states()) == (["Late"], ["sent"])


@pytest.mark.quick
def test_a_post_type_that_is_gone_does_not_stop_its_route(announcer, wordpress, proxy, channel):
    route = route_to(channel, post_types=["page", "post"])
    announcer.start(route, worker={"announce_max_attempts": 3})
    wordpress.create_post("Gone", type="page", date_gmt=LONG_AGO)
    wordpress.create_post("News")
    announcer.discover()
    gone = {"code": "rest_no_route", "message": "No route.", "data": {"status": 404}}
    proxy.on("GET", "/wp/v2/pages", times=ALWAYS).answer(404, gone)

    outcomes = [wait_until(announcer.attempt) for _ in range(4)]

    assert outcomes == [["will_retry"], ["will_retry"], ["failed"], ["sent"]]
    assert titles(channel) == ["News"]


@pytest.mark.quick
def test_a_request_finds_a_dead_workers_send_uncertain(announcer, wordpress, channel):
    announcer.start(route_to(channel))
    post = wordpress.create_post()
    announcer.discover()
    relay, [row_id] = announcer.relay, announcer.ids()
    [route] = relay.settings.announce
    with relay.database.transaction() as session:
        row = session.get(Delivery, row_id)
        row.state, row.due_at, row.send_token = "sending", None, "dead"
        locked_channel(session, route.channel).lease_token = "dead"

    assert find_request(relay, route, post.id).row.state == "uncertain"
