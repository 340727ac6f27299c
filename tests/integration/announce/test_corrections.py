"""A changed cover or address reaches the channels, and a person can correct what was sent."""

import time

import pytest
from sqlalchemy import update

from shared.store.outbox.pieces import Piece
from shared.store.outbox.tables import Delivery
from tests.helpers.announce import route_to, start_announcing, titles
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until
from worker.actions.deliveries import Resolution, resolve


@pytest.fixture
def covers(wordpress):
    return [wordpress.upload(), wordpress.upload()]


@pytest.fixture
def both(channel, max_channel):
    return lambda **rules: [route_to(chat, **rules) for chat in (channel, max_channel)]


def reasons(announcer):
    return [item["reason"] for item in announcer.items("outdated")]


def ask(announcer, resolution):
    changed = resolve(announcer.relay, announcer.ids(), resolution)
    announcer.settle()
    return len(changed)


@pytest.mark.quick
def test_a_cover_is_added_replaced_and_removed_whatever_reply_is_lost(
    announcer, wordpress, both, covers, channel, max_channel, telegram_proxy, max_proxy
):
    announcer.start(*both(sync_edits=True))
    post = wordpress.create_post("Title")
    announcer.settle()
    [photo], [message] = channel.received, max_channel.received

    for cover in covers:
        telegram_proxy.on("POST", "/editMessageMedia").drop_reply()
        max_proxy.on("PUT").drop_reply()
        wordpress.update_post(post.id, featured_media=cover.id)
        announcer.settle()
        assert [photo.photo] == message.images == [cover.data]
        assert reasons(announcer) == []

    wordpress.update_post(post.id, featured_media=0, title="Bare")
    announcer.settle()
    assert (photo.photo, message.images) == (covers[1].data, [])
    assert titles(channel) == titles(max_channel) == ["Bare"]
    assert reasons(announcer) == [
        "outdated: its cover has changed, and it could not be edited: "
        "Telegram cannot take a cover off a message"
    ]


@pytest.mark.quick
def test_a_cover_that_is_changed_back_after_a_lost_reply_is_put_back(
    announcer, wordpress, covers, channel, telegram_proxy
):
    announcer.start(route_to(channel, sync_edits=True))
    post = wordpress.create_post(featured_media=covers[0].id)
    announcer.settle()
    telegram_proxy.on("POST", "/editMessageMedia").drop_reply().after_steps.insert(
        0, lambda _: wordpress.update_post(post.id, featured_media=covers[0].id)
    )
    wordpress.update_post(post.id, featured_media=covers[1].id)
    announcer.settle()

    assert [(sent.photo, sent.edits) for sent in channel.received] == [(covers[0].data, 2)]


def test_a_new_address_reaches_the_text_and_the_button_and_the_cover_stays(
    announcer, wordpress, both, covers, channel, max_channel
):
    announcer.start(*both(sync_edits=True, button_text="Read", template="{{ title }} {{ url }}"))
    post = wordpress.create_post("Title", featured_media=covers[0].id)
    announcer.settle()
    wordpress.set_permalinks("/news/%postname%/")
    announcer.settle()

    [photo], [message], link = channel.received, max_channel.received, wordpress.post(post.id).link
    assert link != post.link
    assert photo.text == message.text == f"Title {link}"
    assert [photo.reply_markup["inline_keyboard"][0][0]["url"]] == message.links == [link]
    assert [photo.photo] == message.images == [covers[0].data]


