"""Sessions, the throttle and the scope, on the console's app in this process."""

import asyncio
import re
import time
from contextlib import closing

import httpx
import pytest
from sqlalchemy import func, select, text, update
from sqlalchemy.orm import aliased

from shared.core.passwords import hash_password, matches_hash
from shared.core.reasons import ReasonCode
from shared.settings.load import load_settings
from shared.store.alarms import Alarm
from shared.store.health.attempts import items_by_period
from shared.store.health.lists import Filter, count_states
from shared.store.health.tables import ChatTitle
from shared.store.health.titles import channel_url, read_titles
from shared.store.logins import SESSION_SECONDS, Login
from shared.store.mirror.tables import Publication
from shared.store.outbox.pieces import Piece, StoredReceipt
from shared.store.outbox.tables import Delivery
from shared.store.schema import migrate
from shared.store.tables import AttemptRecord, RouteState, Table
from tests.helpers import clients
from tests.helpers.clients import ACME_MIRROR, USER_PASSWORD, write_client
from tests.helpers.health import LOGIN, store, store_announcements, store_publications, token_in
from worker.engine.relay import Relay
from worker.engine.views import client_view
from worker.web import throttle
from worker.web.console import passwords
from worker.web.console.routes import console_routes
from worker.web.server import web_app

ANNA = ("anna", USER_PASSWORD)
OPEN = ("/login", "/console.css", "/console.js")
HTML = {"Accept": "text/html"}


@pytest.fixture
def files(make_relay, telegram, request):
    files = make_relay({}, telegram=telegram)
    clients.configure_clients(files, telegram)
    if "database_url" in request.fixturenames:
        files.configure(database_url=request.getfixturevalue("database_url"))
    return files


@pytest.fixture
def relay(files):
    relay = Relay(load_settings(files.config_path))
    with closing(relay.database):
        migrate(relay.database)
        yield relay


def visitor(app, address="192.0.2.1", **options):
    """No socket is opened: the address is only what the app is told."""
    transport = httpx.ASGITransport(app, client=(address, 1))
    return httpx.AsyncClient(transport=transport, **{"base_url": "http://relay.test"} | options)


async def sign_in(browser, name, password, **more):
    form = {"token": token_in(await browser.get("/login")), "name": name, "password": password}
    return await browser.post("/login", data=form | more)


def test_a_session_works_on_any_ingest_until_it_or_its_user_ends(files, relay, database_url):
    def reload(**roles):
        write_client(files, "acme", ACME_MIRROR, **roles)
        relay.settings = load_settings(files.config_path)

    def change_password():
        path = files.folder / "clients/acme.toml"
        path.write_text(path.read_text().replace(clients.user_hash(), hash_password(USER_PASSWORD)))
        relay.settings = load_settings(files.config_path)

    def age():
        with relay.database.transaction() as session:
            session.execute(update(Login).values(began_at=time.time() - SESSION_SECONDS - 60))

    async def story():
        first, second = web_app(relay), web_app(relay)
        for end in (lambda: reload(anna="viewer"), reload, change_password, age, None):
            reload(anna="operator")
            browser = visitor(first)
            await sign_in(browser, *ANNA)
            elsewhere = visitor(second, cookies=dict(browser.cookies))
            reload(anna="operator", newcomer="viewer")
            front = await elsewhere.get("/")
            assert front.status_code == 200
            if end:
                end()
            else:
                assert (await browser.post("/logout")).status_code == 403
                await browser.post("/logout", data={"token": token_in(front)})
            assert (await elsewhere.get("/")).status_code == 401

    asyncio.run(story())


def test_the_login_takes_only_its_own_form_and_leads_only_to_the_console(files, relay):
    async def story():
        app = web_app(relay)
        for route in console_routes():
            for method in route.methods if route.path not in OPEN else ():
                reply = await visitor(app).request(method, route.path.format(client="acme"))
                assert reply.status_code == 401, route.path
        assert (await visitor(app).get("/metrics", headers=HTML)).status_code == 401

        browser, forger = visitor(app), visitor(app)
        forged = token_in(await forger.get("/login"))
        assert (await sign_in(browser, *ANNA, token=forged)).status_code == 403
        planted = dict(browser.cookies)
        for back in ("//elsewhere.test/", "https://elsewhere.test/", "./\\x", "./item\n"):
            reply = await sign_in(browser, *ANNA, back=back)
            assert reply.headers["location"] == "./"
        assert "secure" not in reply.headers["set-cookie"].lower()
        assert (await visitor(app, cookies=planted).get("/")).status_code == 401
        proxied = visitor(app, headers={"X-Forwarded-Proto": "https"})
        assert "Secure" in (await proxied.get("/login")).headers["set-cookie"]

        # Another user's token is no good.
        theirs = token_in(await visitor(app, auth=("zebra_boss", USER_PASSWORD)).get("/"))
        pause = {"action": "pause", "route": ACME_MIRROR, "token": theirs}
        assert (await browser.post("/route", data=pause)).status_code == 403

        files.configure(http=None)
        relay.settings = load_settings(files.config_path)
        assert (await browser.get("/")).status_code == 200
        assert (await visitor(app, auth=("admin", "")).get("/")).status_code == 401

    asyncio.run(story())


