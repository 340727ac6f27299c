"""One client's trouble delays no other, and many clients cost no more each than a few."""

import time
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.helpers.announce import insert_articles, route_to, start_announcing, titles
from tests.helpers.mirror import items, wait_for_problem
from tests.memory.wordpress import MemoryWordPress
from tests.stand.exports import text_history
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until
from worker.engine.rounds import share_of, slowing

pytestmark = pytest.mark.quick


@pytest.fixture
def acme_proxy(kinds, acme):
    with kinds.proxy(acme.url) as proxy:
        yield proxy


@pytest.fixture
def two_clients(relay, telegram, acme, acme_proxy, second_wordpress, second_proxy):
    """Each mirrors a channel, and announces in another. Acme's come first wherever order counts."""
    ours = telegram.add_chat()
    theirs = acme.add_chat("acme", id=-1001000000009), acme.add_chat(id=-1008)
    start_announcing(
        relay,
        route_to(theirs[1], site="acme", account="acme"),
        route_to(ours),
        mirror=[{"chat": "@acme", "site": "acme", "account": "acme"}, *relay.settings["mirror"]],
        sites={"acme": second_wordpress.settings(url=second_proxy.url)},
        telegram={"accounts": {"acme": acme.settings(url=acme_proxy.url)}},
        worker={"request_timeout_seconds": 600, "concurrency": 2},
    )
    return ours, *theirs


def delays(channel, wordpress, announced):
    """On the moved clock: until a post is on the site, and until it is announced."""
    began, count = time.monotonic(), len(announced.received) + 1
    channel.post(f"Post {count}")
    wait_until(lambda: len(wordpress.posts("publish")) == count, pause=0.01, longest_pause=0.01)
    posted = time.monotonic() - began
    wait_until(lambda: len(announced.received) == count, pause=0.01, longest_pause=0.01)
    return posted, time.monotonic() - began


def assert_undelayed(channel, wordpress, announced, usual):
    for _ in range(3):
        posted, sent = delays(channel, wordpress, announced)
        # An announcement waits for a poll, which waits for a sweep.
        assert posted <= 1.5 * usual[0] and sent <= 3
        time.sleep(2.3)


@pytest.mark.parametrize("trouble", ["its site hangs", "its proxy hangs", "its token is revoked"])
def test_a_clients_trouble_delays_no_other(
    trouble,
    two_clients,
    relay,
    channel,
    wordpress,
    acme,
    acme_proxy,
    second_proxy,
    second_wordpress,
):
    announced, acme_channel, _ = two_clients
    usual = delays(channel, wordpress, announced)
    for number in range(30):
        acme_channel.photo(f"Theirs {number}")
    if trouble == "its site hangs":
        second_proxy.on(times=ALWAYS).hold().wait_held(2)
    elif trouble == "its proxy hangs":
        second_wordpress.create_post("To be announced")
        acme_proxy.on(route="/(getFile|send.*)", times=ALWAYS).hold().wait_held(2)
    else:
        acme.token = "777:another"
        wait_for_problem(relay, "check telegram.accounts.acme.token")

    assert_undelayed(channel, wordpress, announced, usual)


@pytest.mark.parametrize("posts", [300, pytest.param(50_000, marks=pytest.mark.long)])
@pytest.mark.slow
def test_a_clients_import_delays_no_other(
    posts, two_clients, relay, channel, wordpress, second_proxy, second_wordpress, tmp_path
):
    announced, acme_channel, _ = two_clients
    usual = delays(channel, wordpress, announced)
    second_proxy.on("POST", times=ALWAYS).delay(5)
    export = text_history(posts, acme_channel.id).write(tmp_path)
    importing = relay.start("import", export)
    importing.wait_for(second_wordpress.posts, "the import to begin")

    assert_undelayed(channel, wordpress, announced, usual)
    assert importing.alive and len(second_wordpress.posts("publish")) < posts


@pytest.mark.slow
def test_a_client_that_hangs_holds_up_no_check_of_another(
    two_clients, relay, channel, wordpress, acme_proxy, second_proxy, proxy
):
    relay.stop()
    relay.configure(worker={"sweep_seconds": 0.2})
    for hanging in (acme_proxy, second_proxy):
        hanging.on(times=ALWAYS).hold()
    proxy.clear_log()
    relay.start()
    time.sleep(1)
    channel.set_bot("kicked")

    wait_for_problem(relay, "The bot is no longer in")
    assert proxy.requests("GET", "/"), "the site's identity was never checked"


def test_a_bots_proxy_and_pace_are_its_own(relay, telegram, acme, acme_proxy, wordpress):
    ours, limited, hung = telegram.add_chat(), acme.add_chat(id=-1008), acme.add_chat(id=-1007)
    start_announcing(
        relay,
        *(route_to(chat, account="acme") for chat in (hung, limited)),
        route_to(ours),
        telegram={"accounts": {"acme": acme.settings(url=acme_proxy.url)}},
        worker={"request_timeout_seconds": 600, "concurrency": 1},
    )
    limited.limit_rate(1, 3600)
    for title in ("One", "Two"):
        wordpress.create_post(title)
    wait_until(lambda: limited.rate_limited and len(ours.received) == 2)
    held = acme_proxy.on(times=ALWAYS).hold()
    wordpress.create_post("Three")
    held.wait_held()
    wordpress.create_post("Four")

    ours.wait_for_messages(4)
    assert titles(limited) == ["One"]


@pytest.mark.parametrize(
    ("hosts", "times", "share"), [(200, 1, 25), (600, 3, 25), (1000, 5, 25), (10_000, 5, 100)]
)
def test_checks_for_rare_trouble_thin_out_among_many_hosts_but_only_so_far(hosts, times, share):
    assert (slowing(hosts), share_of(hosts, rounds=20)) == (times, share)


@pytest.mark.slow
def test_many_quiet_sites_take_turns_at_whole_polls_and_miss_nothing(
    relay, telegram, clock, monkeypatch
):
    monkeypatch.setattr("worker.announce.polling._MANY_SITES", 5)
    with ExitStack() as stack:
        sites = {f"site{number}": stack.enter_context(MemoryWordPress()) for number in range(10)}
        chats = {name: telegram.add_chat() for name in sites}
        for site in sites.values():
            insert_articles(site, 2)
        start_announcing(
            relay,
            *(route_to(chats[name], site=name, retract=True, sync_edits=True) for name in sites),
            sites={"blog": None} | {name: site.settings() for name, site in sites.items()},
            worker={"poll_site_seconds": 4, "sweep_seconds": 5},
        )
        time.sleep(10)
        trace, site, chat = sites["site7"].network.trace, sites["site7"], chats["site7"]
        trace.clear()
        time.sleep(40)

        def asked(order):
            return Counter(port for _, port, _, target in trace if f"orderby={order}" in target)

        polls, whole = asked("modified"), asked("date")
        assert len(polls) == 10 and min(polls.values()) >= 5
        assert len(whole) >= 5 and whole.total() <= polls.total() / 8
        moments = Counter(at // 4 for at, _, _, target in trace if "orderby=date" in target)
        assert max(moments.values()) <= 3

        def shown():
            time.sleep(12)
            return [message.text.partition("\n")[0] for message in chat.visible]

        post = site.create_post("New")
        assert shown() == ["New"]
        site.update_post(post.id, title="Edited")
        assert shown() == ["Edited"]
        site.update_post(post.id, status="draft")
        assert shown() == []
        assert len(items(relay, "retracted")) == 1
