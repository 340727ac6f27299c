"""Another article under a known id is new, and a changed article is not."""

import time

import pytest
from sqlalchemy import update

from shared.store.outbox.tables import Delivery
from tests.helpers.announce import LONG_AGO, route_to, titles
from tests.stand.waiting import wait_until
from worker.actions.deliveries import Resolution, resolve, retry

pytestmark = pytest.mark.quick

TEXT = "<p>A text that is long enough to know its article by.</p>"


def restore(wordpress, dump):
    time.sleep(2)
    wordpress.restore(dump)


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time()))


def as_released(announcer):
    with announcer.relay.database.transaction() as session:
        session.execute(update(Delivery).values(traits=None))


@pytest.mark.parametrize("was", ["sent", "released", "archive", "skipped", "pending"])
def test_an_heir_is_announced_whatever_became_of_the_lost_article(
    announcer, wordpress, channel, was
):
    route = route_to(channel, sync_edits=True, retract=True, exclude_tags=["ad"])
    tag, dump = wordpress.create_tag("ad"), wordpress.dump()
    if was != "archive":
        announcer.start(route)
    lost = wordpress.create_post("Lost", tags=[tag.id] * (was == "skipped"))
    announcer.start(route)
    if was != "pending":
        announcer.settle()
    if was == "released":
        as_released(announcer)
    before = titles(channel)
    restore(wordpress, dump)

    heir = wordpress.create_post("Heir", tags=[])
    # A send or a sync may come upon the heir before any poll does.
    retry(announcer.relay, announcer.ids())
    announcer.attempt()
    assert titles(channel) == before
    announcer.settle()
    assert (heir.id, titles(channel)) == (lost.id, [*before, "Heir"])
    assert "pressrelay recover" in announcer.status()["problems"][0]

    wordpress.trash_post(heir.id)
    announcer.settle()
    assert [message.deleted for message in channel.received] == [False] * len(before) + [True]


@pytest.mark.parametrize("is_released", [False, True])
def test_an_article_may_change_one_trait_after_another(announcer, wordpress, channel, is_released):
    announcer.start(route_to(channel))
    post = wordpress.create_post("News")
    announcer.settle()
    if is_released:
        as_released(announcer)

    for change in ({"title": "Other"}, {"date_gmt": LONG_AGO}, {"slug": "x"}, {"content": "Y"}):
        time.sleep(2)
        wordpress.update_post(post.id, **change)
        announcer.settle()

    assert (announcer.states(), announcer.status()["problems"]) == (["sent"], [])


def test_an_upgrade_knows_an_article_that_was_changed_before_it(announcer, wordpress, channel):
    announcer.start(route_to(channel))
    post = wordpress.create_post("News")
    announcer.settle()
    for change in ({"title": "Other", "slug": "other"}, {"date_gmt": LONG_AGO, "content": "Y"}):
        time.sleep(5)
        wordpress.update_post(post.id, **change)
        announcer.settle()
    time.sleep(5)
    retry(announcer.relay, announcer.ids())
    announcer.settle()

    as_released(announcer)
    announcer.settle()

    assert announcer.states() == ["sent"]


@pytest.mark.parametrize(
    ("resolution", "expected"),
    [("sent", ["Other"]), ("resend", ["News", "Other"]), ("drop", ["News"])],
)
def test_mixed_evidence_waits_for_a_person(announcer, wordpress, channel, resolution, expected):
    announcer.start(route_to(channel, sync_edits=True))
    post = wordpress.create_post("News", TEXT)
    announcer.settle()
    time.sleep(5)
    wordpress.update_post(post.id, title="Other", slug="other", date_gmt=now())
    announcer.settle()
    assert (titles(channel), announcer.states()) == (["News"], ["sent", "held"])

    resolve(announcer.relay, announcer.ids("held"), Resolution(resolution))
    announcer.settle()

    assert titles(channel) == expected


def test_an_article_that_a_second_restore_brings_back_keeps_its_message(
    announcer, wordpress, channel
):
    announcer.start(route_to(channel, sync_edits=True))
    empty = wordpress.dump()
    post = wordpress.create_post("First")
    announcer.settle()
    later = wordpress.dump()
    restore(wordpress, empty)
    wordpress.create_post("Heir")
    announcer.settle()

    restore(wordpress, later)
    wordpress.update_post(post.id, title="First again")
    announcer.settle()

    assert titles(channel) == ["First again", "Heir"]


def test_a_draft_that_inherits_an_id_retracts_nothing(announcer, wordpress, proxy, channel):
    with_login = {"blog": wordpress.settings(url=proxy.url)}
    announcer.start(route_to(channel, retract=True), sites=with_login)
    dump = wordpress.dump()
    wordpress.create_post("Lost")
    announcer.settle()

    restore(wordpress, dump)
    wordpress.create_post("Heir", status="draft")
    announcer.settle()

    assert (len(channel.visible), announcer.states()) == (1, ["held"])


def test_commands_tell_an_heir_from_the_lost_article(relay, wordpress, channel):
    relay.configure(mirror=None, announce=[route_to(channel)])
    dump = wordpress.dump()
    announced, _ = (wordpress.create_post(title) for title in ("Announced", "Archived"))
    relay.command("announce", announced.id)
    restore(wordpress, dump)
    heir, _ = (wordpress.create_post(title) for title in ("Heir", "Second heir"))

    assert "would send" in relay.command("announce", heir.id, "--dry-run").stdout
    relay.command("announce", heir.id)
    relay.command("archive")

    assert titles(channel) == ["Announced", "Heir"]
    assert [item["title"] for item in relay.list("pending")] == ["Second heir"]


def test_an_editors_article_is_not_the_mirrored_post_whose_id_it_has(relay, wordpress, channel):
    relay.configure(announce=[route_to(channel)])
    relay.command("archive")
    dump = wordpress.dump()
    relay.submit([channel.post(text, queue=False) for text in ("Lost", "Lost too")])
    restore(wordpress, dump)
    wordpress.create_post("An editor's")
    relay.submit(channel.post("Mirrored again under a lost id", queue=False))

    relay.start()
    channel.wait_for_messages()

    assert relay.settle()["announcements"] == {"sent": 1, "skipped": 1}
    assert titles(channel) == ["An editor's"]


def test_a_mirrored_draft_is_ours_under_another_slug_and_date(relay, wordpress, channel):
    relay.configure(announce=[route_to(channel)])
    relay.configure_mirror(status="draft")
    relay.command("archive")
    relay.submit(channel.post("From the channel", queue=False))
    [draft] = wordpress.posts()
    time.sleep(5)
    wordpress.update_post(draft.id, slug="better", date_gmt=now(), status="publish")

    relay.start()

    assert wait_until(lambda: relay.status()["announcements"]) == {"skipped": 1}
