"""The console and the stored texts in Russian, on the console's app in this process."""

import asyncio
import re
import time
from contextlib import closing

import httpx
import pytest
from selectolax.lexbor import LexborHTMLParser

from shared.core.errors import UsageError
from shared.core.language import translate
from shared.settings.changes import reread
from shared.settings.load import load_settings
from shared.store.health.snapshot import take_snapshot
from shared.store.mirror.ledger_tables import Upload
from shared.store.mirror.tables import PublicationState
from shared.store.outbox.tables import DeliveryState
from shared.store.reloads import ProcessReport, save_report
from shared.store.schema import migrate
from shared.store.tables import AttemptRecord
from tests.helpers import clients
from tests.helpers.health import LOGIN, store, store_announcements, store_publications, token_in
from worker.engine.relay import Relay
from worker.health.client_alerts import clients_copies
from worker.health.diagnosis import diagnose
from worker.health.problem import Level
from worker.web.console.actions import ACTIONS_BY_KIND
from worker.web.server import web_app

NAMES = r"`.*?`|https?://\S+|(mirror|announce):\S+|\b[pa]\d+|acme|zebra(-site)?|shop|admin|"
NAMES += "pressrelay|Telegram|UTC|ID|worker|beat|announce|cookie|--[a-z-]+"
RUSSIAN = {"Accept": "text/html", "Accept-Language": "ru-RU,ru;q=0.9,en;q=0.8"}


@pytest.fixture
def files(make_relay, telegram):
    files = make_relay({}, telegram=telegram)
    clients.configure_clients(files, telegram)
    return files


@pytest.fixture
def relay(files):
    relay = Relay(load_settings(files.config_path))
    with closing(relay.database):
        migrate(relay.database)
        yield relay


@pytest.fixture
def ask(relay):
    """A POST if there is a form."""
    transport = httpx.ASGITransport(web_app(relay))

    async def request(path, form=None, **options):
        usual = {"base_url": "http://relay.test", "headers": RUSSIAN, "auth": LOGIN}
        async with httpx.AsyncClient(transport=transport, **usual | options) as browser:
            method = "GET" if form is None else "POST"
            return await browser.request(method, path, data=form, follow_redirects=True)

    return lambda *args, **options: asyncio.run(request(*args, **options))


def english_in(text):
    return re.findall("[A-Za-z]{2,}", re.sub(NAMES, "", text))


def words_of(reply):
    """All that a reader sees or hears, but for commands."""
    page = LexborHTMLParser(reply.text)
    page.strip_tags(["code"])
    spoken = ("aria-label", "placeholder", "title")
    labels = [node.attributes[name] for name in spoken for node in page.css(f"[{name}]")]
    return " ".join([page.root.text(separator=" "), *labels])


def store_every_state(files):
    now = time.time()
    common = {"title": "Новость", "reason": "an operator dropped it", "updated_at": now - 7200}
    posts = [common | {"state": state} for state in PublicationState]
    known = {"post_id": 7, "known_at": now, "warnings": "an operator retired it"}
    store_publications(files, clients.ACME_MIRROR, [known | {"title": ""}])
    more = [row | {"key": f"more:{n}"} for n, row in enumerate(posts * 6)]
    store_publications(files, clients.ACME_MIRROR, more)
    sends = [common | {"state": state, "due_at": now + 4000} for state in DeliveryState]
    store_announcements(files, clients.ACME_ANNOUNCE, sends)
    attempt = {"kind": "publication", "item_id": 1, "route": clients.ACME_MIRROR, "seconds": 1.5}
    ended = {"outcome": "error", "ended_at": now, "reply": "its import was undone"}
    store(files, AttemptRecord, [attempt | ended])
    spare = {"slug": "снимок", "publication_id": 1, "created_at": now}
    store(files, Upload, [clients.UPLOAD | spare])
    return {"p": len(posts) + 1, "a": len(sends)}


