"""Counts the damage. It asks WordPress, never pressrelay's database."""

import re
from collections import Counter

MUST_BE_ZERO = (
    "duplicates",
    "lost posts",
    "stale texts",
    "missing or extra images",
    "stray drafts",
    "orphans after cleanup",
)


def count_damage(wordpress, expected, for_review):
    """`for_review` holds the attachment ids that pressrelay lists for a person to look at."""
    posts = wordpress.posts()
    public = {_story(post): post for post in posts if post.status == "publish"}
    library = {attachment.id: attachment.data for attachment in wordpress.media()}
    ever_public = Counter(map(_story, wordpress.ever_public()))
    found = [(want, public[_story(want)]) for want in expected if _story(want) in public]
    shown = {number for post in public.values() for number in _images(post)}
    wanted = set(map(_story, expected))
    return {
        "duplicates": sum(n - (story in wanted) for story, n in ever_public.items()),
        "lost posts": len(expected) - len(found),
        "stale texts": sum(
            want.title != post.title or want.words not in post.content for want, post in found
        ),
        "missing or extra images": sum(
            [library.get(number) for number in _images(post)] != want.pictures
            for want, post in found
        ),
        "stray drafts": sum(post.status != "publish" for post in posts),
        "orphans after cleanup": len(library.keys() - shown - for_review),
        "uploads listed for review": len(for_review),
    }


def _story(post):
    return post.title.partition(",")[0]


def _images(post):
    in_body = map(int, re.findall(r"wp-image-(\d+)", post.content))
    return [number for number in dict.fromkeys([post.featured_media, *in_body]) if number]
