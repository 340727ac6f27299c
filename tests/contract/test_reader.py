"""The reader, through the real library on loopback and through its stand-in in memory."""

import os
import threading
import time

import pytest

from shared.core.errors import RemoteError
from shared.core.reasons import ReasonCode
from shared.telegram.reader.answers import Unread
from tests.helpers.reader import id_of, reader_of
from tests.stand.telegram_updates import message_of
from tests.stand.waiting import wait_until

CHUNK = 512 * 1024


@pytest.fixture(params=[pytest.param("memory", marks=pytest.mark.quick), "library"])
def setup(request, make_relay, telegram, mtproto):
    return make_relay({"telegram": telegram.settings() | {"reader": mtproto.settings()}})


@pytest.fixture
def reader(setup):
    with reader_of(setup) as reader:
        yield reader


def failure_of(call, *arguments):
    with pytest.raises(RemoteError) as raised:
        call(*arguments)
    return raised.value


def download(reader, channel, update):
    video = message_of(update)["video"]
    with reader.open_file(channel.id, id_of(update), video["file_unique_id"]) as file:
        return file.read()


def test_each_id_is_a_message_or_empty_or_undecodable(reader, channel, mtproto, telegram):
    posts = [channel.post(f"<b>Post</b> {number}") for number in range(5)]
    channel.edit(posts[0], "Edited")
    channel.delete(posts[1])
    mtproto.make_undecodable(channel, posts[2])
    mtproto.make_undecodable(channel, posts[3], unparsable=True)
    telegram._call("sendmessage", {"chat_id": channel.id, "text": "Ours"})

    answers = reader.messages(channel.id, range(1, 8))

    assert answers[1] == channel.authored[1]
    assert answers[5] == message_of(posts[4])
    assert answers[6]["text"] == "Ours"
    unread = [answers[number] for number in (2, 3, 4, 7)]
    assert unread == [Unread.EMPTY, Unread.UNDECODABLE, Unread.UNDECODABLE, Unread.EMPTY]


def test_a_request_takes_200_ids(reader, channel, mtproto):
    assert list(reader.messages(channel.id, range(1, 451))) == list(range(1, 451))
    assert [len(request.id) for request in mtproto.called("GetMessages")] == [200, 200, 50]


def test_history_crosses_a_long_run_of_deleted_messages(reader, channel):
    for post in [channel.post(text="Post", entities=[], queue=False) for _ in range(450)][1:-1]:
        channel.delete(post)
    assert [number for number, _ in reader.history(channel.id)] == [1, 450]


def test_the_channels_state(reader, channel, mtproto):
    last = [channel.post("Post") for _ in range(3)][-1]
    state = reader.channel(channel.id)
    assert (state.chat, state.is_admin, state.auto_delete_seconds) == (channel.info, True, None)
    assert state.last_id_bound >= id_of(last)

    seat = mtproto.seat(channel)
    seat.status, seat.auto_delete_seconds = "left", 86400
    state = reader.channel(channel.id)
    assert (state.is_admin, state.auto_delete_seconds) == (False, 86400)

    seat.status = "kicked"
    assert failure_of(reader.channel, channel.id).code is ReasonCode.READER_SHUT_OUT
    assert failure_of(reader.messages, channel.id, [1]).code is ReasonCode.READER_SHUT_OUT
    assert failure_of(reader.messages, 5000, [1]).code is ReasonCode.REFUSED


def test_a_restart_does_not_log_in_again(setup, channel, mtproto):
    mtproto.home_centre = 4
    channel.post("Post")
    for _ in range(2):
        with reader_of(setup) as reader:
            assert reader.messages(channel.id, [1])[1]["text"] == "Post"
    assert (mtproto.logins, mtproto.duplicated) == (1, 0)


@pytest.mark.parametrize("loss", ["ended", "duplicated"])
def test_a_lost_session_is_replaced(reader, channel, mtproto, loss):
    reader.channel(channel.id)
    if loss == "ended":
        mtproto.end_sessions()
    else:
        mtproto.on("GetFullChannel", (406, "AUTH_KEY_DUPLICATED"))
    assert reader.channel(channel.id).is_admin
    assert mtproto.logins == 2


