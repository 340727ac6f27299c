"""What the tests of importing check on the site."""

import re
from collections import Counter


def assert_everything_once(wordpress, history):
    """Every post of a generated history, and every file that it shows, is there exactly once."""
    posts, attachments = wordpress.posts(), wordpress.media()
    assert Counter(post.status for post in posts) == {"publish": len(history.posts)}
    assert len(wordpress.ever_public()) == len(history.posts)

    by_mark = {}
    for post in posts:
        for mark in set(re.findall(r"mark\d{6}", post.content)):
            assert by_mark.setdefault(mark, post) is post
    for message in history.messages:
        text = "".join(piece["text"] for piece in message.get("text_entities", ()))
        if text:
            post = by_mark[re.search(r"mark\d{6}", text)[0]]
            shown = _words(f"{post.title} {re.sub('<[^>]*>|In reply to', ' ', post.content)}")
            wanted = _words(re.sub(r"#\w+", "", text))
            assert {word: shown[word] for word in wanted} == wanted, post.content
            assert set(re.findall(r"#(\w+)", text)) == set(post.tags)

    wanted_files = [
        history.files[path]
        for message in history.messages
        for path in [next((p for p in _paths(message) if p in history.files), None)]
        if path
    ]
    assert Counter(attachment.data for attachment in attachments) == Counter(wanted_files)
    for attachment in attachments:
        users = [
            p for p in posts if p.featured_media == attachment.id or attachment.url in p.content
        ]
        assert len(users) == 1


def _paths(message):
    return [message.get(key) for key in ("photo", "file", "thumbnail")]


def _words(text):
    return Counter(re.findall(r"\w+", text))
