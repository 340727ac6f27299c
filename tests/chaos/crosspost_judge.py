"""Counts the damage to crossposts in the channels. pressrelay's list can only excuse a loss."""

from collections import Counter, defaultdict
from itertools import pairwise

from tests.chaos.crosspost_script import WORD

MUST_BE_ZERO = (
    "duplicates",
    "out of order",
    "neither delivered nor uncertain",
    "stale",
)


def count_damage(chats, posts, items):
    """Each figure counts copies: one post in one channel."""
    figures = Counter(dict.fromkeys(MUST_BE_ZERO, 0))
    for chat in chats:
        listed = {item["post_id"]: item for item in items if item["chat"] == chat.id}
        copies, latest_start = _copies(chat, posts), -1
        for number, post in enumerate(posts):
            item = next((listed[id] for id in post.message_ids if id in listed), {})
            copy = copies[number]
            found = _judge(post, copy, item)
            # One that a filter held back goes when an edit lets it.
            if copy and not post.was_filtered:
                found["out of order"] |= min(copy) < latest_start
                latest_start = min(copy)
            figures.update({name: int(is_so) for name, is_so in found.items()})
            if faults := [name for name in MUST_BE_ZERO if found[name]]:
                print(f"{', '.join(faults)}: post {number} as messages {list(copy)}, {item}")
        figures["messages"] += len(chat.received)
    return dict(figures)


def _copies(chat, posts):
    """For each post's number, its messages by their places in the channel. Deleted ones too."""
    owners = {data: n for n, post in enumerate(posts) for data in post.files + post.former_files}
    copies = defaultdict(dict)
    for place, message in enumerate(chat.received):
        numbers = {int(word[1]) for word in _words(message)}
        for number in numbers | {owners[data] for data in _files(message) if data in owners}:
            copies[number][place] = message
    return copies


def _judge(post, copy, item):
    shown = [message for message in copy.values() if not message.deleted]
    matches = [word for message in shown for word in _words(message)]
    words, files = [word[0] for word in matches], [data for m in shown for data in _files(m)]
    wanted = [] if post.is_filtered else post.words + post.files
    is_uncertain, is_outdated = item.get("state") == "uncertain", bool(item.get("outdated"))
    is_excused = is_uncertain or is_outdated
    seen = {*words, *files}
    is_whole, is_stale = seen >= set(wanted), not seen <= set(wanted)
    # Of whatever version.
    beginnings = sum(int(word[2]) == 0 for word in matches)
    is_shuffled = not _keeps_order(words, post.words) or not (
        post.has_late_part or _keeps_order(files, post.files)
    )
    is_parted = any(later - place > 1 for place, later in pairwise(copy))
    return {
        "duplicates": len(seen) < len(words + files) or beginnings > 1,
        "out of order": is_shuffled or (is_parted and not (post.is_edited or post.has_late_part)),
        "neither delivered nor uncertain": not (is_whole or is_excused),
        "stale": is_stale and not is_excused,
        "crossposts": True,
        "exactly as the post": is_whole and not is_stale,
        "uncertain, and whole": is_uncertain and is_whole,
        "uncertain, and not whole": is_uncertain and not is_whole,
        "outdated": is_outdated,
    }


def _keeps_order(shown, wanted):
    places = [wanted.index(one) for one in dict.fromkeys(shown) if one in wanted]
    return places == sorted(places)


def _words(message):
    return list(WORD.finditer(message.text or ""))


def _files(message):
    if hasattr(message, "attachments"):
        return [file.data for file in message.attachments]
    return [] if message.kind == "text" else [message.data]
