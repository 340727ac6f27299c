"""`import --crosspost`."""

import signal
import time

import pytest

from tests.helpers.crosspost import crosspost, essay, files, texts, words
from tests.stand import media
from tests.stand.exports import History


@pytest.fixture
def history(channel):
    return History(channel.id)


@pytest.fixture
def send(relay, channel, history, tmp_path):
    """Writes the history as it is, and imports it."""

    def send(target, *flags, code=0, timeout=120, **settings):
        relay.configure(crosspost=[crosspost(channel, target, **settings)])
        export = history.write(tmp_path / "export")
        result = relay.command("import", export, "--crosspost", *flags, code=code, timeout=timeout)
        return result.stdout + result.stderr

    return send


@pytest.mark.quick
def test_a_history_goes_whole_in_order_and_once(relay, send, history, target, database_url):
    relay.command("migrate")
    first = history.post("First")
    history.service()
    history.photo("Album", photo := media.image())
    history.photo("", other := media.image(), after=0)
    history.post("Buy #ad")
    history.video("Big", too_big=True)
    history.post("Reply", reply_to_message_id=first["id"])
    rules = {"exclude_hashtags": ["ad"]}

    assert "4 posts to send" in send(target, "--dry-run", **rules)
    assert not (target.received or relay.list())
    assert "1 post sent" in send(target, "--limit", 1, **rules)
    assert "3 posts sent" in send(target, **rules)
    assert "4 posts already crossposted" in send(target, **rules)

    shown = [text for text in texts(target) if text]
    assert (shown[:2], shown[3:]) == (["First", "Album"], ["Reply"])
    assert "Big" in shown[2]
    assert files(target) == [photo, other]
    assert target.visible[-1].reply_to
    assert [item["state"] for item in relay.list()] == ["sent"] * 4


@pytest.mark.quick
def test_a_live_post_is_not_sent_again(relay, send, history, channel, telegram, target):
    old = channel.post("Old", queue=False, date=1_700_000_000)
    live = channel.photo("Live")
    relay.route(target)
    relay.settle()
    for update in old, live:
        history.copy(update, telegram)
    send(target)
    relay.settle()
    assert (texts(target), len(target.received)) == (["Live", "Old"], 2)


@pytest.mark.quick
def test_a_live_edit_reaches_an_imported_album(relay, send, history, channel, telegram, target):
    album = channel.album("Before", 2, queue=False, date=1_700_000_000)
    for update in album:
        history.copy(update, telegram)
    send(target)
    count, sent = len(target.received), files(target)
    relay.start()
    channel.edit(album[0], "After")
    relay.settle()
    assert (words(*texts(target)), files(target)) == (["After"], sent)
    assert (len(sent), len(target.received)) == (2, count)


@pytest.mark.quick
def test_a_later_exports_edit_reaches_the_copy(send, history, target):
    post = history.post("Frist")
    send(target)
    history.edit(post, text := essay(8))
    assert "1 post to update" in send(target)
    assert words(*texts(target)) == words(text)
    history.edit(post, "Buy #ad")
    send(target, exclude_hashtags=["ad"])
    assert texts(target) == []


@pytest.mark.parametrize(
    "harm",
    [
        pytest.param(signal.SIGKILL, marks=pytest.mark.quick),
        pytest.param(signal.SIGINT, marks=pytest.mark.slow),
    ],
)
def test_an_interrupted_run_queues_nothing_and_goes_on(
    relay, send, history, channel, max_channel, max_proxy, tmp_path, harm
):
    for number in range(4):
        history.post(f"Post {number}")
    relay.configure(crosspost=[crosspost(channel, max_channel)])
    rule = max_proxy.on("POST", "/messages", skip=1).hold_reply()
    process = relay.start("import", history.write(tmp_path / "export"), "--crosspost")
    rule.wait_held()
    process.kill() if harm == signal.SIGKILL else process.send_signal(harm)
    time.sleep(1)
    rule.release()
    process.wait()
    assert len(relay.list("archive")) == 2

    send(max_channel)
    assert texts(max_channel) == [f"Post {number}" for number in range(4)]