def test_guessing_is_slowed_and_keeps_nobody_else_out(relay, monkeypatch):
    class Clock:
        now = 1000.0

        def monotonic(self):
            return self.now

    hashed = []
    monkeypatch.setattr(throttle, "time", clock := Clock())
    monkeypatch.setattr(
        passwords, "matches_hash", lambda given, _: hashed.append(given) or given == USER_PASSWORD
    )

    async def statuses(app, address, logins):
        asked = (visitor(app, address, auth=login).get("/metrics") for login in logins)
        return [reply.status_code for reply in await asyncio.gather(*asked)]

    async def story():
        app = web_app(relay)
        assert await statuses(app, "192.0.2.1", [ANNA] * 12 + [LOGIN]) == [200] * 13
        assert hashed == [USER_PASSWORD]

        for name, address in ("anna", "192.0.2.2"), ("admin", "192.0.2.3"), ("x", "192.0.2.4"):
            found = await statuses(app, address, [(name, f"guess {n}") for n in range(40)])
            assert (found.count(401), found.count(429)) == (10, 30)
        assert await statuses(app, "192.0.2.2", [ANNA]) == [429]
        refused = await sign_in(visitor(app, "192.0.2.2"), *ANNA)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "6")
        assert await statuses(app, "192.0.2.5", [ANNA]) == [200]

        # Many addresses use up the name's tries, but not where it has signed in before.
        found = [await statuses(app, f"2001:db8:{n}::1", [("anna", "no")]) for n in range(30)]
        assert found.count([401]) == 20
        assert await statuses(app, "192.0.2.1", [ANNA]) == [200]
        clock.now += 6
        assert await statuses(app, "192.0.2.2", [ANNA]) == [200]

        found = [await statuses(app, f"2001:db8::{n}", [(f"y{n}", "no")]) for n in range(1, 13)]
        assert found.count([401]) == 10

    asyncio.run(story())


def test_another_clients_work_changes_nothing_on_a_clients_pages(files, relay, database_url):
    async def pages():
        anna, found = visitor(web_app(relay), auth=ANNA), {}
        for route in console_routes():
            if "GET" in route.methods and route.path != "/login":
                reply = await anna.get(route.path.format(client="acme"), params={"id": "a1"})
                found[route.path] = re.sub(r'value="[\d.]+:\w+"|\d+:\d+', "", reply.text)
        return found

    clients.store_acme(files)
    alone = asyncio.run(pages())
    clients.store_zebra(files)
    assert asyncio.run(pages()) == alone
    assert "Acme story" in alone["/item"]
    assert 'pressrelay_items{kind="publication",state="failed"} 1.0' in alone["/metrics"]


def test_a_clients_database_shows_no_row_of_another_to_any_query(files, relay, database_url):
    clients.store_zebra(files)
    store(files, RouteState, [{"key": "mirror:SHOP:-1"}, {"key": "mirror:shop2:-1"}])
    database = client_view(relay, "acme").database
    with database.reading() as session:
        tables = [mapper.class_ for mapper in Table.registry.mappers]
        assert {t.__tablename__ for t in tables if session.scalar(select(t))} == {"marks"}
        assert session.get(Publication, 1) is None
        assert session.scalar(select(func.count(aliased(Publication).id))) == 0
        for unscoped in (text("SELECT * FROM publications"), select(Publication.__table__)):
            with pytest.raises(TypeError):
                session.execute(unscoped)
    with pytest.raises(TypeError), database.writing():
        pass

    # What a removed route has left behind is still its client's.
    store_publications(files, "mirror:shop:-1009", [{"title": "Old"}])
    with database.reading() as session:
        assert session.scalars(select(Publication.title)).all() == ["Old"]


