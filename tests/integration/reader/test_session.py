"""The one login, among real processes."""

import time
from contextlib import closing

import pytest

from shared.core.errors import RemoteError
from shared.core.reasons import ReasonCode
from shared.settings.load import load_settings
from shared.store.database import Database
from shared.store.reader_session import stored_session
from shared.telegram.reader.client import ReaderClient
from tests.helpers.reader import reader_of
from tests.stand.waiting import wait_until

BIG = 21 * 2**20


@pytest.mark.parametrize("kind", [pytest.param("memory", marks=pytest.mark.quick), "library"])
def test_two_connections_at_once_would_destroy_it(kind, make_relay, channel, mtproto):
    relay = make_relay({"telegram": {"reader": mtproto.settings()}})
    settings = load_settings(relay.config_path).telegram.reader
    one, other = (ReaderClient(settings, None, timeout=10) for _ in range(2))
    with closing(one), closing(other):
        one.connect(None)
        with pytest.raises(RemoteError) as raised:
            other.connect(one.log_in())
    assert (raised.value.code, mtproto.duplicated) == (ReasonCode.SESSION_LOST, 1)


@pytest.mark.slow
def test_a_command_gets_its_turn_in_a_download(relay, database_url, channel, mtproto, wordpress):
    relay.command("migrate")
    mtproto.chunk_seconds = 0.5
    channel.video("Big", file={"size": BIG})
    process = relay.start()
    wait_until(lambda: mtproto.called("GetFile"))

    checked = relay.command("doctor", code=None).stdout
    assert "as the bot received it" in checked
    assert wordpress.posts("publish") == []
    mtproto.chunk_seconds = 0
    assert "<video" in wordpress.wait_for_posts()[0].content

    assert (mtproto.logins, mtproto.duplicated) == (1, 0)
    settings = load_settings(relay.config_path)
    with closing(Database(settings)) as database:
        relay.secrets.add(session := stored_session(database, settings.telegram.reader.login))
    assert session not in checked + relay.command("status", "--json").stdout
    assert process.terminate() == 0


@pytest.mark.quick
def test_a_frozen_holder_costs_one_login_and_no_file(relay, channel, mtproto, wordpress, telegram):
    update = channel.video("Big", file={"size": BIG})
    process = relay.start()
    mtproto.on("GetFile", process.freeze, skip=3).wait()
    with reader_of(relay) as reader:
        assert reader.channel(channel.id).is_admin
        process.thaw()
        time.sleep(1)
        assert reader.channel(channel.id).is_admin
    relay.settle()
    assert [file.data for file in wordpress.media()] == [telegram.file_of(update).read_bytes()]
    assert mtproto.logins == 2
