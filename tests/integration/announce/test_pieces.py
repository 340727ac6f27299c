"""Documents of several messages, and repeats, in a service that has both."""

import time

import pytest

from shared.core.errors import LeaseLostError
from shared.store.outbox.claims import locked_channel
from shared.store.outbox.deliveries import each_delivery
from shared.store.outbox.tables import Delivery
from tests.toy.pager.destination import PagerDestination
from worker.actions.deliveries import Resolution, resolve
from worker.announce.source import article_outbox

PAGES = ["Title", "One.", "Two."]
SEND = ("POST", "/page")


@pytest.fixture
def start(clock, announcer, wordpress, pager, pager_proxy):
    def start(**route):
        route = {"site": "blog", "messenger": "pager", "chat": "lobby", **route}
        announcer.start(route, pager=pager.settings(url=pager_proxy.url))

    start(sync_edits=True, retract=True)
    start.post = wordpress.create_post("Title", excerpt="One. Two.")
    announcer.discover()
    return start


def seen(pager):
    return [page.text for page in pager.room.visible]


def work_for(announcer, seconds):
    for _ in range(10):
        announcer.discover()
        while announcer.attempt():
            time.sleep(0.001)
        time.sleep(seconds / 10)


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("loss", ["drop_request", "drop_reply"])
def test_whichever_piece_is_lost_each_arrives_once_with_no_person(
    start, announcer, pager, pager_proxy, place, loss
):
    getattr(pager_proxy.on(*SEND, skip=place, times=2), loss)()
    announcer.settle()
    assert (seen(pager), announcer.states()) == (PAGES, ["sent"])


def test_a_repeat_has_the_first_body(start, announcer, wordpress, pager, pager_proxy):
    start(sync_edits=False)
    pager_proxy.on(*SEND).drop_request()
    assert announcer.attempt() == ["uncertain"]
    wordpress.update_post(start.post.id, title="Better")
    announcer.settle()
    first, second, *_ = pager_proxy.requests(*SEND)
    assert first.json == second.json
    assert seen(pager) == PAGES


@pytest.mark.parametrize("change", ["the key expires", "another login", "the article is hidden"])
def test_no_repeat_is_made_that_could_be_seen_wrongly(
    start, announcer, wordpress, pager, pager_proxy, change
):
    pager_proxy.on(*SEND).drop_reply()
    assert announcer.attempt() == ["uncertain"]
    if change == "the key expires":
        time.sleep(3595)
    elif change == "another login":
        pager.token = "another-pager-token"
        start()
    else:
        wordpress.update_post(start.post.id, status="draft")

    work_for(announcer, 100)

    assert len(pager_proxy.requests(*SEND)) == 1
    assert announcer.states() == ["uncertain"]


@pytest.mark.parametrize(
    ("loss", "word"), [("drop_reply", Resolution.SENT), ("drop_request", Resolution.RESEND)]
)
def test_a_person_settles_one_piece_and_the_rest_follow(
    start, announcer, pager, pager_proxy, loss, word
):
    getattr(pager_proxy.on(*SEND, skip=1), loss)()
    assert [announcer.attempt(), announcer.attempt()] == [["piece_done"], ["uncertain"]]
    time.sleep(7200)
    resolve(announcer.relay, announcer.ids(), word)
    announcer.settle()
    assert (seen(pager), announcer.states()) == (PAGES, ["sent"])


@pytest.mark.slow
def test_pieces_keep_their_places_through_longer_and_shorter_edits(
    start, announcer, wordpress, pager
):
    announcer.settle()
    for excerpt in ("First. Two. Three. Four.", "Only.", "One. More."):
        time.sleep(5)
        wordpress.update_post(start.post.id, excerpt=excerpt)
        work_for(announcer, 10)
        assert seen(pager) == ["Title", *excerpt.split()]
        assert announcer.states() == ["sent"]
    assert len(pager.room.received) == 6


def test_a_retraction_takes_every_piece_and_a_return_is_a_new_generation(
    start, announcer, wordpress, pager, pager_proxy
):
    announcer.settle()
    pager_proxy.on("POST", "/delete", skip=1).drop_reply()
    wordpress.update_post(start.post.id, status="draft")
    work_for(announcer, 10)
    assert (seen(pager), announcer.states()) == ([], ["retracted"])

    wordpress.update_post(start.post.id, status="publish")
    work_for(announcer, 10)
    [row] = each_delivery(announcer.relay.database)
    assert (seen(pager), row.generation, row.message_id) == (PAGES, 1, "page-3")


