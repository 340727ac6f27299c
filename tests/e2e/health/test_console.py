"""The console's guards, its lists, /metrics, and the commands that steer."""

import re
import time

import pytest

from shared.store.tables import AttemptRecord
from tests.helpers.health import (
    LOGIN,
    PASSWORD,
    get,
    read_metrics,
    store,
    store_announcements,
    store_publications,
    token_in,
    wait_for_monitor,
)
from tests.stand.waiting import wait_until

PAGES = ("", "publications", "announcements", "item?id=p1", "metrics", "console.css")


def ids_in(page):
    return re.findall(r'href="item\?id=(\w+)"', page.text)


def test_only_the_consoles_own_forms_act_and_any_ingest_takes_them(relay, channel):
    route = f"mirror:blog:{channel.id}"
    store_announcements(
        relay,
        "announce:blog:telegram:@news",
        [{"title": "Sent again since", "state": "uncertain", "sent_at": time.time() + 3600}],
    )
    closed = relay.start()
    assert {get(relay, path).status_code for path in PAGES} == {404}
    closed.terminate()
    relay.configure(http={"console_password": PASSWORD})
    first, second = relay.start(), relay.start()

    assert get(relay, "", first.url).status_code == 200
    # The login page needs the stylesheet.
    for path in PAGES[:-1]:
        for login in (None, ("admin", "wrong"), ("root", PASSWORD)):
            assert relay.http.get(f"{first.url}/{path}", auth=login).status_code == 401
    assert relay.http.get(first.url, headers={"Authorization": "Basic a"}).status_code == 401
    front = get(relay, "", first.url)
    assert "default-src 'none'" in front.headers["content-security-policy"]
    token = token_in(front)

    def post(path, token, site="same-origin", auth=LOGIN, **form):
        request = {"data": form | {"token": token}, "headers": {"Sec-Fetch-Site": site}}
        return relay.http.post(f"{second.url}/{path}", auth=auth, **request)

    pause = {"route": route, "action": "pause"}
    for wrong in ("", "é", f"9{token}", token[:-1]):
        assert post("route", wrong, **pause).status_code == 403
        assert post("act", wrong, kind="announcement", action="drop", id=1).status_code == 403
    assert post("route", token, "cross-site", **pause).status_code == 403
    assert post("route", token, auth=None, **pause).status_code == 401
    assert get(relay, "route", token=token, **pause).status_code == 405
    assert read_metrics(relay, first.url)["route_paused", route] == 0
    assert post("route", token, **pause).status_code == 303
    assert read_metrics(relay, first.url)["route_paused", route] == 1

    resend = {"kind": "announcement", "action": "resend", "confirmed": 1}
    stale = post("act", token, **resend, id=1, back="//127.0.0.1/elsewhere")
    assert stale.headers["location"] == "./?done=resend&passed=1"
    assert post("act", token, **resend, id="one").status_code == 400
    assert get(relay, "item", first.url, id="p7").status_code == 404


