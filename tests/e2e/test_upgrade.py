"""What the released version stored, running it as it was, opens whole and goes on working."""

from tests.helpers.announce import route_to, titles
from tests.helpers.mirror import EDITORS_NOTE, by_title
from tests.helpers.recovery import PATIENT, UPDATE, recover_with_recheck_after
from tests.helpers.released import before_the_upgrade
from tests.stand.waiting import wait_until


def test_a_released_database_opens_whole(
    relay, released, database_url, telegram, channel, wordpress
):
    news = telegram.add_chat("the_news")
    relay.configure(announce=[route_to(news, retract=True)], worker={"media_group_wait_seconds": 0})
    # The released version hid this word in its files' addresses too.
    relay.configure(http={"console_password": "uploads"})
    relay.configure_mirror(chat="@the_channel", exclude_hashtags=["ad"], cover="body")
    edited = channel.post("Edited\nThey sial daily.", queue=False)
    untouched = channel.post("Untouched\nOld words", queue=False)
    photo = channel.photo("Photo\nAt dawn", queue=False)
    with before_the_upgrade(relay, released):
        relay.submit([edited, untouched, photo, channel.post("An #ad", queue=False)])
        relay.submit(channel.edit(photo, "Photo\nAt dusk", queue=False))
        posts = by_title(wordpress)
        relay.command("announce", posts["Untouched"].id)
        before = [(item["id"], item["state"], item["title"]) for item in relay.list()]
        wordpress.update_post(posts["Edited"].id, content=posts["Edited"].content + EDITORS_NOTE)
        assert "hidden" in posts["Photo"].content

    assert [(item["id"], item["state"], item["title"]) for item in relay.list()] == before
    channel.edit(edited, "Edited again\nThey sail daily.")
    channel.edit(untouched, "Untouched\nNew words")
    relay.start()
    relay.settle()
    wordpress.create_post("An article")
    news.wait_for_messages(2)

    after = by_title(wordpress)
    assert (
        after["Edited again"].body == posts["Edited"].content.replace("sial", "sail") + EDITORS_NOTE
    )
    assert "New words" in after["Untouched"].content
    (file,) = wordpress.media()
    assert f'src="{file.url}"' in after["Photo"].content
    assert len(wordpress.ever_public()) == 4
    assert titles(news) == ["Untouched", "An article"]
    assert [item["warnings"] for item in relay.list() if item["warnings"]] == []

    wordpress.update_post(posts["Untouched"].id, status="draft")
    wait_until(lambda: news.received[0] not in news.visible, "the old message to be retracted")


def test_two_sites_of_a_released_database_both_follow_an_edit(
    relay, released, database_url, channel, wordpress, second_wordpress
):
    routes = [{"chat": channel.id, "site": site} for site in ("blog", "news")]
    relay.configure(sites={"news": second_wordpress.settings()}, mirror=routes)
    photo = channel.photo("Photo\nAt dawn", queue=False)
    with before_the_upgrade(relay, released):
        relay.submit(photo)

    relay.submit(channel.edit(photo, "Photo\nAt dusk", queue=False))

    for site in (wordpress, second_wordpress):
        (post,), (file,) = site.posts("publish"), site.media()
        assert ("At dusk" in post.content, post.featured_media) == (True, file.id)


def test_what_people_did_before_the_upgrade_stays(relay, released, channel, proxy, wordpress):
    relay.configure(worker=PATIENT)
    relay.configure_mirror(status_by_hashtag={"draft": "draft"})
    # Of a draft's first body WordPress keeps no revision, so no base for a merge is known.
    drafted = channel.post("Drafted\nThey sial daily.\n#draft", queue=False)
    with before_the_upgrade(relay, released):
        relay.submit(drafted)
        for title in ("Seen public", "Never seen"):
            proxy.on(*UPDATE).drop_reply()
            relay.submit(channel.post(title, queue=False), code=1)
            if title == "Seen public":
                relay.command("retry", "p2")
            wordpress.update_post(by_title(wordpress)[title].id, status="draft")
        ours = by_title(wordpress)["Drafted"]
        wordpress.update_post(ours.id, content=ours.content + EDITORS_NOTE, status="publish")

    channel.edit(drafted, "Drafted\nThey sail daily.\n#draft")
    recover_with_recheck_after(relay)
    relay.command("resolve", "p1", "--use-telegram")
    relay.settle()

    (public,) = wordpress.posts("publish")
    assert public.body == ours.content.replace("sial", "sail") + EDITORS_NOTE
