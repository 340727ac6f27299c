"""A hashtag that the released version matched to another word's tag."""

from tests.helpers.mirror import by_title
from tests.helpers.released import before_the_upgrade


def test_it_gets_its_own_tag_after_the_upgrade(relay, released, channel, wordpress):
    wordpress.create_tag("año")
    relay.configure_mirror(sync_tags_from_hashtags=True)
    with before_the_upgrade(relay, released):
        relay.submit(channel.post("Old\nWords\n#ano", queue=False))

    relay.submit(channel.post("New\nWords\n#ano", queue=False))

    tags = {title: post.tags for title, post in by_title(wordpress).items()}
    assert tags == {"Old": ["año"], "New": ["ano"]}
