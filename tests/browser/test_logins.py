"""Signing in behind a reverse proxy, and what one client can reach of another's."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.helpers import clients
from tests.helpers.health import PASSWORD
from tests.stand.proxy import FaultProxy
from tests.stand.waiting import PATIENCE
from worker.web.console.actions import ACTIONS_BY_KIND
from worker.web.console.routes import console_routes

PREFIX = "/tools/relay"


def without_prefix(request):
    request.target = request.target.removeprefix(PREFIX)


def sign_in(page, name, password=clients.USER_PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def addresses(top, method):
    """Of every route that the console has, so that a new one is tried too."""
    paths = [route.path for route in console_routes() if method in route.methods]
    names = {"client": "acme"}, {"client": "zebra"}
    found = {top + path.format(**name) for path in paths for name in names}
    return sorted(found - {f"{top}/login", f"{top}/logout"})


def forms(token, number, route):
    common = {"token": token, "confirmed": 1, "id": number, "route": route}
    for action in ("pause", "resume"):
        yield common | {"action": action}
    for kind, actions in ACTIONS_BY_KIND.items():
        for action in actions:
            yield common | {"kind": kind, "action": action}
        yield common | {"kind": kind, "action": "retry", "all": 1}


@pytest.mark.slow
def test_each_client_has_a_console_of_its_own(make_relay, telegram, redis, page):
    expect.set_options(timeout=PATIENCE * 1000)
    relay = make_relay({"broker_url": redis.url}, telegram=telegram)
    clients.configure_clients(relay, telegram)
    clients.store_acme(relay)
    clients.store_zebra(relay)
    relay.secrets.add(clients.USER_PASSWORD)
    # No worker runs, so only the console can change an item.
    server = relay.start("ingest")
    page.set_viewport_size({"width": 320, "height": 640})
    with FaultProxy(server.url) as proxy:
        proxy.on(times=None).rewrite_request(without_prefix)
        top = proxy.url + PREFIX
        anna_signs_in_and_acts(page, top)
        before = relay.list(), relay.status()["problems"]
        zebra_is_out_of_reach(page, top)
        a_viewer_changes_nothing(page, top)
        assert (relay.list(), relay.status()["problems"]) == before
        the_owner_sees_each_client(page, top)
    assert f"Route {clients.ZEBRA_MIRROR}: it is paused" not in relay.status()["problems"]
    assert re.search(r"console\.retry +user=anna", server.log)
    assert re.search(r"login\.refused +user=\(unknown\)", server.log)


def anna_signs_in_and_acts(page, top):
    page.goto(f"{top}/item?id=p1")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(245, 246, 249)"
    sign_in(page, clients.USER_PASSWORD, "anna")
    expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong.")
    sign_in(page, "anna")
    expect(page.get_by_role("heading", level=1)).to_have_text("Acme news")
    cookies = {cookie["name"]: cookie for cookie in page.context.cookies()}
    assert cookies.pop("pressrelay_zone")["path"].rstrip("/") == PREFIX
    [cookie] = cookies.values()
    assert (cookie["path"], cookie["httpOnly"], cookie["sameSite"]) == (PREFIX, True, "Lax")
    press(page, "Retry")
    expect(page.get_by_role("region", name="Who did what")).to_contain_text("anna")


def zebra_is_out_of_reach(page, top):
    token = page.locator("[name=token]").first.input_value()
    asking = [{}, {"id": "p2"}, {"id": "a2"}, {"q": "news"}, {"q": "p2"}, {"state": "held"}]
    for address in addresses(top, "GET"):
        for query in asking:
            reply = page.request.get(f"{address}?{urlencode(query)}")
            assert reply.status in ((404,) if "zebra" in address else (200, 404)), reply.url
            assert "zebra" not in reply.text().lower(), reply.url
    for theirs, nobodys in ("item?id=p2", "item?id=p9"), ("clients/zebra/", "clients/nobody/"):
        assert page.goto(f"{top}/{theirs}").text() == page.goto(f"{top}/{nobodys}").text()
    page.goto(f"{top}/announcements?{urlencode({'route': clients.ZEBRA_ANNOUNCE})}")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    for address in addresses(top, "POST"):
        for route in (clients.ZEBRA_MIRROR, clients.ZEBRA_ANNOUNCE):
            for form in forms(token, 2, route):
                reply = page.request.post(address, form=form, max_redirects=0)
                told = reply.text() + reply.headers.get("location", "")
                assert reply.status in (303, 400, 404), (address, form)
                assert not re.search("(?i)zebra|changed=|passed=", told), (address, form)


def a_viewer_changes_nothing(page, top):
    page.goto(f"{top}/")
    press(page, "Sign out")
    page.goto(f"{top}/")
    sign_in(page, "vera")
    for path in ("", "announcements", "item?id=a1"):
        page.goto(f"{top}/{path}")
        assert page.locator("main [method=post] button").count() == 0, path
    token = page.locator("[name=token]").first.input_value()
    for address in addresses(top, "POST"):
        for form in forms(token, 1, clients.ACME_ANNOUNCE):
            status = page.request.post(address, form=form).status
            assert status == (404 if "zebra" in address else 403), (address, form)


def the_owner_sees_each_client(page, top):
    press(page, "Sign out")
    page.goto(f"{top}/clients/zebra/publications")
    sign_in(page, "admin", PASSWORD)
    expect(page.get_by_role("link", name="Zebra news")).to_be_visible()
    page.get_by_role("link", name="Clients").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.get_by_role("link", name="acme").click()
    press(page, "Pause all")
    expect(page.get_by_role("status")).to_have_text("2 routes paused.")
    expect(page.get_by_text("Paused by admin")).to_have_count(2)
    assert "zebra" not in page.content().lower()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
