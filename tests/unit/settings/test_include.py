"""A file for each client."""

from pathlib import Path

import pytest

from shared.core.passwords import NOBODYS_HASH as HASH
from shared.core.redaction import redact
from tests.unit.settings.test_load import MINIMAL, complaint

MAIN = f'include = ["clients/*"]\n{MINIMAL}'


def client(name, bot=7, more=""):
    return f"""\
[telegram.accounts.{name}]
token = "{bot}:token-of-{name}"
[sites.{name}]
url = "https://{name}.example"
username = "relay"
application_password = "password of {name}"
[users.{name}]
password_hash = "{HASH}"
[[mirror]]
chat = "@{name}_news"
site = "{name}"
account = "{name}"
{more}"""


def write(name, text):
    path = Path("clients", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def test_each_file_is_a_client(load):
    assert load(MAIN).clients == {}
    shared_bot = '[[announce]]\nsite = "acme"\nmessenger = "telegram"\nchat = -5'
    write("acme.toml", "\ufeff" + client("acme", more=shared_bot))
    write("bolt.toml", client("bolt", 8))
    write("soon.toml", "")

    settings = load(f'{MAIN}[users.boss]\npassword_hash = "{HASH}"\nrole = "viewer"')

    assert list(settings.clients) == ["acme", "bolt", "soon"]
    acme = settings.clients["acme"]
    assert (acme.name, list(acme.sites), acme.announce) == ("acme", ["acme"], settings.announce)
    assert [settings.client_of_route(r.key) for r in settings.mirror] == [None, "acme", "bolt"]
    assert settings.client_of_route("mirror:acme:@gone") == "acme"
    assert [settings.client_of_site(s) for s in ("My-Blog", "bolt", "x")] == [None, "bolt", None]
    users = {name: (user.client, user.role) for name, user in settings.users.items()}
    assert users["boss"] == (None, "viewer")
    assert users["acme"] == ("acme", "operator")
    assert settings.accounts("telegram")["bolt"].table == "telegram.accounts.bolt"
    assert redact("8:token-of-bolt") == "[hidden]"


def test_what_else_lies_in_the_folder_does_no_harm(load):
    write("acme.toml", client("acme"))
    for name in ("acme.toml~", "acme.toml.bak", ".acme.toml", "#acme.toml", "old.toml/x", "key"):
        write(name, "[half")
    Path("clients/.#acme.toml").symlink_to("nowhere")

    twice = f'include = ["*.toml", "clients/*", "clients/acme.toml", "none/*"]\n{MINIMAL}'
    assert list(load(twice).clients) == ["acme"]


def test_a_path_starts_at_its_own_file(load):
    write("acme.toml", client("acme").replace('token = "7:token-of-acme"', 'token_file = "key"'))
    write("key", "7:beside-the-client\n")
    Path("key").write_text("8:beside-the-main-file")

    assert load(MAIN).telegram.accounts["acme"].bot_id == 7
    assert (
        load(TELEGRAM__ACCOUNTS__ACME__TOKEN_FILE="key", text=MAIN).telegram.accounts["acme"].bot_id
        == 8
    )


def test_the_environment_reaches_a_clients_table_and_counts_the_main_routes(load):
    write("acme.toml", client("acme"))

    settings = load(
        INCLUDE="clients/*.toml",
        SITES__ACME__MAX_REQUESTS="1",
        MIRROR__1__CHAT="-5",
        MIRROR__1__SITE="My-Blog",
        USER="of another program",
    )

    assert settings.clients["acme"].sites["acme"].max_requests == 1
    assert [route.chat for route in settings.mirror] == ["@lake", -5, "@acme_news"]


ROUTE = '[[mirror]]\nchat = -5\nsite = "{}"\naccount = "{}"\n'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[worker]\nconcurrency = 1", ": worker: is for the whole relay"),
        ('include = ["*"]', ": include: is for the whole relay"),
        ('[telegram]\ntoken = "1:a"', ": telegram.token: [telegram] is the main file's account"),
        (
            "[sites.bolt]\nurll = 1",
            ": sites.bolt.urll: unknown setting; the nearest valid one is url",
        ),
        ("[[mirror]]\nchat = -5", ": mirror[0].site: is required"),
        ("[sites", " is not valid TOML"),
        ('[users.x]\npassword_hash = "hunter2"', ": users.x.password_hash: must be a hash"),
        (f'[users.admin]\npassword_hash = "{HASH}"', ": users.admin: that name is kept"),
        (client("acme"), ": sites.acme: clients/acme.toml has that name too"),
        (client("acme"), ": users.acme: clients/acme.toml has that name too"),
        (client("acme"), ": telegram.accounts.acme: clients/acme.toml has that name too"),
        (client("My-Blog").replace("-Blog_", ""), ": sites.My-Blog: pressrelay.toml has that"),
        (
            client("bolt", 7),
            ": telegram.accounts.bolt.token: is the bot of [telegram.accounts.acme] in clients/",
        ),
        (
            client("bolt", 8, ROUTE.format("acme", "bolt")),
            ": mirror[1].site: [sites.acme] is in clients/acme.toml",
        ),
        (
            client("bolt", 8, ROUTE.format("My-Blog", "bolt")),
            ": mirror[1].site: [sites.My-Blog] is in the main file",
        ),
        (
            client("bolt", 8, ROUTE.format("bolt", "acme")),
            ": mirror[1].account: [telegram.accounts.acme] is in clients/acme.toml",
        ),
    ],
)
def test_a_mistake_is_named_with_its_file(load, text, expected):
    write("acme.toml", client("acme"))
    write("bolt.toml", text)

    assert f"clients/bolt.toml{expected}" in complaint(load, MAIN)


def test_mistakes_about_the_files_themselves(load):
    write("acme.toml", client("acme"))
    write("more/acme.toml", "")
    write("odd/my client.toml", "")

    def about(pattern):
        return complaint(load, f"include = {pattern}\n{MINIMAL}")

    assert "more/acme.toml: the client acme is clients/acme.toml already" in about('["**/a*"]')
    assert "my client.toml: a client is named by its file" in about('["clients/odd/*"]')
    assert "there is no settings file typo.toml" in about('["typo.toml"]')
    assert "include: cannot read clients/acme.toml" in about('["clients/acme.toml/*"]')
    assert "include[0]: must be text" in about("[1]")
    assert "mirror[1].site: [sites.acme] is in" in complaint(
        load, MAIN + ROUTE.format("acme", "acme")
    )