def test_the_chart_titles_and_links_keep_to_the_client(files, relay, database_url):
    now, route = time.time(), clients.ZEBRA_ANNOUNCE
    store_publications(files, clients.ZEBRA_MIRROR, [{"mapped_at": now, "chat_username": "zebra"}])
    store_announcements(files, route, [{"title": "News", "sent_at": now}])
    piece = {"delivery_id": 1, "generation": 0, "position": 0, "key": "k", "state": "sent"}
    piece |= {"messenger": "telegram", "chat_id": "-1009", "has_cover": False, "is_last": True}
    store(files, Piece, [piece])
    store(files, StoredReceipt, [{"piece_id": 1, "message_id": "7", "url": "https://t.me/c/1/7"}])
    failure = {"kind": "announcement", "item_id": 1, "route": route, "outcome": "error"}
    store(files, AttemptRecord, [failure | {"ended_at": now, "seconds": 1, "reply": ""}] * 2)
    shared, theirs = f"telegram:{clients.SHARED_CHAT}", "telegram:-1002222222222"
    store(files, ChatTitle, [{"key": shared, "title": "Both"}, {"key": theirs, "title": "Zebra"}])

    for name, count, titles in (("zebra", 1, {"Both", "Zebra"}), ("acme", 0, {"Both"})):
        with client_view(relay, name).database.reading() as session:
            series = items_by_period(session, now - 60, [now - 30])
            assert [days.get(1, 0) for days in series.values()] == [count] * 3
            assert set(read_titles(session).values()) == titles
            for kind, link in (
                ("publication", "t.me/zebra/1"),
                ("announcement", "https://t.me/c/1/7?single"),
            ):
                assert count_states(session, Filter(kind, search=link))[1] == count
            url = channel_url(session, Delivery(route=route, messenger="telegram", chat="-1"))
            assert url == ("https://t.me/c/1/7" if count else None)


def test_many_clients_are_paged_with_the_troubled_first(files, relay):
    for number in range(55):
        write_client(files, f"client-{number}", f"mirror:site{number}:-100{number + 1}")
    relay.settings = load_settings(files.config_path)
    store(files, Alarm, [{"site": "zebra-site", "reason_code": ReasonCode.RIVAL, "raised_at": 1}])

    def page(path):
        return asyncio.run(visitor(web_app(relay), auth=LOGIN).get(path)).text

    def names(query=""):
        return re.findall(r'href="clients/([\w-]+)/"', page(f"/clients?{query}"))

    first, second = names(), names("start=50")
    assert (first[:2], len(first)) == (["zebra", "acme"], 50)
    assert sorted(first + second) == sorted(relay.settings.clients)
    assert names("q=SHOP") == ["acme"]
    assert 'class="route"' not in page("/")
    assert page("/clients/client-7/").count('class="route"') == 2


def test_commands_take_a_route_or_a_client_and_are_recorded(files, relay):
    clients.store_acme(files)
    clients.store_zebra(files)

    def listed(*names):
        words = [word for name in names for word in ("--route", name)]
        return [item["id"] for item in files.command("list", "--json", *words).json]

    assert listed("acme") == ["p1", "a1"]
    assert listed("Zebra", "mirror") == ["p2", "u1"]
    status = files.command("status", "--json", "--route", ACME_MIRROR).json
    assert (status["publications"], status["announcements"]) == ({"failed": 1}, {})
    assert [problem[:13] for problem in status["problems"]] == ["1 post failed"]
    assert "no route fits nobody" in files.command("list", "--route", "nobody", code=2).stderr

    files.command("resolve", "a1", "--drop")
    files.command("pause", "acme")
    anna = visitor(web_app(relay), auth=ANNA)
    assert "The command line" in asyncio.run(anna.get("/item?id=a1")).text
    assert asyncio.run(anna.get("/")).text.count("Paused from the command line") == 2


def test_hash_password_reads_a_line_as_people_save_it(files):
    printed = files.command("hash-password", input=f"\ufeff{USER_PASSWORD}\r\n").stdout.strip()
    assert matches_hash(USER_PASSWORD.replace("й", "и\u0306"), printed)
    assert not matches_hash(f"{USER_PASSWORD} ", printed)
    assert printed != clients.user_hash()
    for given, complaint in ("", "at least 8"), ("one line\nand another", "one line"):
        assert complaint in files.command("hash-password", input=given, code=2).stderr