def test_without_sync_edits_it_is_flagged_until_a_person_updates_it(
    announcer, wordpress, both, covers, channel, max_channel
):
    announcer.start(*both())
    post = wordpress.create_post("Title", featured_media=covers[0].id, slug="old")
    wordpress.set_permalinks("/%postname%/")
    announcer.settle()
    [photo], [message] = channel.received, max_channel.received

    for change, expected in [
        ({"featured_media": covers[1].id}, ["outdated: its cover has changed"]),
        ({"featured_media": covers[0].id}, []),
        ({"slug": "new"}, ["outdated: its address has changed"]),
        ({"featured_media": covers[1].id}, ["outdated: its address and its cover have changed"]),
    ]:
        wordpress.update_post(post.id, **change)
        announcer.settle()
        assert reasons(announcer) == 2 * expected
    assert photo.edits == message.edits == 0

    assert ask(announcer, Resolution.UPDATE) == 2
    assert [photo.photo] == message.images == [covers[1].data]
    assert message.links[0].endswith("/new/")
    assert reasons(announcer) == []

    # The request was for once.
    wordpress.update_post(post.id, title="Other")
    announcer.settle()
    assert (titles(channel), len(reasons(announcer))) == (["Title"], 2)


@pytest.mark.quick
def test_a_cover_that_cannot_be_changed_holds_up_no_words(
    announcer, wordpress, both, covers, channel, max_channel, telegram_proxy, max_api
):
    announcer.start(*both(sync_edits=True))
    post = wordpress.create_post("Old", featured_media=covers[0].id)
    announcer.settle()
    refusal = {"ok": False, "error_code": 400, "description": "Bad Request: IMAGE_PROCESS_FAILED"}
    telegram_proxy.on("POST", "/editMessageMedia", times=ALWAYS).answer(400, refusal)
    max_api.fetches_urls, max_api.not_ready = False, 1
    wordpress.update_post(post.id, title="New", featured_media=covers[1].id)
    announcer.settle()

    assert titles(channel) == titles(max_channel) == ["New"]
    assert channel.received[0].photo == covers[0].data
    assert max_channel.received[0].images == [covers[1].data]
    [reason] = reasons(announcer)
    assert "its cover has changed" in reason
    assert "IMAGE_PROCESS_FAILED" in reason


@pytest.mark.quick
def test_a_cover_that_the_site_fails_to_give_is_given_up(
    announcer, wordpress, proxy, covers, channel
):
    announcer.start(route_to(channel, sync_edits=True))
    post = wordpress.create_post("Old", featured_media=covers[0].id)
    announcer.settle()
    proxy.on("GET", "/wp/v2/media.*", times=ALWAYS).answer(500)
    wordpress.update_post(post.id, title="New", featured_media=covers[1].id)
    announcer.settle()

    assert (titles(channel), channel.received[0].photo) == (["New"], covers[0].data)
    assert len(reasons(announcer)) == 1


@pytest.mark.parametrize("sync_edits", [False, True])
@pytest.mark.quick
def test_an_upgrade_changes_nothing_and_later_changes_count(
    announcer, wordpress, covers, channel, sync_edits
):
    announcer.start(route_to(channel, sync_edits=sync_edits))
    post = wordpress.create_post(featured_media=covers[0].id)
    announcer.settle()
    time.sleep(5)
    announcer.settle()
    # As the migration leaves them, with an address that changed while no version looked.
    with announcer.relay.database.transaction() as session:
        session.execute(update(Piece).values(url=None, cover=None))
        session.execute(update(Delivery).values(seen_cover_id=None, traits=None, url="/old"))

    announcer.settle()
    announcer.settle()
    assert (channel.received[0].edits, reasons(announcer)) == (0, [])

    wordpress.update_post(post.id, featured_media=covers[1].id)
    announcer.settle()
    assert channel.received[0].photo == covers[sync_edits].data
    assert len(reasons(announcer)) == (not sync_edits)


@pytest.mark.quick
def test_an_update_brings_a_new_template_and_shows_nothing_hidden(announcer, wordpress, channel):
    announcer.start(route_to(channel))
    post = wordpress.create_post("Title")
    announcer.settle()
    announcer.start(route_to(channel, template="News: {{ title }}"))
    ask(announcer, Resolution.UPDATE)
    assert titles(channel) == ["News: Title"]

    wordpress.update_post(post.id, title="Secret", status="private")
    ask(announcer, Resolution.UPDATE)
    assert titles(channel) == ["News: Title"]
    assert reasons(announcer) == ["it could not be updated, as its article is not public"]


