"""Counts the damage. It asks WordPress, never pressrelay's database."""

import re
from collections import Counter

MUST_BE_ZERO = (
    "duplicates",
    "lost posts",
    "stale texts",
    "missing or extra images",
    "stray drafts",
    "trashed but not deleted",
    "deleted but not trashed",
    "orphans after cleanup",
    "files without a parent",
    "shown files listed for review",
    "strangers' posts changed",
)


def count_damage(wordpress, expected, for_review, strangers=()):
    """`for_review` holds the attachment ids that pressrelay lists for a person to look at.

    `strangers` are other people's posts and files, as those left them.
    """
    theirs = {item.id: item for item in strangers}
    posts, files = wordpress.posts(), wordpress.media()
    intact = sum(theirs.get(item.id) == item for item in (*posts, *files))
    posts, files = ([item for item in kind if item.id not in theirs] for kind in (posts, files))
    public = {story(post): post for post in posts if post.status == "publish"}
    library = {file.id: file.data for file in files}
    # An album whose caption was held up is public under another title at first, so go by its last.
    by_id = {post.id: post for post in posts}
    sightings = (first for first in wordpress.ever_public() if first.id not in theirs)
    firsts = {post.id: post for post in (*(p for p in posts if p.status == "publish"), *sightings)}
    seen = [(first, by_id.get(first.id, first)) for first in firsts.values()]
    ever_public = Counter(story(last) for _, last in seen)
    deleted = {story(want) for want in expected if want.is_deleted}
    trashed = {story(post): post for post in posts if post.status == "trash"}
    kept = [want for want in expected if not want.is_deleted]
    found = [(want, public[story(want)]) for want in kept if story(want) in public]
    # A post in the trash keeps its files, since it can be brought back.
    shown = {number for post in (*public.values(), *trashed.values()) for number in _images(post)}
    shown_data = {library[number] for number in shown & library.keys()}
    wanted = set(map(story, expected))
    for first, last in seen:
        if ever_public[story(last)] > (story(last) in wanted):
            print(f"duplicate: {first}, now {last.title!r}")
    lost = [want.title for want in kept if story(want) not in public]
    stale = [post for want, post in found if not _is_as_wanted(post, want)]
    for fault in (*(f"lost: {title}" for title in lost), *(f"stale: {post}" for post in stale))[
        :20
    ]:
        print(fault)
    return {
        "duplicates": sum(n - (name in wanted) for name, n in ever_public.items()),
        "lost posts": len(lost),
        "stale texts": len(stale),
        "missing or extra images": sum(
            [library.get(number) for number in _images(post)] != want.pictures
            for want, post in found
        ),
        "stray drafts": sum(post.status != "publish" for post in posts) - len(trashed),
        "trashed but not deleted": len(trashed.keys() - deleted),
        "deleted but not trashed": len((deleted - trashed.keys()) | (deleted & public.keys())),
        "deleted and trashed": len(deleted & trashed.keys()),
        "orphans after cleanup": len(library.keys() - shown - for_review),
        "files without a parent": sum(file.parent not in by_id for file in files),
        "shown files listed for review": len(shown & for_review),
        "strangers' posts changed": len(theirs) - intact,
        "strangers' posts and files": len(theirs),
        "uploads listed for review": len(for_review),
        "twins among them": sum(library.get(number) in shown_data for number in for_review),
        "albums public before a caption": sum(
            story(first) not in wanted and story(last) in wanted for first, last in seen
        ),
    }


def story(post):
    return post.title.partition(",")[0]


def _is_as_wanted(post, want):
    any_version = re.sub(r"\d+", r"\\d+", re.escape(want.words))
    has_words = not want.words or re.findall(any_version, post.content) == [want.words]
    return has_words and (post.title, tuple(post.tags)) == (want.title, want.tags)


def _images(post):
    in_body = map(int, re.findall(r"wp-image-(\d+)", post.content))
    return [number for number in dict.fromkeys([post.featured_media, *in_body]) if number]
