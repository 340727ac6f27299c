"""A post follows its message's edits, and respects what people did on the site."""

import random
import re
import time

import pytest

from tests.helpers.mirror import by_title, items, pictures
from tests.stand.telegram_updates import message_of


@pytest.mark.quick
def test_only_a_newer_and_different_version_reaches_the_site(relay, channel, wordpress, proxy):
    original = channel.photo("Title\nFirst words")
    late_original = channel.post("Early edit\nOld words", queue=False)
    channel.edit(late_original, "Early edit\nNew words")
    relay.start()
    relay.settle()
    slug = by_title(wordpress)["Title"].slug
    older = channel.edit(original, "Title\nSecond words", queue=False)
    newest = channel.edit(original, "New title\nThird words")
    relay.settle()
    proxy.clear_log()

    for update in (newest, older, original, late_original):
        channel.repeat(update)
    channel.edit(original)
    # Telegram gives a file a new id from time to time.
    sizes = [size | {"file_id": "renewed"} for size in message_of(original)["photo"]]
    channel.edit(original, photo=sizes)
    relay.settle()

    assert proxy.log == []
    posts = by_title(wordpress, status="publish")
    assert posts.keys() == {"New title", "Early edit"}
    assert "Third words" in posts["New title"].content
    assert "New words" in posts["Early edit"].content
    assert posts["New title"].slug == slug

    # Of two edits within one second, the later update wins.
    second = message_of(newest)["edit_date"] + 10
    channel.edit(original, "Tie\nLoser", edit_date=second)
    channel.edit(original, "Tie\nWinner", edit_date=second)
    relay.settle()
    assert "Winner" in by_title(wordpress)["Tie"].content


@pytest.mark.quick
def test_an_editors_changes_survive_and_a_removed_post_stays_so(relay, channel, wordpress, proxy):
    ours, theirs = wordpress.create_category("Ours"), wordpress.create_category("Theirs")
    relay.configure_mirror(category_ids=[ours.id], sync_tags_from_hashtags=True)
    edited, trashed, deleted = (channel.post(f"{t}\nOld") for t in ("Edited", "Trashed", "Deleted"))
    relay.start()
    relay.settle()
    posts = by_title(wordpress)
    cover, tag = wordpress.upload(), wordpress.create_tag("Picked")
    changes = {"categories": [theirs.id], "tags": [tag.id], "featured_media": cover.id}
    wordpress.update_post(posts["Edited"].id, title="Better", status="private", **changes)
    wordpress.trash_post(posts["Trashed"].id)
    wordpress.delete_post(posts["Deleted"].id)
    proxy.clear_log()

    channel.edit(edited, "Edited\nNew")
    channel.edit(trashed, "Trashed\nNew #unseen", **channel.attachment("photo"))
    channel.edit(deleted, "Deleted\nNew")

    assert relay.settle()["publications"] == {"mapped": 1, "removed": 2}
    [write] = proxy.writes()
    assert write.json.keys() == {"content", "excerpt"}
    after = by_title(wordpress)
    assert {title: post.status for title, post in after.items()} == {
        "Better": "private",
        "Trashed": "trash",
    }
    post = after["Better"]
    assert (post.category_ids, post.tags, post.featured_media) == (
        [theirs.id],
        ["Picked"],
        cover.id,
    )
    assert "New" in post.content


@pytest.mark.quick
def test_an_edit_that_comes_during_publishing_is_not_lost(
    relay, telegram, channel, wordpress, proxy
):
    upload = proxy.on("POST", "/wp/v2/media").hold()
    update = channel.photo("Before")
    relay.start()
    upload.wait_held()

    telegram.wait_confirmed(channel.edit(update, "After"))
    upload.release()
    relay.settle()

    assert by_title(wordpress, status="publish").keys() == {"After"}


@pytest.mark.quick
def test_an_edit_across_the_filter_publishes_or_retracts(relay, channel, wordpress):
    relay.configure_mirror(include_hashtags=["site"], exclude_hashtags=["gone"])
    update = channel.post("News\nWords")
    relay.start()
    assert relay.settle()["publications"] == {"skipped": 1}
    assert wordpress.posts() == []

    for hashtags, state, status in [
        ("#site", "mapped", "publish"),
        ("#site #gone", "retracted", "draft"),
        ("#site", "mapped", "publish"),
        ("", "retracted", "draft"),
    ]:
        channel.edit(update, f"News\nWords {hashtags}".strip())
        assert relay.settle()["publications"] == {state: 1}
        assert [post.status for post in wordpress.posts()] == [status]
    assert len(wordpress.ever_public()) == 1