@pytest.mark.quick
def test_an_uncertain_send_stops_the_run(relay, send, history, copy_channel, telegram_proxy):
    for text in "One", "Two", "Three":
        history.post(text)
    telegram_proxy.on("POST", "/sendMessage", skip=1).drop_reply()
    for _ in range(2):
        assert "to keep the order" in send(copy_channel, code=1)
        assert texts(copy_channel) == ["One", "Two"]
    relay.command("resolve", relay.list("uncertain")[0]["id"], "--sent")
    send(copy_channel)
    assert texts(copy_channel) == ["One", "Two", "Three"]


@pytest.mark.quick
def test_history_keeps_the_pace_and_the_quiet_hours(send, history, max_channel):
    history.post("Old #urgent")
    history.post("Next")
    began, hour = time.time(), time.gmtime(time.time()).tm_hour
    hours = f"{hour}-{(hour + 2) % 24}"
    send(
        max_channel,
        "--limit",
        1,
        timeout=7500,
        quiet_hours=hours,
        urgent_hashtags=["urgent"],
        interval_seconds=90,
    )
    assert time.time() - began >= 3600
    began = time.time()
    send(max_channel, interval_seconds=90)
    assert time.time() - began > 60
    assert texts(max_channel) == ["Old #urgent", "Next"]


@pytest.mark.quick
def test_a_new_database_does_not_repeat_what_the_channel_shows(
    relay, send, history, target, mtproto, tmp_path
):
    relay.configure(telegram=relay.settings["telegram"] | {"reader": mtproto.settings()})
    first = history.post("Good morning")
    history.photo()
    history.post(essay(8), reply_to_message_id=first["id"])
    send(target, footer_template="The end")
    before = texts(target)
    relay.configure(database_url=f"sqlite:///{tmp_path}/new.db")
    history.post("Good morning")
    history.photo()

    for _ in range(2):
        assert "3 posts left out" in send(target)
        assert texts(target) == [*before, "Good morning", ""]


@pytest.mark.quick
def test_a_channel_that_cannot_be_read_gets_nothing(send, history, max_channel, max_proxy):
    history.post("One")
    max_proxy.on("GET", "/messages").drop_request()
    assert "cannot be read" in send(max_channel, code=1)
    assert not max_channel.received


@pytest.mark.quick
def test_routes_are_chosen_and_other_options_refused(
    relay, history, channel, max_channel, copy_channel, tmp_path
):
    history.post("One")
    export = history.write(tmp_path / "export")
    relay.configure(crosspost=[crosspost(channel, to) for to in (max_channel, copy_channel)])
    assert "add --crosspost" in relay.command("import", export, code=2).stderr
    for flags in ["--undo"], ["--status", "draft"], ["--preview", tmp_path]:
        assert flags[0] in relay.command("import", export, "--crosspost", *flags, code=2).stderr
    relay.command("import", export, "--crosspost", "--route", "max")
    assert (texts(max_channel), texts(copy_channel)) == (["One"], [])


@pytest.mark.quick
def test_the_reader_gives_the_history_too(relay, channel, telegram, mtproto, target):
    album = channel.album("Album", 2, queue=False, date=1_700_000_000)
    channel.post("Next", queue=False, date=1_700_000_100)
    bot = relay.settings["telegram"] | {"reader": mtproto.settings()}
    relay.configure(telegram=bot, crosspost=[crosspost(channel, target)])
    for _ in range(2):
        relay.command("import", "--from-channel", "--crosspost")
        assert words(*texts(target)) == ["Album", "Next"]
    assert files(target) == [telegram.file_of(update).read_bytes() for update in album]


@pytest.mark.quick
def test_after_recover_a_channel_that_nobody_reads_needs_a_date(relay, send, history, copy_channel):
    history.post("One")
    assert "cannot read" in send(copy_channel, "--dry-run")
    send(copy_channel)
    relay.lose_database()
    relay.command("recover")
    later = history.post("Two", after=10 * 24 * 3600)
    assert "Give --since" in send(copy_channel, code=1)
    send(copy_channel, "--since", later["date"][:8] + "05")
    assert texts(copy_channel) == ["One", "Two"]
