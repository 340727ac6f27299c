import pytest

from shared.settings.load import load_settings
from tests.e2e.setup.pseudo_terminal import Terminal


@pytest.mark.parametrize("route", ["--mirror", "--announce-telegram"])
def test_init_offers_the_reader(make_relay, wordpress, telegram, channel, mtproto, route):
    relay = make_relay()
    relay.config_path.unlink()
    relay.env |= {"PRESSRELAY_TELEGRAM__API_URL": telegram.url}
    password = wordpress.accounts["editor"].application_password
    site = "--site-url", wordpress.url, "--username", "editor", "--application-password", password
    bot = "--telegram-token", telegram.token, route, "@the_channel"

    with Terminal(relay, "init", *site, *bot) as terminal:
        terminal.expect("videos over 20 MB")
        terminal.answer("Set up a reader now?", "y")
        terminal.answer("The reader's token", telegram.token)
        terminal.answer("api_id", str(mtproto.api_id))
        terminal.answer("api_hash", mtproto.api_hash)
        terminal.expect("needs a bot of its own")
        terminal.answer("The reader's token", mtproto.token)
        terminal.answer("api_id")
        terminal.answer("api_hash")
        assert terminal.finish() == 0
        assert mtproto.token not in terminal.screen
        assert mtproto.api_hash not in terminal.screen

    reader = load_settings(relay.config_path).telegram.reader
    written = reader.token.get_secret_value(), reader.api_id, reader.api_hash.get_secret_value()
    assert written == (mtproto.token, mtproto.api_id, mtproto.api_hash)
