"""Notices posts of ours that the database never made: it is behind, or it has a rival."""

import time
from contextlib import suppress

from shared.core.errors import PressrelayError, RemoteError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.settings.mirror import MirrorRoute
from shared.store.alarms import raise_alarm
from shared.store.database import Session
from shared.store.inbox.chat_names import owners_of_names
from shared.store.mirror.found import (
    first_work_at,
    found_among,
    lowest_post_id,
    publication_of,
    publications_at,
)
from shared.store.mirror.tables import Publication
from shared.store.site_records import names_of_site
from shared.wordpress.client import Resource
from shared.wordpress.marks import Mark, marks_in, short_digest
from worker.engine.relay import Relay
from worker.mirror.fields import EVERY_STATUS, raw_body
from worker.mirror.marking import is_made_by
from worker.mirror.ownership import bears_our_sign
from worker.mirror.slugs import hash_in

_NEWEST = 20
_FIELDS = ("id", "slug", "status", "content.raw")


def check_for_unknown_posts(relay: Relay, site: str, *, every: float = 0) -> None:
    """At most once in so many seconds. A site that cannot be read tells nothing."""
    name, now = f"unknown-posts:{site}", time.monotonic()
    if name in relay.ticked_at and now - relay.ticked_at[name] < every:
        return
    with suppress(RemoteError):
        posts = newest_posts(relay, site)
        with relay.database.reading() as session:
            error = first_unknown(relay, session, site, posts)
        if error:
            raise_alarm(relay.database, site, error)
        relay.ticked_at[name] = now


def newest_posts(relay: Relay, site: str) -> list[Resource]:
    client = relay.wordpress(site)
    types = {route.post_type for route in relay.settings.mirror_by_site.get(site, ())}
    query = {"status": EVERY_STATUS, "context": "edit", "orderby": "id", "per_page": _NEWEST}
    routes = map(client.route_of_type, sorted(types))
    return [post for route in routes for post in client.page(route, _FIELDS, **query)]


def first_unknown(
    relay: Relay, session: Session, site: str, posts: list[Resource]
) -> PressrelayError | None:
    """Read the posts before the database, or one that is being made would seem unknown."""
    if not (posts := [post for post in posts if seems_ours(post)]):
        return None
    ids, chats = [post["id"] for post in posts], mirrored_chats(relay, session, site)
    names = names_of_site(session, relay.settings, site)
    rows = [row for name in names for row in publications_at(session, name, ids)]
    listed = found_among(session, site, ids)
    errors = []
    for post in posts:
        is_known = any(r.post_id == post["id"] and bears_our_sign(r, post) for r in rows)
        if is_known or post["id"] in listed:
            continue
        marks = marks_in(raw_body(post))
        if mark := next((mark for mark in marks if mark.chat in chats), None):
            makers = (publication_of(session, name, chats[mark.chat][0], mark) for name in names)
            if not any(_is_copy(row, mark) for row in makers):
                errors.append(_unknown(session, post["id"], mark))
        elif not marks and _precedes_ours(session, site, post):
            errors.append(_unknown(session, post["id"], None))
    return min(errors, key=lambda error: error.code != ReasonCode.UNKNOWN_WORK, default=None)


def alarm_about(relay: Relay, site: str, post_id: int, mark: Mark | None) -> None:
    """Where there was one forgotten post, there are more, unless `recover` has listed them."""
    with relay.database.reading() as session:
        error = None if found_among(session, site, [post_id]) else _unknown(session, post_id, mark)
    if error:
        raise_alarm(relay.database, site, error)


def mirrored_chats(relay: Relay, session: Session, site: str) -> dict[str, tuple[int, MirrorRoute]]:
    """By their digests. Another relay may well mirror other chats to the same site."""
    routes = relay.settings.mirror_by_site.get(site, ())
    owners = relay.chat_ids | owners_of_names(session, [str(route.chat) for route in routes])
    pairs = ((r.chat if isinstance(r.chat, int) else owners.get(r.chat), r) for r in routes)
    return {short_digest(chat_id): (chat_id, route) for chat_id, route in pairs if chat_id}


def _is_copy(row: Publication | None, mark: Mark) -> bool:
    """An editor's clone, or a draft whose id this database has yet to learn or has given up."""
    if row is None:
        return False
    is_same_work = is_made_by(mark, row) or row.adopted_parts is not None
    return is_same_work and (row.post_id is not None or row.create_sent or row.slug is not None)


def seems_ours(post: Resource) -> bool:
    """An editor's slug may end in ten digits, such as a date and an hour."""
    return bool(marks_in(raw_body(post))) or not (hash_in(post.get("slug")) or "0").isdecimal()


def _precedes_ours(session: Session, site: str, post: Resource) -> bool:
    """A later one with no mark is a clone, or has such a slug by chance."""
    lowest = lowest_post_id(session, site)
    return lowest is None or post["id"] < lowest


def _unknown(session: Session, post_id: int, mark: Mark | None) -> PressrelayError:
    began_at = first_work_at(session)
    is_later = mark is not None and began_at is not None and mark.made_at >= int(began_at)
    code = ReasonCode.UNKNOWN_WORK if is_later else ReasonCode.NEW_DATABASE
    return PressrelayError(
        _("post {post_id} is pressrelay's, but this database never made it", post_id=post_id), code
    )
