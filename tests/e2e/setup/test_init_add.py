"""One more client."""

import stat
import tomllib

import pytest

from shared.settings.load import load_settings
from tests.e2e.setup.pseudo_terminal import Terminal
from tests.stand.telegram import Telegram


@pytest.fixture
def acme(relay):
    with Telegram(bot_id=777) as bot:
        relay.secrets.add(bot.token)
        yield bot


def site_flags(relay, site):
    password = site.accounts["editor"].application_password
    relay.secrets.add(password)
    return ["--site-url", site.url, "--username", "editor", "--application-password", password]


@pytest.mark.slow
def test_a_client_with_its_own_bot_joins_a_running_relay(relay, acme, second_wordpress):
    news = acme.add_chat("acme_news", id=-1009)
    before = ("\ufeff# Ours\n" + relay.config_path.read_text()).replace("\n", "\r\n").encode()
    relay.config_path.write_bytes(before)
    relay.config_path.chmod(0o640)
    relay.start()
    flags = [*site_flags(relay, second_wordpress), "--mirror", "@acme_news"]
    flags += ["--telegram-token", acme.token, "--telegram-api-url", acme.url]

    said = relay.command("init", "--add", "--client", "акме.ru", *flags).stdout

    file = relay.folder / "clients/акме.ru.toml"
    assert "pressrelay reload" in said
    assert (
        relay.config_path.read_bytes().replace(b'include = ["clients/*.toml"]\r\n\r\n', b"")
        == before
    )
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (relay.config_path, file, file.parent)]
    assert modes == [0o640, 0o600, 0o700]
    relay.command("reload")
    news.post("Hello")
    second_wordpress.wait_for_posts(1)

    assert "акме.ru] already" in relay.command("init", "--add", *flags, code=2).stderr
    russian = relay.command("init", "--add", *flags, code=2, env={"LANGUAGE": "ru"})
    assert "клиент не добавлен" in russian.stderr
    for name, complaint in (("blog", "is called blog"), ("../up", "name is up to 64")):
        assert complaint in relay.command("init", "--add", "--client", name, code=2).stderr
    blogs = {"PRESSRELAY_SITES__BLOG__APPLICATION_PASSWORD": "not for a client's site"}
    without_password = relay.command("init", "--add", *flags[:4], *flags[6:], env=blogs, code=2)
    assert "--application-password" in without_password.stderr
    assert list(file.parent.iterdir()) == [file]

    file.unlink()
    relay.configure(sites=None, mirror=None)
    heir = relay.command("init", "--add", "--client", "blog", *flags, code=2)
    assert "pressrelay forget blog" in heir.stderr


def test_a_client_shares_the_bot_and_a_failure_leaves_no_trace(relay, telegram, second_wordpress):
    shop = telegram.add_chat(id=-1003)
    relay.configure(include=["one/*-live.toml"])
    relay.use_webhook()
    before, stray = relay.config_path.read_bytes(), relay.folder / "clients/stray.toml"
    stray.parent.mkdir()
    stray.write_text("[half")
    flags = [*site_flags(relay, second_wordpress), f"--mirror={shop.id}"]

    assert "stray.toml is not valid" in relay.command("init", "--add", *flags, code=2).stderr
    assert (relay.config_path.read_bytes(), list(stray.parent.iterdir())) == (before, [stray])

    stray.unlink()
    with Terminal(relay, "init", "--add", *flags) as terminal:
        terminal.answer("a bot of its own?", "n")
        terminal.answer("name for the client [127-0-0-1]", "blog")
        terminal.expect("is called blog already")
        terminal.answer("name for the client", "bolt")
        assert terminal.finish() == 0

    settings = load_settings(relay.config_path)
    assert settings.include == ("clients/*.toml", "one/*-live.toml")
    [route] = settings.clients["bolt"].mirror
    assert (route.chat, route.site, route.account) == (shop.id, "bolt", None)
    assert "telegram" not in tomllib.loads(settings.clients["bolt"].path.read_text("utf-8"))
