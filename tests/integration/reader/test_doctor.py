import pytest

from shared.core.errors import RemoteError
from shared.core.reasons import ReasonCode
from tests.helpers.crosspost import crosspost
from tests.helpers.reader import id_of, reader_of
from tests.stand.waiting import wait_until

pytestmark = pytest.mark.quick


def verdict(relay):
    output = relay.command("doctor", code=None).stdout
    return " ".join(output.partition("The reader")[2].partition("The relay")[0].split())


def test_before_the_first_post_it_logs_in_once(relay, channel, mtproto):
    for _ in range(2):
        assert "no post has come from there yet" in verdict(relay)
    assert mtproto.logins == 1

    mtproto.seat(channel).status = "member"
    assert "is no administrator there" in verdict(relay)
    mtproto.seat(channel).status = "kicked"
    assert "Add the reader's bot" in verdict(relay)
    mtproto.revoke_token()
    assert "check token in [telegram.reader]" in verdict(relay)


def test_deleted_and_edited_posts_do_not_mislead_it(relay, channel, mtproto):
    edited, deleted = channel.photo("One", queue=False), channel.post("Two", queue=False)
    relay.submit([edited, deleted])
    channel.edit(edited, "Other words", queue=False)
    channel.delete(deleted)
    assert "as the bot received it" in verdict(relay)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("empty", "comes back empty"),
        (None, "cannot be decoded"),
        ({"message": "Other words"}, "is not the one that the bot received"),
        ({"date": 1}, "is not the one that the bot received"),
    ],
)
def test_an_unexpected_answer_keeps_the_reader_off(relay, channel, mtproto, change, reason):
    relay.submit(known := channel.post("Known", queue=False))
    if change == "empty":
        channel.delete(known)
    mtproto.seat(channel).as_tl[id_of(known)] = change

    assert reason in verdict(relay)
    with reader_of(relay) as reader, pytest.raises(RemoteError, match=reason) as raised:
        reader.messages(channel.id, [1])
    assert raised.value.code is ReasonCode.READER_OFF

    relay.submit(channel.post("Another", queue=False))
    assert "as the bot received it" in verdict(relay)
    with reader_of(relay) as reader:
        assert reader.messages(channel.id, [2])[2]["text"] == "Another"


@pytest.mark.parametrize("change", [{}, None, {"message": "Other"}])
def test_in_a_destination_it_reads_what_the_bot_sent(relay, channel, telegram, mtproto, change):
    copy = telegram.add_chat("copy", title="Copy")
    relay.configure(mirror=None, crosspost=[crosspost(channel, copy)])
    relay.submit(channel.post("Known", queue=False))
    mtproto.seat(copy).as_tl[1] = change
    found = verdict(relay)
    assert "as the bot sent it" in found
    assert ('stays off for "Copy"' in found) == (change != {})


@pytest.mark.parametrize("harm", ["outage", "token"])
def test_status_tells_of_a_failing_reader_until_it_works(relay, channel, mtproto, harm):
    mtproto.down() if harm == "outage" else mtproto.revoke_token()
    relay.command("import", "--from-channel", code=1)
    assert "The reader fails" in str(relay.status()["problems"])

    mtproto.up()
    relay.configure(telegram={"reader": mtproto.settings()})
    relay.start()
    wait_until(lambda: relay.status()["problems"] == [], longest_pause=5)
