"""Crossposts in the console, for the owner and for clients, beside a mirror."""

import re

import pytest
import tomli_w

from tests.helpers.clients import USER_PASSWORD, user_hash
from tests.helpers.crosspost import crosspost, essay, quiet_for, texts
from tests.helpers.health import LOGIN, PASSWORD, get, read_metrics, token_in
from tests.stand.waiting import wait_until


def ids_in(page):
    return re.findall(r'href="item\?id=(\w+)"', page.text)


def write_client(relay, name, route, **tables):
    users = {name: {"password_hash": user_hash(), "role": "operator"}}
    (relay.folder / "clients").mkdir(exist_ok=True)
    text = tomli_w.dumps({"crosspost": [route], "users": users, **tables})
    (relay.folder / "clients" / f"{name}.toml").write_text(text, "utf-8")


@pytest.fixture
def agency(make_relay, telegram, max_api):
    tables = {"telegram": telegram.settings(), "max": max_api.settings()}
    own = {"include": ["clients/*.toml"], "http": {"console_password": PASSWORD}}
    return make_relay(tables | own, telegram=telegram)


@pytest.mark.slow
def test_a_client_sees_and_acts_on_its_own_crossposts_alone(agency, telegram, channel, max_channel):
    relay, zebra = agency, telegram.add_chat("zebra", title="Zebra")
    write_client(relay, "acme", crosspost(channel, max_channel))
    relay.start()
    channel.post(essay(5, 800))
    channel.album("Two", 2)
    relay.settle()
    write_client(relay, "zebra", crosspost(zebra, max_channel, **quiet_for(30)[0]))
    relay.command("reload")
    zebra.post("Zebra news")
    wait_until(lambda: relay.list("pending"))

    def see(path, user="acme", **params):
        return relay.http.get(f"{relay.url}/{path}", params=params, auth=(user, USER_PASSWORD))

    assert ids_in(see("announcements")) == ["a2", "a1"]
    assert ids_in(see("announcements", "zebra")) == ["a3"]
    assert ids_in(get(relay, "clients/zebra/announcements")) == ["a3"]
    assert see("item", id="a3").status_code == 404
    for path in ("", "announcements", "publications", "metrics"):
        page = see(path)
        assert page.status_code == 200
        assert "zebra" not in page.text.lower()
        assert str(zebra.id) not in page.text
        assert "Announcement" not in page.text
    assert "Crosspost ·" in see("").text
    assert "<h1>Crossposts</h1>" in see("announcements").text
    for link in ("https://t.me/the_channel/3", f"https://t.me/c/{str(channel.id)[4:]}/3"):
        assert ids_in(see("announcements", q=link)) == ["a2"]
    page = see("item", id="a1").text
    assert 'href="https://t.me/the_channel/1"' in page
    assert "On the site" not in page

    assert "quiet hours" in see("item", "zebra", id="a3").text
    assert "All is well" in get(relay, "").text
    assert read_metrics(relay)["oldest_due_age_seconds", "announcement"] == 0
    assert relay.http.get(f"{relay.url}/healthz").status_code == 200
    form = {"kind": "announcement", "action": "drop", "id": 3, "confirmed": 1}
    for user, state in (("acme", "pending"), ("zebra", "dropped")):
        data = form | {"token": token_in(see("", user))}
        relay.http.post(f"{relay.url}/act", data=data, auth=(user, USER_PASSWORD))
        assert relay.list()[2]["state"] == state


@pytest.mark.quick
def test_a_clients_chat_hears_of_its_crossposts(agency, telegram, channel, max_api, max_channel):
    ours, theirs = (telegram.add_chat(type="private") for _ in range(2))
    write_client(agency, "acme", crosspost(channel, max_channel), telegram={"alert_chat": ours.id})
    other = crosspost(telegram.add_chat("zebra"), max_api.add_chat())
    write_client(agency, "zebra", other, telegram={"alert_chat": theirs.id})
    max_channel.is_member = False
    channel.post("One")
    agency.start()
    ours.wait_for_messages(1)
    assert "refuses pressrelay" in texts(ours)[0]
    assert theirs.received == []


@pytest.mark.slow
def test_retiring_says_that_the_crosspost_stays(relay, channel, max_api, max_channel):
    route = crosspost(channel, max_channel, footer_template="The end " * 20)
    relay.configure(crosspost=[route], http={"console_password": PASSWORD})
    relay.submit(channel.post(essay(5, 800), queue=False))
    relay.start()
    page = get(relay, "item", id="a1")
    shown = page.text.partition("In the channel")[2].partition("</dd>")[0]
    assert (len(max_channel.visible), shown.count("<br>")) == (2, 1)

    form = {"kind": "publication", "action": "retire", "id": 1, "token": token_in(page)}
    asked = relay.http.post(f"{relay.url}/act", data=form, auth=LOGIN)
    assert "1 crosspost will stay" in asked.text
    assert "resolve a1 --delete" in relay.command("retire", "p1").output
    assert len(max_channel.visible) == 2


@pytest.mark.slow
def test_a_moved_database_has_its_crossposts(agency, channel, max_channel, postgres_url):
    write_client(agency, "acme", crosspost(channel, max_channel))
    agency.submit(post := channel.post("One", queue=False))
    agency.command("move-database", postgres_url)
    agency.configure(database_url=postgres_url)
    agency.submit([post, channel.edit(post, "One!", queue=False)])
    assert texts(max_channel) == ["One!"]