def test_russian_pages_hold_no_english(files, ask):
    empty = ["/", "/publications", "/clients?q=нет", "/login", "/nowhere", "/act", "/item?id=p0"]
    pages = [ask(path) for path in empty]
    counts = store_every_state(files)
    token = {"token": token_in(ask("/"))}
    pages += [ask("/route", token | {"action": "pause", "route": clients.ZEBRA_MIRROR})]
    lists = ["/clients", "/clients/acme/", "/announcements", "/publications?before=60"]
    pages += map(ask, [*lists, "/publications?before=да", "/publications?q=" + "я+" * 11])
    pages += [ask(f"/item?id={k}{n + 1}") for k, count in counts.items() for n in range(count)]
    for kind, actions in ACTIONS_BY_KIND.items():
        for action in actions:
            pages += [ask("/act", token | {"kind": kind, "action": action, "all": 1})]
            pages += [ask(f"/announcements?done={action}&changed=2&passed=1")]
    pages += [ask("/act", {}), ask("/act", token), ask("/login", {})]
    pages += [ask("/act", token | {"q": "я" * 50_000})]
    pages += [ask("/route", token | {"all": 1}, auth=("vera", clients.USER_PASSWORD))]
    assert {page.status_code for page in pages} == {200, 400, 403, 404, 405, 413}
    for page in pages:
        assert '<html lang="ru"' in page.text, page.url
        assert page.headers["vary"] == "Accept-Language", page.url
        assert english_in(words_of(page)) == [], page.url
    item = words_of(ask("/item?id=p1"))
    assert re.search(r"\d\d\.\d\d\.\d{4} \d\d:\d\d:\d\d UTC · 1,50 с", item)
    assert "2 часа назад" in ask("/announcements").text
    english = ask("/", headers={"Accept-Language": "de"})
    assert '<html lang="en"' in english.text
    assert not re.search("[а-я]", english.text)


def test_users_text_is_neither_translated_nor_markup(files, ask):
    titles = ["All is well", "its import was undone", "<i>{count}</i> %s"]
    store_publications(files, clients.ACME_MIRROR, [{"title": title} for title in titles])
    spare = {"slug": "<i>{link}", "publication_id": 3, "created_at": 1}
    store(files, Upload, [clients.UPLOAD | spare])
    listed = LexborHTMLParser(ask("/publications").text)
    assert [link.text() for link in listed.css(".item .name")] == titles[::-1]
    for path, shown in ("/item?id=p3", "<i>{link}"), ("/publications?before=<i>{x}", "«<i>{x}»"):
        page = LexborHTMLParser(ask(path).text)
        assert shown in page.text()
        assert page.css("i") == []


@pytest.mark.parametrize(
    "wrong",
    [
        "[half",
        "[telegram]\nalert_chatt = 1\n[users.olga]\nrole = 'viewer'",
        "[[mirror]]\nchat = -1009\nsite = 'nowhere'",
        "[sites.shop]\nurl = 'http://127.0.0.1/'\nusername = 'a'\napplication_password = 'b'",
    ],
)
def test_a_stored_refusal_of_the_settings_is_as_russian_as_a_fresh_one(files, relay, ask, wrong):
    (files.folder / "clients/new.toml").write_text(wrong)
    with pytest.raises(UsageError) as refusal:
        reread(relay.settings)
    save_report(relay.database, ProcessReport("run", refusal=str(refusal.value)))
    [shown] = LexborHTMLParser(ask("/").text).css(".problem .reply")
    assert shown.text() == translate(refusal.value, "ru") != str(refusal.value)


def test_what_doctor_and_a_clients_alerts_say_is_russian(files, relay, ask):
    with (files.folder / "clients/acme.toml").open("a") as file:
        file.write("\n[telegram]\nalert_chat = 123456789\n")
    relay.settings = load_settings(files.config_path)
    store_every_state(files)
    ask("/route", {"token": token_in(ask("/")), "action": "pause", "route": clients.ZEBRA_MIRROR})
    problems = diagnose(relay.settings, take_snapshot(relay.database), least=Level.INFO)
    copies = list(clients_copies(relay, problems))
    assert copies
    for problem in problems + copies:
        for text in (problem, problem.all_clear):
            assert english_in(translate(text, "ru")) == []