def test_a_revoked_token_is_tried_once_until_it_is_replaced(setup, reader, channel, mtproto):
    reader.channel(channel.id)
    mtproto.revoke_token()
    for _ in range(3):
        error = failure_of(reader.messages, channel.id, [1])
        assert error.code is ReasonCode.TOKEN_REFUSED
    assert "check token in [telegram.reader]" in str(error)
    assert len(mtproto.called("ImportBotAuthorization")) == 2

    setup.configure(telegram={"reader": mtproto.settings()})
    with reader_of(setup) as renewed:
        assert renewed.channel(channel.id).is_admin


def test_a_short_flood_wait_is_sat_out_and_a_long_one_binds_all(setup, reader, channel, mtproto):
    asked = []
    mtproto.flood_wait("GetMessages", 1)
    mtproto.on("GetMessages", lambda: asked.append(time.monotonic()))
    reader.channel(channel.id)
    began = time.monotonic()
    assert reader.messages(channel.id, [1]) == {1: Unread.EMPTY}
    assert asked[0] - began >= 1

    mtproto.flood_wait("GetMessages", 600)
    assert failure_of(reader.messages, channel.id, [1]).retry_after == 600
    with reader_of(setup) as other:
        error = failure_of(other.messages, channel.id, [1])
    assert error.code is ReasonCode.RATE_LIMITED
    assert 500 < error.retry_after <= 600
    assert len(mtproto.called("GetMessages")) == 3
    assert reader.channel(channel.id).is_admin


def test_an_outage_and_silence_are_failures_that_pass(setup, channel, mtproto):
    setup.configure(worker={"request_timeout_seconds": 2})
    with reader_of(setup) as reader:
        mtproto.on("GetMessages", "drop")
        assert reader.messages(channel.id, [1]) == {1: Unread.EMPTY}
        mtproto.on("GetMessages", "hang")
        assert failure_of(reader.messages, channel.id, [1]).code is ReasonCode.NO_ANSWER
        mtproto.down()
        assert failure_of(reader.messages, channel.id, [1]).code is ReasonCode.NO_CONNECTION
        mtproto.up()
        assert reader.messages(channel.id, [1]) == {1: Unread.EMPTY}
    assert (mtproto.logins, mtproto.duplicated) == (1, 0)


@pytest.mark.parametrize(("named", "real"), [(2, 2), (4, 4), (2, 4)])
def test_a_file_comes_whole_from_any_data_centre(reader, channel, mtproto, named, real):
    mtproto.named_file_centre, mtproto.file_centre = named, real
    post = channel.video(data=(data := os.urandom(3 * CHUNK + named * real % 4 + real - 2)))
    mtproto.on("GetFile", mtproto.expire_references, skip=1)
    mtproto.on("GetFile", "drop", skip=2)
    assert download(reader, channel, post) == data


def test_a_file_that_is_replaced_meanwhile_is_not_joined_to_another(reader, channel, mtproto):
    post = channel.video(data=os.urandom(2 * CHUNK))

    def replace():
        channel.edit(post, **channel.attachment("video", os.urandom(2 * CHUNK)))
        mtproto.expire_references()

    mtproto.on("GetFile", replace, skip=1)
    assert failure_of(download, reader, channel, post).code is ReasonCode.FILE_UNAVAILABLE


def test_a_download_holds_up_no_look_here_or_in_another_process(setup, reader, channel, mtproto):
    post, got = channel.video(data=(data := os.urandom(40 * CHUNK))), []
    mtproto.chunk_seconds = 0.5
    thread = threading.Thread(target=lambda: got.append(download(reader, channel, post)))
    thread.start()
    wait_until(lambda: mtproto.called("GetFile"))

    assert "video" in reader.messages(channel.id, [1])[1]
    with reader_of(setup) as other:
        for _ in range(2):
            assert "video" in other.messages(channel.id, [1])[1]
        assert not got
        mtproto.chunk_seconds = 0
        thread.join()

    assert got == [data]
    assert len(mtproto.called("GetFile")) == 40
    assert (mtproto.logins, mtproto.duplicated) == (1, 0)