def test_lists_search_and_page_and_counters_outlast_pruning(relay, channel, database_url):
    route = f"mirror:blog:{channel.id}"
    titles = ["Ёжик в ТУМАНЕ", "100% [sure]? a*b \\d", *(f"Post {n}" for n in range(3, 121))]
    rows = [{"title": title, "post_id": 1000 + n} for n, title in enumerate(titles, 1)]
    rows[2] |= {"state": "failed", "reason": "the Sky fell"}
    rows[3] |= {"warnings": "a file is too big", "mapped_at": time.time()}
    rows[4] |= {"title": "Post d’Arc — «Ёлка»"}
    rows[7] |= {"chat_username": "The_Channel"}
    rows[9] |= {"chat_id": -1009, "message_id": 9}
    store_publications(relay, route, rows)
    attempt = {"kind": "publication", "item_id": 1, "route": route, "outcome": "mapped"}
    store(
        relay,
        AttemptRecord,
        (
            attempt | {"ended_at": time.time() - days * 86400, "seconds": seconds, "reply": reply}
            for days, seconds, reply in [(40, 0.5, "old"), (31, 7, "old"), (2, 0.4, "recent")]
        ),
    )
    relay.configure(http={"console_password": PASSWORD}, worker={"sweep_seconds": 0.05})
    relay.start()

    for search, found in {
        "ёЖИК тумане": ["p1"],
        "% [sure]? A*B \\d": ["p2"],
        "*": ["p2"],
        "_": [],
        "'--": [],
        "sky\0": ["p3"],
        "P17": ["p17"],
        "1042": ["p42"],
        "https://t.me/the_channel/9": ["p9"],
        "t.me/c/1234567890/4/9?single": ["p9"],
        "https://t.me/another_channel/9": [],
        'd\'arc - "елка"': ["p5"],
        "е\u0308лка": ["p5"],
    }.items():
        assert ids_in(get(relay, "publications", q=search)) == found, search
    assert ids_in(get(relay, "publications", state="failed", route=route)) == ["p3"]
    assert ids_in(get(relay, "publications", state="warned")) == ["p4"]
    assert ids_in(get(relay, "publications", route="announce:no:such:route")) == []

    def follow(page, direction):
        link = re.search(rf'rel="{direction}" href="([^"]+)"', page.text)
        return link and get(relay, link[1].replace("&amp;", "&"))

    pages = [get(relay, "publications", q="post")]
    while older := follow(pages[-1], "next"):
        pages.append(older)
    assert [item for page in pages for item in ids_in(page)] == [f"p{n}" for n in range(120, 2, -1)]
    assert ids_in(follow(pages[2], "prev")) == ids_in(pages[1])

    wait_for_monitor(relay, 2)
    assert re.findall(r'class="reply">(\w+)', get(relay, "item", id="p1").text) == ["recent"]
    assert "mirrored <b>1</b>" in get(relay, "").text
    figures = read_metrics(relay)
    assert figures["attempts_total", "publication", "mapped"] == 3
    assert figures["attempt_duration_seconds_bucket", "publication", "0.5"] == 2
    assert figures["attempt_duration_seconds_count", "publication"] == 3
    assert figures["attempt_duration_seconds_sum", "publication"] == 7.9
    assert figures["items", "publication", "mapped"] == 119
    assert figures["oldest_due_age_seconds", "publication"] == 0


def test_an_outage_shows_in_metrics_and_a_lost_database_in_healthz(
    relay, channel, proxy, postgres_url, postgres
):
    relay.configure(http={"console_password": PASSWORD})
    relay.command("migrate")
    proxy.down()
    channel.post("Waiting")
    relay.start()
    wait_until(lambda: read_metrics(relay)["oldest_due_age_seconds", "publication"] > 1)
    wait_until(lambda: read_metrics(relay)["attempts_total", "publication", "error"] > 0)

    postgres.stop()

    assert [get(relay, path).status_code for path in ("healthz", "", "metrics")] == [503] * 3


@pytest.mark.quick
def test_commands_pause_resume_and_retire(relay, channel, wordpress):
    route = f"mirror:blog:{channel.id}"
    assert route in relay.command("pause", "blgo", code=2).stderr
    assert relay.command("pause", str(channel.id)).stdout == f"{route} is paused\n"
    update = channel.post("Soon deleted", queue=False)
    relay.submit(update)
    assert wordpress.posts() == []
    assert relay.status()["problems"] == [f"Route {route}: it is paused"]

    relay.command("resume", "--all")
    relay.start()
    wordpress.wait_for_posts()
    assert "no mirrored post a1" in relay.command("retire", "p1", "a1", code=2).stderr
    relay.command("retire", "p1")
    channel.edit(update, "Back again")
    assert relay.settle()["publications"] == {"retired": 1}
    assert [(post.status, post.title) for post in wordpress.posts()] == [("trash", "Soon deleted")]
