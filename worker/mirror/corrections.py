"""Checks that readers see a correction: a page builder shows its own copy of a post."""

import re
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser

from shared.core.errors import BadInputError, RemoteError
from shared.wordpress.pages import fetch_page
from worker.mirror.attempt import Attempt
from worker.mirror.fields import UNKNOWN
from worker.mirror.job import Job


def check_page(attempt: Attempt, job: Job) -> None:
    """A page that cannot be read tells nothing, and must not cost the edit."""
    row = job.row
    old, new = job.notes.old_body, row.own_values.get("content")
    # A bulk job spares the request, unless a person has had the post open.
    is_worth_it = row.edited_on_site or row.is_overridden or not row.is_backlog
    if not (is_worth_it and row.mapped_at and row.post_status == "publish" and row.post_url):
        return
    if not (old and new) or UNKNOWN in (old, new) or _word_pairs(old) == _word_pairs(new):
        return
    try:
        page = fetch_page(attempt.relay.site_reader(row.site), row.post_url)
    except (BadInputError, RemoteError):
        return
    if page and (is_overridden := lacks_correction(page, old, new)) != row.is_overridden:
        with attempt.saving([job]):
            job.row.is_overridden = is_overridden


def lacks_correction(page: str, old: str, new: str) -> bool:
    """Filters change a text in small ways, and an excerpt may show the new words by itself."""
    shown, before, after = map(_word_pairs, (page, old, new))
    added, removed = after - before, before - after
    return bool((added and shown.isdisjoint(added)) or (removed and removed <= shown))


def _word_pairs(html: str) -> set[tuple[str, ...]]:
    """An address is left out, as it may have become a player."""
    page = LexborHTMLParser(html)
    page.strip_tags(["head", "script", "style"])
    texts = re.sub(r"[^\s\0]*//[^\s\0]*", "", page.text(separator="\0")).casefold().split("\0")
    runs = (re.findall(r"\w+", text.replace("×", "x")) for text in texts)
    return {pair for words in runs if words for pair in pairwise(["", *words, ""])}