@pytest.mark.quick
def test_a_deleted_message_comes_back_only_when_a_person_says_so(
    announcer, wordpress, both, channel, max_channel, telegram_proxy, max_proxy
):
    announcer.start(*both(retract=True, sync_edits=True))
    post = wordpress.create_post()
    announcer.settle()
    telegram_proxy.on("POST", "/deleteMessage").drop_reply()
    max_proxy.on("DELETE").drop_reply()
    assert [ask(announcer, Resolution.DELETE) for _ in range(2)] == [2, 0]

    for change in ({"title": "New"}, {"status": "draft"}, {"status": "publish"}):
        wordpress.update_post(post.id, **change)
        announcer.settle()
    assert (channel.visible, max_channel.visible) == ([], [])
    assert announcer.states() == ["deleted", "deleted"]

    assert [ask(announcer, Resolution.SEND_AGAIN) for _ in range(2)] == [2, 0]
    assert len(channel.visible) == len(max_channel.visible) == 1


@pytest.mark.quick
def test_a_message_sent_again_is_never_doubled_and_a_retraction_takes_both(
    announcer, wordpress, both, channel, max_channel, telegram_proxy, max_proxy
):
    announcer.start(*both(retract=True))
    post = wordpress.create_post()
    announcer.settle()
    telegram_proxy.on("POST", "/sendMessage").drop_reply()
    max_proxy.on("POST", "/messages").drop_reply()

    assert [ask(announcer, Resolution.SEND_AGAIN) for _ in range(2)] == [2, 0]
    assert announcer.states() == ["uncertain", "sent"]
    assert len(channel.visible) == len(max_channel.visible) == 2

    wordpress.update_post(post.id, status="draft")
    announcer.settle()
    assert (channel.visible, max_channel.visible) == (channel.received[1:], [])
    assert "delete it by hand" in reasons(announcer)[0]


@pytest.mark.quick
def test_if_it_cannot_be_sent_again_the_first_message_still_follows_its_article(
    announcer, wordpress, channel
):
    announcer.start(route_to(channel, sync_edits=True))
    post = wordpress.create_post("Old")
    announcer.settle()
    resolve(announcer.relay, announcer.ids(), Resolution.SEND_AGAIN)
    ask(announcer, Resolution.DROP)
    wordpress.update_post(post.id, status="draft")
    ask(announcer, Resolution.SEND_AGAIN)
    assert reasons(announcer) == ["no new message went out: the article is not public"]

    wordpress.update_post(post.id, title="New", status="publish")
    announcer.settle()
    assert (titles(channel), reasons(announcer)) == (["New"], [])


@pytest.mark.parametrize(
    ("before", "state", "left"), [("sent", "sent", 1), ("delete", "deleted", 0)]
)
@pytest.mark.quick
def test_a_send_again_that_came_to_nothing_does_not_go_out_when_the_article_returns(
    announcer, wordpress, channel, telegram_proxy, before, state, left
):
    announcer.start(route_to(channel))
    if before == "sent":
        telegram_proxy.on("POST", "/sendMessage").drop_reply()
    post = wordpress.create_post()
    announcer.settle()
    ask(announcer, Resolution(before))
    wordpress.update_post(post.id, status="draft")
    ask(announcer, Resolution.SEND_AGAIN)
    wordpress.update_post(post.id, status="publish")
    announcer.settle()
    assert (announcer.states(), len(channel.visible)) == ([state], left)

    ask(announcer, Resolution.SEND_AGAIN)
    assert len(channel.visible) == left + 1