@pytest.mark.quick
def test_keep_site_edits_holds_back_only_a_body_that_a_person_changed(relay, channel, wordpress):
    relay.configure(sites={"blog": wordpress.settings("author")})
    relay.configure_mirror(keep_site_edits=True)
    # WordPress rewrites some of this for an Author, which is no person's edit.
    tricky = "[gallery] &amp; <tg-spoiler>hidden</tg-spoiler> <code>a\\b</code> 🙂"
    touched, untouched = (channel.post(f"{t}\n{tricky}") for t in ("Touched", "Untouched"))
    relay.start()
    relay.settle()
    wordpress.update_post(by_title(wordpress)["Touched"].id, content="<p>By hand</p>")

    channel.edit(touched, "Touched again\nFrom Telegram")
    channel.edit(untouched, "Untouched\nFrom Telegram")
    relay.settle()

    posts = by_title(wordpress)
    assert posts["Touched again"].content == "<p>By hand</p>"
    assert "From Telegram" in posts["Untouched"].content
    flagged = {item["title"]: item["warnings"] for item in items(relay) if item["warnings"]}
    assert flagged.keys() == {"Touched again"}
    assert "changed on the site" in flagged["Touched again"][0]


@pytest.mark.parametrize("seeds", [6, pytest.param(60, marks=pytest.mark.long)])
@pytest.mark.slow
def test_any_order_and_repetition_gives_the_same_post(relay, telegram, wordpress, seeds):
    """Each seed plays one history in a chat of its own; the first is played in order."""
    chats = [telegram.add_chat(f"seed_{seed}") for seed in range(seeds)]
    rules = {"site": "blog", "sync_tags_from_hashtags": True, "exclude_hashtags": ["gone"]}
    rules["status_by_hashtag"] = {"draft": "draft"}
    relay.configure(
        mirror=[{"chat": chat.id, **rules} for chat in chats],
        worker={"media_group_wait_seconds": 0},
    )
    relay.use_webhook()
    relay.start()
    files = [chats[0].attachment("photo") for _ in range(4)]
    date = int(time.time()) - 600
    plays = []
    for seed, chat in enumerate(chats):
        history, chance = _history(chat, files, date), random.Random(seed)
        if seed:
            history += chance.choices(history, k=5)
            chance.shuffle(history)
        plays.append(history)

    # Between the rounds the relay publishes whatever it has by then.
    for start in range(0, max(map(len, plays)), 4):
        for history in plays:
            for update in history[start : start + 4]:
                assert relay.webhook(update).status_code == 200
        relay.settle()

    covers = {file.id: file.data for file in wordpress.media()} | {0: None}
    shown = [
        (
            *(post.title, post.status, post.date_gmt, post.excerpt, tuple(sorted(post.tags))),
            *(covers[post.featured_media], *pictures(wordpress, post)),
            re.sub(r'(src|href)="[^"]*/uploads/[^"]*"|\d+', "", post.body),
        )
        for post in wordpress.posts()
    ]
    assert sorted(look[:2] for look in set(shown)) == [("Album", "publish"), ("Last", "publish")]
    assert [shown.count(look) for look in set(shown)] == [len(chats)] * 2


def _history(chat, files, date):
    text = chat.post("First\nWords #one #draft", date=date, queue=False)
    album = chat.album("Trip\nSoon #one", files[:3], caption_at=1, date=date, queue=False)
    edits = [
        (text, "Second\nWords #gone", 1, {}),
        (text, "Third\n<b>Words</b> #two", 2, {}),
        (text, "Last\n<i>Other</i> words #three", 2, {}),
        (album[1], "Album\nNow #two", 1, {}),
        (album[0], None, 1, files[3]),
        (album[2], None, 3, {}),
    ]
    return [
        *(text, *album),
        *(
            chat.edit(update, html, edit_date=date + later, queue=False, **fields)
            for update, html, later, fields in edits
        ),
    ]
