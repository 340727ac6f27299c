"""The main job, from a settings file to a public post."""


def test_a_channel_is_mirrored_and_follows_its_edits(relay, channel, wordpress):
    text = channel.post("<b>Hello</b>\nA first post #news")
    channel.photo("A photo\nWith words")
    channel.album("An album\nOf three", items=3)
    process = relay.start()
    wordpress.wait_for_posts(3)

    channel.edit(text, "<b>Hello</b>\nAn edited post #news")
    channel.repeat(text)
    wordpress.wait_for_posts(1, where=lambda post: "An edited post" in post.content)

    assert relay.settle()["publications"] == {"mapped": 3}
    assert sorted(post.title for post in wordpress.posts()) == ["A photo", "An album", "Hello"]
    assert len(wordpress.media()) == 4
    assert process.terminate() == 0