@pytest.mark.quick
def test_dropping_an_uncertain_send_again_does_not_forget_the_first_message(
    announcer, wordpress, channel, telegram_proxy
):
    announcer.start(route_to(channel))
    wordpress.create_post()
    announcer.settle()
    telegram_proxy.on("POST", "/sendMessage").answer(504)
    ask(announcer, Resolution.SEND_AGAIN)
    assert announcer.states() == ["uncertain"]

    ask(announcer, Resolution.DROP)

    assert (announcer.states(), ask(announcer, Resolution.RESEND)) == (["sent"], 0)
    assert len(channel.received) == 1
    ask(announcer, Resolution.DELETE)
    assert channel.visible == []


@pytest.mark.parametrize(("resolution", "left"), [("send_again", 2), ("delete", 0)])
@pytest.mark.quick
def test_a_request_that_comes_during_an_edit_is_not_lost(
    announcer, wordpress, channel, telegram_proxy, resolution, left
):
    announcer.start(route_to(channel, sync_edits=True))
    post = wordpress.create_post("Old")
    announcer.settle()
    telegram_proxy.on("POST", "/editMessageText").after(
        lambda _: resolve(announcer.relay, announcer.ids(), Resolution(resolution))
    )
    wordpress.update_post(post.id, title="New")
    announcer.settle()

    assert len(channel.visible) == left


@pytest.mark.quick
def test_a_message_that_was_kept_is_deleted_by_no_other_request(
    announcer, wordpress, channel, telegram_proxy
):
    announcer.start(route_to(channel, retract=True))
    post = wordpress.create_post()
    announcer.settle()
    with announcer.relay.database.transaction() as session:
        session.get_one(Delivery, *announcer.ids()).leave_in_channel(time.time(), "kept")
    wordpress.update_post(post.id, status="draft")

    assert ask(announcer, Resolution.UPDATE) == ask(announcer, Resolution.SEND_AGAIN) == 1
    assert len(channel.visible) == len(channel.received) == 1


@pytest.mark.quick
def test_the_commands_outlast_a_crash_and_a_repeat(relay, wordpress, channel, telegram_proxy):
    process = start_announcing(relay, route_to(channel))
    post = wordpress.create_post("Old")
    wait_until(lambda: channel.received, "the announcement")
    relay.settle()
    process.terminate()

    wordpress.update_post(post.id, title="New")
    assert "sent: New" in relay.command("resolve", "a1", "--update").stdout
    relay.command("resolve", "a1", "--send-again")
    assert "less than an hour" in relay.command("resolve", "a1", "--send-again", code=2).stderr
    assert titles(channel) == ["New", "New"]
    relay.command("resolve", "--held", "--delete", code=2)

    held = telegram_proxy.on("POST", "/deleteMessage").hold_reply()
    process = relay.start("resolve", "a1", "--delete")
    held.wait_held()
    process.kill()
    held.release()
    relay.start()
    assert relay.settle()["announcements"] == {"deleted": 1}
    assert "was deleted already" in relay.command("announce", str(post.id)).stdout
    assert channel.visible == []

    relay.command("resolve", "a1", "--send-again")
    relay.settle()
    channel.visible[0].date -= 49 * 3600
    assert "48 hours" in relay.command("resolve", "a1", "--delete", code=1).stderr
    assert len(channel.visible) == len(relay.list("outdated")) == 1


@pytest.mark.quick
def test_the_announcement_of_a_retired_post_is_flagged(relay, telegram, channel):
    stays, goes = telegram.add_chat("stays"), telegram.add_chat("goes")
    mirror = [{"chat": channel.id, "site": "blog"}]
    start_announcing(relay, route_to(stays), route_to(goes, retract=True), mirror=mirror)
    for text in ("First", "Second"):
        channel.post(text)
        wait_until(lambda text=text: text in titles(stays) and text in titles(goes), text)
    relay.settle()

    said = relay.command("retire", "p1").stdout
    wait_until(lambda: len(goes.visible) == 1, "the retraction")
    relay.settle()

    [item] = relay.list("outdated")
    assert (item["title"], item["chat"]) == ("First", stays.id)
    assert f"stays there as outdated; to delete it, run `pressrelay resolve {item['id']} " in said
    assert "will retract it" in said
    assert len(stays.visible) == 2
