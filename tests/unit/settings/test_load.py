"""The settings file, the environment, and what is said about mistakes in them."""

import re
from pathlib import Path

import pytest

from shared.core.errors import UsageError

EXAMPLE = Path(__file__).parents[3] / "pressrelay.example.toml"
MINIMAL = """\
[telegram]
token = "123456:the-token"
[sites.My-Blog]
url = "https://example.org/блог/"
username = "relay"
application_password = "abcd efgh ijkl"
[[mirror]]
chat = "@Lake"
site = "My-Blog"
"""


def complaint(load, *text, **environment):
    with pytest.raises(UsageError) as caught:
        load(*text, **environment)
    return str(caught.value)


def test_the_example_loads_as_it_is_and_with_every_line_switched_on(load):
    text = EXAMPLE.read_text("utf-8")
    assert load(text).mirror[0].chat == "@your_channel"

    everything = load(re.sub(r"(?m)^# (?=\[|\w+ = )", "", text))
    assert everything.announce[0].messenger == "telegram"
    assert everything.mirror[0].category_ids_by_hashtag == {"news": (3,), "новости": (3,)}


def test_defaults_put_the_database_beside_the_file(load, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/relay.toml").write_text(MINIMAL, "utf-8")

    settings = load(None, CONFIG="etc/relay.toml")

    assert settings.database_url.get_secret_value() == f"sqlite:///{tmp_path}/etc/pressrelay.db"
    assert (settings.broker_url, settings.http.address) == (None, ("127.0.0.1", 8080))
    assert settings.sites["My-Blog"].url == "https://example.org/блог"


def test_a_file_saved_on_windows_gives_the_same_settings(load):
    assert load(MINIMAL.replace("\n", "\r\n").encode("utf-8-sig")) == load()


@pytest.mark.parametrize("chat", ['"@LAKE"', '"https://t.me/lake"', '" t.me/Lake/ "'])
def test_a_chat_may_be_spelled_as_people_copy_it(load, chat):
    assert load(MINIMAL.replace('"@Lake"', chat)).mirror[0].chat == "@lake"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MINIMAL + "staus = 'draft'", "staus: unknown setting; the nearest valid one is status"),
        (MINIMAL + "[wroker]", "the nearest valid one is worker"),
        (MINIMAL + "database_url = 'sqlite:///a.db'", "it belongs at the top of the file"),
        (MINIMAL + "status = 'public'", "mirror[0].status: must be 'publish', "),
        (MINIMAL + "category_ids = 3", "mirror[0].category_ids: must be a list"),
        (MINIMAL + "author_id = true", "mirror[0].author_id: must be a number"),
        (MINIMAL + "title_template = '{{ titel }}'", "no variable titel; it can use title"),
        (MINIMAL + "footer_template = '{% if %}'", "footer_template: line 1 of the template"),
        (MINIMAL + "title_template = '{{ title.__class__ }}'", "unsafe"),
        (MINIMAL + "[worker]\nsweep_seconds = 0", "worker.sweep_seconds: must be greater than 0"),
        (MINIMAL + "[worker]\nsweep_seconds = 1e300", "worker.sweep_seconds: must be less than"),
        (MINIMAL + "status_by_hashtag = { черновик = 'draft' }", 'needs straight "quotes"'),
        (MINIMAL + "status = “draft”", "line 10"),
        (MINIMAL + "author_id = " + "9" * 5000, "not valid TOML"),
        (MINIMAL.replace("[[mirror]]", "[mirror]"), "[[double brackets]]"),
        (MINIMAL.replace('site = "My-Blog"', 'site = "myblog"'), "the nearest is My-Blog"),
        (MINIMAL.replace("https://", ""), "sites.My-Blog.url: must be an address that starts"),
        (MINIMAL.replace("example.", "example.."), "url: is not a valid address"),
        (MINIMAL.replace("/блог/", "/?p=1"), "must be a plain address"),
        (MINIMAL.replace('"@Lake"', '"Lake notes"'), "mirror[0].chat: must be a chat id"),
        (MINIMAL.encode("utf-16"), "save it as UTF-8"),
        (MINIMAL.encode("cp1251"), "save it as UTF-8"),
        (None, "there is no settings file pressrelay.toml"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 80 else "",
)  # fmt: skip
def test_a_mistake_is_named(load, text, words):
    assert words in complaint(load, text)


