"""`import --from-channel`."""

import time

import pytest

from tests.helpers.reader import id_of
from tests.stand.settings_file import as_toml

pytestmark = pytest.mark.quick

LONG_AGO = 1_700_000_000


def old(channel, html, day=0, **fields):
    return channel.post(html, queue=False, date=LONG_AGO + day * 86400, **fields)


def titles(wordpress, status="publish"):
    return [post.title for post in wordpress.posts(status)]


def test_history_comes_whole_and_once(relay, channel, mtproto, wordpress, telegram):
    channel.post(channel_chat_created=True, queue=False, date=LONG_AGO)
    old(channel, "First\n\n<b>bold <i>and nested</i></b>")
    channel.delete(old(channel, "Deleted"))
    album = channel.album("An album", 2, queue=False, date=LONG_AGO)
    alone = channel.photo("Alone", queue=False, date=LONG_AGO)
    channel.edit(old(channel, "Before"), "After", queue=False)

    output = relay.command("import", "--from-channel").stdout

    assert "The Channel, 6 messages, to blog" in output
    assert "4 posts to create, 1 album among them" in output
    assert sorted(titles(wordpress)) == ["After", "Alone", "An album", "First"]
    assert any("<em>and nested</em></strong>" in post.content for post in wordpress.posts())
    sent = {telegram.file_of(update).read_bytes() for update in (*album, alone)}
    assert {file.data for file in wordpress.media()} == sent

    assert "4 posts already mirrored" in relay.command("import", "--from-channel").stdout
    assert (len(wordpress.ever_public()), len(wordpress.media()), mtproto.logins) == (4, 3, 1)
    relay.command("import", "--undo", "i1")
    assert titles(wordpress) == []


def test_it_takes_the_options_of_an_import(relay, channel, mtproto, wordpress, tmp_path):
    for day in range(4):
        old(channel, f"Day {day}", day)
    relay.command("import", "--from-channel", "--preview", tmp_path / "pages")
    assert "Day 3" in (tmp_path / "pages/index.html").read_text()
    assert "4 posts to create" in relay.command("import", "--from-channel", "--dry-run").stdout
    assert (wordpress.posts(), mtproto.logins) == ([], 1)

    options = "--since", "2023-11-15", "--limit", "2", "--status", "draft"
    relay.command("import", "--from-channel", *options)
    assert titles(wordpress, "draft") == ["Day 1", "Day 2"]
    channel.album("Apart", 2, queue=False)
    relay.command("import", "--from-channel", "--no-albums")
    assert len(titles(wordpress)) == 6


def test_live_posts_and_history_agree(relay, channel, mtproto, wordpress, telegram):
    earlier = channel.photo("Earlier", queue=False, date=LONG_AGO)
    live = channel.photo("Live")
    relay.start()
    relay.settle()
    channel.edit(live, "Live, and edited unseen", queue=False)
    relay.command("import", "--from-channel")
    channel.edit(earlier, "Earlier, and edited live")
    relay.settle()

    assert titles(wordpress) == ["Live, and edited unseen", "Earlier, and edited live"]
    assert len(wordpress.media()) == 2


def test_an_undecodable_message_is_listed_and_changes_nothing(relay, channel, mtproto, wordpress):
    known, unknown = channel.post("Known", queue=False), old(channel, "Unknown")
    old(channel, "Plain")
    relay.submit(known)
    mtproto.make_undecodable(channel, known)
    mtproto.make_undecodable(channel, unknown, unparsable=True)

    result = relay.command("import", "--from-channel", code=1)

    assert f"cannot be decoded: https://t.me/the_channel/{id_of(unknown)}" in result.stderr
    assert titles(wordpress) == ["Known", "Plain"]


def test_a_flood_wait_is_sat_out_and_an_outage_loses_nothing(relay, channel, mtproto, wordpress):
    for update in [old(channel, "Gone") for _ in range(198)]:
        channel.delete(update)
    old(channel, "Before")
    channel.album("Secret #ad", 2, caption_at=1, queue=False, date=LONG_AGO)
    old(channel, "After")
    relay.configure_mirror(exclude_hashtags=["ad"])
    mtproto.on("GetMessages", (500, "INTERNAL"), skip=1)
    assert "is unread from" in relay.command("import", "--from-channel", code=1).stderr
    assert titles(wordpress) == ["Before"]

    mtproto.flood_wait("GetMessages", 60, skip=1)
    began = time.monotonic()
    assert "pause of 60 s" in relay.command("import", "--from-channel").stderr
    assert time.monotonic() - began > 60
    assert [post.title for post in wordpress.ever_public()] == ["Before", "After"]


def test_a_chat_that_cannot_be_read_leaves_the_others(relay, telegram, channel, mtproto, wordpress):
    closed = telegram.add_chat()
    mtproto.seat(closed).status = "left"
    old(closed, "Closed"), old(channel, "Open")
    relay.configure(mirror=[{"chat": chat, "site": "blog"} for chat in (closed.id, "@the_channel")])
    result = relay.command("import", "--from-channel", code=1)
    assert "Add the reader's bot to the channel" in result.stderr
    assert titles(wordpress) == ["Open"]


def test_a_client_gets_no_chat_that_its_own_bot_is_not_in(relay, channel, mtproto, wordpress, acme):
    old(channel, "Another client's")
    client = {
        "telegram": {"accounts": {"acme": acme.settings()}},
        "sites": {"acme": wordpress.settings()},
        "mirror": [{"chat": channel.id, "site": "acme", "account": "acme"}],
    }
    (relay.folder / "acme.toml").write_text(as_toml(client))
    relay.configure(include=["acme.toml"], mirror=[], sites=None)
    assert "chat not found" in relay.command("import", "--from-channel", code=1).stderr
    assert wordpress.posts() == []


def test_without_a_reader_it_says_so(relay):
    assert "[telegram.reader]" in relay.command("import", "--from-channel", code=2).stderr
