"""An heir that is hidden, or that looks like the lost article, leaves the old message alone."""

import time

import pytest

from tests.helpers.announce import insert_articles, route_to, start_announcing, titles
from tests.helpers.sites import run_for, set_sites

pytestmark = pytest.mark.quick

DAY = 86400
POLLS = {"sweep_seconds": 5, "poll_site_seconds": 5}
MONDAY, TUESDAY = "<p>Rain on the whole coast.</p>", "<p>Snow and frost in the hills.</p>"


def in_seconds(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() + seconds))


@pytest.mark.parametrize("recovers", [False, True])
@pytest.mark.parametrize("has_login", [False, True])
def test_a_hidden_post_is_retracted_only_if_a_login_proves_it_the_same(
    relay, wordpress, channel, has_login, recovers
):
    insert_articles(wordpress, 2)
    site = wordpress.settings() if has_login else wordpress.settings(None)
    set_sites(relay, {"blog": site}, announce=[("blog", channel)])
    start_announcing(relay, route_to(channel, retract=True), worker=POLLS)
    kept = wordpress.create_post("Unpublished")
    dump = wordpress.dump()
    for title in ("Lost", "Lost too"):
        wordpress.create_post(title)
    time.sleep(20)
    relay.stop()
    wordpress.restore(dump)
    wordpress.create_post("Heir")
    wordpress.create_post("Hidden heir", status="draft")
    wordpress.update_post(kept.id, status="draft")

    if recovers:
        relay.command("recover")
    run_for(relay, 30)

    assert titles(channel) == ["Unpublished", "Lost", "Lost too", "Heir"]
    assert [message.deleted for message in channel.received] == [has_login, False, False, False]
    assert len(relay.list("held")) == (0 if recovers else 1 if has_login else 2)


@pytest.mark.parametrize(("resolution", "messages"), [("--resend", 2), ("--sent", 1)])
def test_a_columns_next_issue_is_held(relay, wordpress, channel, resolution, messages):
    start_announcing(relay, route_to(channel, sync_edits=True), worker=POLLS)
    dump = wordpress.dump()
    wordpress.create_post("Weather", MONDAY)
    time.sleep(20)
    relay.stop()
    wordpress.restore(dump)
    time.sleep(DAY)
    wordpress.create_post("Weather", TUESDAY)

    run_for(relay, 30)
    [held], [monday] = relay.list("held"), channel.received
    assert "Rain" in monday.text

    relay.command("resolve", held["id"], resolution)
    run_for(relay, 30)
    assert (len(channel.visible), relay.list("held")) == (messages, [])
    assert "Snow" in channel.received[-1].text


@pytest.mark.parametrize("case", ["plain", "short", "edited earlier", "scheduled"])
def test_a_new_date_alone_holds_nothing(relay, wordpress, channel, case):
    route = route_to(channel, retract=True)
    start_announcing(relay, route, worker=POLLS, sites={"blog": wordpress.settings()})
    post = wordpress.create_post("Weather", "<p>Rain.</p>" if case == "short" else MONDAY)
    time.sleep(20)
    if case == "edited earlier":
        wordpress.update_post(post.id, content=TUESDAY)
    time.sleep(20)

    if case == "scheduled":
        wordpress.update_post(post.id, date_gmt=in_seconds(DAY), status="future")
    else:
        wordpress.update_post(post.id, date_gmt=in_seconds(0))
    time.sleep(30)

    assert [item["state"] for item in relay.list()] == [
        "retracted" if case == "scheduled" else "sent"
    ]