@pytest.mark.parametrize(
    "text",
    [
        MINIMAL.replace("123456:the-token", "bot s3cr3t"),
        MINIMAL.replace("https://", "https://me:s3cr3t@"),
        MINIMAL.replace("https://", "https://me:s3cr3t/x@"),
        MINIMAL.replace('"abcd efgh ijkl"', "s3cr3t"),
        'database_url = "postgresql://me:s3cr3t/x@db/relay"',
        'database_url = "postgresql://me:a@s3cr3t@db/relay"',
        'database_url = "postgresql://db:5432/relay?password=a@s3cr3t"',
        'broker_url = "redis://:a@s3cr3t#b@redis/0"',
        "[telegram]\nproxy_url = 'socks5://me:a@s3cr3t/b@proxy'",
    ],
    ids=range(9),
)
def test_a_complaint_never_quotes_a_secret(load, text):
    assert "s3cr3t" not in complaint(load, text)


def test_an_at_sign_that_misleads_no_library_is_taken(load):
    assert load(
        DATABASE_URL="postgresql://me@server:a%40b@db/relay",
        BROKER_URL="redis://:a@b@redis/0",
        WATCH__HEARTBEAT_URL="https://ping.example/?to=me@example.org",
    ).broker_url


def test_the_environment_overrides_the_file(load):
    settings = load(
        TELEGRAM__TOKEN="1:other-token",
        SITES__MY_BLOG__USERNAME="editor",
        MIRROR__0__CATEGORY_IDS="[3, 4]",
        WORKER__SWEEP_SECONDS="0.5",
        BROKER_URL="",
        PORT="tcp://set-by-kubernetes",
    )

    assert settings.telegram.token.get_secret_value() == "1:other-token"
    assert settings.sites["My-Blog"].username == "editor"
    assert (settings.mirror[0].category_ids, settings.worker.sweep_seconds) == ((3, 4), 0.5)


def test_the_environment_alone_is_enough(load):
    settings = load(
        None,
        TELEGRAM__TOKEN="1:the-token",
        SITES__BLOG__URL="https://example.org",
        SITES__BLOG__USERNAME="relay",
        SITES__BLOG__APPLICATION_PASSWORD="abcd efgh",
        MIRROR__0__CHAT="-100123",
        MIRROR__0__SITE="blog",
    )

    assert [route.key for route in settings.mirror] == ["mirror:blog:-100123"]


@pytest.mark.parametrize(
    ("variable", "words"),
    [
        ("TELEGRAM_TOKEN", "write PRESSRELAY_TELEGRAM__TOKEN"),
        ("TELEGRAM__TOKN", "the nearest valid one is token"),
        ("DATABASE_URI", "the nearest valid one is database_url"),
        ("MIRROR__STATUS", "a route needs its number"),
    ],
)
def test_a_slip_in_a_variables_name_is_not_ignored(load, variable, words):
    assert words in complaint(load, **{variable: "1:value"})


def test_a_secret_comes_from_a_file(load):
    Path("token.txt").write_bytes("9:from-a-file\r\n".encode("utf-8-sig"))

    settings = load(TELEGRAM__TOKEN_FILE="token.txt")

    assert settings.telegram.token.get_secret_value() == "9:from-a-file"
    assert "token_file: cannot read" in complaint(load, TELEGRAM__TOKEN_FILE="absent.txt")


@pytest.mark.parametrize("text", ["", "# token = 1\n", "[telegram]\n[sites]\n"])
def test_a_file_with_no_setting_is_refused_unless_the_environment_has_one(load, text):
    with pytest.raises(UsageError, match=r"pressrelay\.toml holds no settings"):
        load(text)
    assert load(text, LOG_FORMAT="json").log_format == "json"


@pytest.mark.parametrize("name", ["two words", "я" * 65, "line\\n", ""])
@pytest.mark.parametrize("table", ["sites", "users"])
def test_a_wrong_name_is_told_what_a_name_may_be(load, table, name):
    assert "name is up to 64 letters, digits" in complaint(load, f'{MINIMAL}\n[{table}."{name}"]')


@pytest.mark.parametrize("name", ["हिंदी", "ข่าว", "мои\u0306", "я" * 64])
def test_a_name_may_be_in_any_script(load, name):
    text = MINIMAL.replace(".My-Blog", '."My-Blog"').replace("My-Blog", name)
    assert list(load(text).sites) == [name]
