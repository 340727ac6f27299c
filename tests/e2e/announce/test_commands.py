"""`announce`, `archive`, `resolve` and `retry`, with no relay running."""

import signal

import pytest

from tests.helpers.announce import insert_articles, insert_news, route_to, start_announcing, titles


@pytest.fixture
def announcing(relay, channel, telegram_proxy, max_api, max_proxy):
    relay.configure(mirror=None, announce=[route_to(channel)])
    return relay


@pytest.mark.quick
def test_announce_sends_one_public_article_once(announcing, wordpress, channel, max_channel):
    announcing.configure(announce=[route_to(channel), route_to(max_channel)])
    post, locked = wordpress.create_post("Chosen"), wordpress.create_post(password="x")

    assert "<b>Chosen</b>" in announcing.command("announce", post.id, "--dry-run").stdout
    assert not (announcing.folder / "pressrelay.db").exists()
    assert "no public post" in announcing.command("announce", locked.id, code=1).stderr
    announcing.command("announce", post.id, "--route", "max")
    assert (titles(channel), titles(max_channel)) == ([], ["Chosen"])
    assert "sent already" in announcing.command("announce", post.id).stdout

    assert titles(channel) == titles(max_channel) == ["Chosen"]


def test_archive_goes_oldest_first_and_can_be_limited_stopped_and_marked(
    announcing, wordpress, channel, telegram_proxy
):
    insert_articles(wordpress, 2, title="Recent", date="2024-01-01")
    insert_articles(wordpress, 4, title="Old")
    ads = wordpress.create_tag("ads")
    wordpress.create_post("An ad", tags=[ads.id], date_gmt="2019-01-01T00:00:00")
    announcing.configure(announce=[route_to(channel, exclude_tags=["ads"])])

    planned = announcing.command("archive", "--dry-run", "--limit", 5).stdout.splitlines()
    assert [line.rpartition(", ")[2] for line in planned[3:5]] == ["Old 4", "Recent 1"]
    assert planned[-1].endswith("would send 5 articles.")
    announcing.command("archive", "--mark-sent", "--since", "2023-12-31", "--limit", 1)

    announcing.configure(announce=[route_to(channel, exclude_tags=["ads"], interval_seconds=1)])
    held = telegram_proxy.on("POST", "/sendMessage").hold_reply()
    process = announcing.start("archive")
    held.wait_held()
    process.send_signal(signal.SIGTERM)
    held.release()
    assert process.wait() == 1
    assert "Run the same command again" in process.log
    assert len(channel.received) < 5

    announcing.configure(announce=[route_to(channel, exclude_tags=["ads"])])
    announcing.command("archive")
    assert titles(channel) == ["Old 1", "Old 2", "Old 3", "Old 4", "Recent 2"]


@pytest.mark.quick
def test_archive_stops_at_an_uncertain_send_unless_max_has_it(
    announcing, wordpress, channel, telegram_proxy, max_channel, max_proxy
):
    announcing.configure(announce=[route_to(channel), route_to(max_channel)])
    insert_articles(wordpress, 3)
    telegram_proxy.on("POST", "/sendMessage", skip=1).drop_request()
    max_proxy.on("POST", "/messages", skip=1).drop_reply()

    for _ in range(2):
        assert "pressrelay resolve a2" in announcing.command("archive", code=1).stderr
        assert (titles(channel), titles(max_channel)) == (["Old 1"], ["Old 1", "Old 2", "Old 3"])
    announcing.command("resolve", "a2", "--resend")
    announcing.command("archive")

    assert titles(channel) == titles(max_channel)


@pytest.mark.quick
def test_one_command_releases_a_flood_and_one_retries_all_that_failed(
    announcing, wordpress, channel
):
    process = start_announcing(announcing, route_to(channel, flood_limit=2))
    insert_news(wordpress, 3)
    process.wait_for_log("announce.held")
    process.terminate()
    assert "3 announcements held" in announcing.command("status").stdout

    channel.bot_rights["can_post_messages"] = False
    assert "rights" in announcing.command("resolve", "--held", "--resend", code=1).stderr
    channel.bot_rights["can_post_messages"] = True
    announcing.command("retry", "a1", "a2", "a3")

    assert titles(channel) == ["New 1", "New 2", "New 3"]


@pytest.mark.quick
def test_old_mirrored_posts_are_archive_and_never_return_to_their_channel(
    relay, wordpress, channel, max_api, max_channel
):
    relay.configure(announce=[route_to(channel, chat="@the_channel"), route_to(max_channel)])
    relay.command("archive")
    relay.submit(channel.post("History", date=1_600_000_000, queue=False))
    relay.start()
    wordpress.create_post("News")
    max_channel.wait_for_messages()
    channel.wait_for_messages()
    assert relay.settle()["announcements"] == {"archive": 1, "skipped": 1, "sent": 2}

    relay.command("archive")

    assert (titles(channel), titles(max_channel)) == (["News"], ["News", "History"])