def test_an_article_that_is_hidden_halfway_loses_what_went_out(start, announcer, wordpress, pager):
    assert announcer.attempt() == ["piece_done"]
    wordpress.update_post(start.post.id, status="draft")
    work_for(announcer, 10)
    assert (len(pager.room.received), seen(pager), announcer.states()) == (1, [], ["retracted"])


def test_an_edit_between_two_pieces_reaches_the_first(start, announcer, wordpress, pager):
    assert announcer.attempt() == ["piece_done"]
    time.sleep(5)
    wordpress.update_post(start.post.id, title="Better")
    time.sleep(5)
    work_for(announcer, 10)
    assert seen(pager) == ["Better", "One.", "Two."]


def test_a_piece_that_is_settled_while_its_resend_is_prepared_goes_once(
    start, announcer, pager, pager_proxy, proxy
):
    pager_proxy.on(*SEND).drop_reply()
    assert announcer.attempt() == ["uncertain"]
    relay, ids = announcer.relay, announcer.ids()
    resolve(relay, ids, Resolution.RESEND)
    proxy.on("GET").before(lambda _: resolve(relay, ids, Resolution.SENT))
    announcer.settle()
    assert seen(pager) == PAGES


def test_a_sender_that_wakes_after_a_repeat_takes_nothing_back(
    start, announcer, pager, pager_proxy, monkeypatch
):
    def freeze(*_, **__):
        patch.undo()
        with announcer.relay.database.transaction() as session:
            locked_channel(session, "pager:lobby").lease_until = 0
        pager_proxy.on(*SEND).drop_reply()
        assert announcer.attempt() == ["will_retry"]
        raise LeaseLostError("it slept")

    with monkeypatch.context() as patch:
        patch.setattr(PagerDestination, "send", freeze)
        announcer.attempt()
    announcer.settle()
    assert seen(pager) == PAGES


@pytest.mark.parametrize("state", ["failed", "dropped", "uncertain"])
def test_the_first_pieces_of_a_stalled_document_are_retracted(
    start, announcer, wordpress, pager, pager_proxy, state
):
    assert announcer.attempt() == ["piece_done"]
    if state == "dropped":
        resolve(announcer.relay, announcer.ids(), Resolution.DROP)
    else:
        pager_proxy.on(*SEND).answer(400 if state == "failed" else 500)
        announcer.attempt()
        time.sleep(7200)
        announcer.attempt()
    assert (seen(pager), announcer.states()) == (["Title"], [state])

    wordpress.update_post(start.post.id, status="draft")
    work_for(announcer, 10)

    assert seen(pager) == []


def test_an_article_that_is_back_gets_its_remaining_pieces(start, announcer, wordpress, pager):
    start()
    assert announcer.attempt() == ["piece_done"]
    for status, pages in (("draft", ["Title"]), ("publish", PAGES)):
        wordpress.update_post(start.post.id, status=status)
        work_for(announcer, 10)
        assert seen(pager) == pages


def test_a_command_stops_at_a_drop_between_two_pieces(start, announcer, pager, monkeypatch):
    relay, outbox = announcer.relay, article_outbox(announcer.relay)
    deliver = type(outbox).deliver

    def deliver_and_drop(self, claim):
        outcome = deliver(self, claim)
        resolve(relay, announcer.ids(), Resolution.DROP)
        return outcome

    monkeypatch.setattr(type(outbox), "deliver", deliver_and_drop)
    outbox.deliver_now(list(each_delivery(relay.database)), lambda row: None)
    assert (seen(pager), announcer.states()) == (["Title"], ["dropped"])


def test_what_a_person_called_sent_before_any_send_needs_no_retraction(start, announcer, wordpress):
    resolve(announcer.relay, announcer.ids(), Resolution.SENT)
    with announcer.relay.database.transaction() as session:
        session.get(Delivery, announcer.ids()[0]).due_at = 0
    wordpress.update_post(start.post.id, status="draft")
    announcer.settle()
    assert announcer.states() == ["sent"]
