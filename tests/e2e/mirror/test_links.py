"""Replies and links to the channel's own posts lead to those posts on the site."""

import pytest

from tests.helpers.mirror import by_title, links
from tests.stand.telegram_updates import message_of


def test_links_and_replies_find_their_post_in_either_order(relay, channel, wordpress):
    wordpress.set_permalinks()
    relay.configure_mirror(exclude_hashtags=["gone"])
    early = channel.post("Early")
    late = channel.album("Late", 2, queue=False)
    relay.start()
    relay.settle()
    channel.post(
        'Linking\nSee <a href="https://t.me/the_channel/1">this</a>, '
        '<a href="https://t.me/c/1234567890/3">that</a> and '
        '<a href="https://t.me/elsewhere/1">theirs</a>'
    )
    channel.post("Reply to early\nYes", reply_to_message=message_of(early))
    channel.post("Reply to late\nYes", reply_to_message=message_of(late[0]))

    def addresses():
        relay.settle()
        posts = by_title(wordpress)
        replies = {t: [*links(posts[f"Reply to {t}"]).values()] for t in ("early", "late")}
        return links(posts["Linking"]) | replies

    found = addresses()
    early_url = by_title(wordpress)["Early"].link
    assert found == {
        "this": early_url,
        "that": "https://t.me/c/1234567890/3",
        "theirs": "https://t.me/elsewhere/1",
        "early": [early_url],
        "late": ["https://t.me/the_channel/2"],
    }

    for part in late:
        channel.repeat(part)
    [album] = wordpress.wait_for_posts(1, where=lambda post: post.title == "Late")
    wordpress.wait_for_posts(2, where=lambda post: album.link in links(post).values())
    found = addresses()
    assert (found["that"], found["late"]) == (album.link, [album.link])

    # Readers cannot open a retracted post.
    channel.edit(early, "Early #gone")
    wordpress.wait_for_posts(
        1, where=lambda p: links(p).get("this") == "https://t.me/the_channel/1"
    )


@pytest.mark.quick
def test_submit_finishes_posts_that_link_to_each_other(relay, channel, wordpress):
    one = channel.post('One\n<a href="https://t.me/the_channel/2">next</a>', queue=False)
    two = channel.post('Two\n<a href="https://t.me/the_channel/1">back</a>', queue=False)

    relay.submit(one)
    relay.submit(two)

    posts = by_title(wordpress)
    assert links(posts["One"]) == {"next": posts["Two"].link}
    assert links(posts["Two"]) == {"back": posts["One"].link}


@pytest.mark.quick
def test_a_link_that_becomes_known_does_not_undo_an_editors_body(relay, channel, wordpress):
    target = channel.post("Target", queue=False)
    channel.post("Reply\nYes", reply_to_message=message_of(target))
    relay.start()
    relay.settle()
    wordpress.update_post(by_title(wordpress)["Reply"].id, content="<p>By hand</p>")

    channel.repeat(target)
    wordpress.wait_for_posts(2)
    relay.settle()

    assert by_title(wordpress)["Reply"].content == "<p>By hand</p>"
