"""Finds the site's tag for each hashtag, and creates those that are to be synced."""

import html
import time
from collections.abc import Iterable, Mapping, Sequence, Set
from urllib.parse import unquote

from slugify import slugify

from shared.core.errors import RemoteError
from shared.core.hashtags import fold, hashtag_key, hashtag_name
from shared.core.reasons import Fault
from shared.store.leases import named_lease
from shared.store.mirror.tables import Tag
from shared.store.mirror.tags import known_tags, remember_tags
from shared.wordpress.client import PAGE_SIZE, Resource, WordPressClient, Write
from worker.mirror.attempt import Attempt
from worker.mirror.job import Job

_ROUTE = "/wp/v2/tags"
_FIELDS = ("id", "name", "slug", "link")
_LONGEST_NAME = 100
_LETTERS_PER_LOOK_UP = 500
_WAIT_STEP_SECONDS = 0.05


def recall_tags(attempt: Attempt) -> None:
    """Give each job the tags that the database remembers."""
    jobs = attempt.open_jobs()
    keys = {key for job in jobs for key in _hashtags(job)}
    known = known_tags(attempt.database, attempt.claim.site, keys)
    for job in jobs:
        job.notes.tags = {key: known[key] for key in _hashtags(job) if key in known}
        job.notes.remembered_tag_ids = {t.term_id for t in job.notes.tags.values() if t.term_id}


def unknown_tags(job: Job) -> dict[str, str]:
    """The hashtags that the site must be asked about: their names, by key."""
    synced = _synced(job)
    known = job.notes.tags
    return {
        key: name
        for key, name in _hashtags(job).items()
        if key not in known or (key in synced and known[key].term_id is None)
    }


def resolve_tags(attempt: Attempt, job: Job) -> None:
    site = attempt.claim.site
    # An earlier job of this attempt may have met the same hashtags.
    job.notes.tags |= known_tags(attempt.database, site, unknown_tags(job))
    unknown = unknown_tags(job)
    if not unknown:
        return
    found = _look_up(attempt, unknown, _synced(job))
    terms = {key: _term(found.get(key)) for key in unknown}
    job.notes.tags |= remember_tags(attempt.database, site, terms)
    for key, name in unknown_tags(job).items():
        tag = _find_or_create(attempt, key, name)
        if tag is None:
            job.deferred = True
            return
        job.notes.tags[key] = tag


def new_tags(site: WordPressClient, names: Mapping[str, str]) -> list[str]:
    """Those that the site does not have yet. `names` is by key. Raises `RemoteError`."""
    found = _matches([*site.find(_ROUTE, _FIELDS)], names.keys())
    return [name for key, name in names.items() if key not in found]


def _hashtags(job: Job) -> dict[str, str]:
    if job.plan.document is None:
        return {}
    names = map(hashtag_name, (*job.plan.routing.tags, *job.plan.document.hashtags))
    usable = [name for name in names if 0 < len(name) <= _LONGEST_NAME and "," not in name]
    return {hashtag_key(name): name for name in reversed(usable)}


def _synced(job: Job) -> set[str]:
    return set(map(hashtag_key, job.plan.routing.tags))


def _look_up(attempt: Attempt, names: Mapping[str, str], synced: Set[str]) -> dict[str, Resource]:
    """The tags that exist, by key. On most sites one request lists them all."""
    attempt.lease.check()
    try:
        tags = attempt.site.page(_ROUTE, _FIELDS, per_page=PAGE_SIZE, orderby="id")
    except RemoteError as error:
        # The site has turned tags off, which matters only to a route that syncs them.
        if error.service_code == "rest_no_route" and not synced:
            return {}
        raise
    found = _matches(tags, names.keys())
    if len(tags) < PAGE_SIZE:
        return found
    groups = _slug_groups(name for key, name in names.items() if key not in found)
    for slugs in groups:
        attempt.lease.check()
        found = _matches([*attempt.site.find(_ROUTE, _FIELDS, slug=slugs)], names.keys()) | found
    # A synced one is searched for later, under the lease for creating it.
    for key in names.keys() - found.keys() - synced:
        attempt.lease.check()
        if tag := _search(attempt, key, names[key]):
            found[key] = tag
    return found


def _matches(tags: Sequence[Resource], keys: Set[str]) -> dict[str, Resource]:
    """By name, or else by slug. WordPress's own match would also ignore accents."""
    by_slug = {_slug_key(tag): tag for tag in reversed(tags)}
    by_name = {_name_key(tag): tag for tag in reversed(tags)}
    return {key: tag for key, tag in (by_slug | by_name).items() if key in keys}


def _slug_groups(names: Iterable[str]) -> list[str]:
    groups: list[str] = []
    for name in names:
        if groups and len(groups[-1]) < _LETTERS_PER_LOOK_UP:
            groups[-1] += f",{name}"
        else:
            groups.append(name)
    return groups


def _search(attempt: Attempt, key: str, name: str) -> Resource | None:
    similar = attempt.site.find(_ROUTE, _FIELDS, search=name, orderby="id")
    return next((tag for tag in similar if _name_key(tag) == key), None)


def _find_or_create(attempt: Attempt, key: str, name: str) -> Tag | None:
    """Under a lease, because WordPress lets racing creates make two. None if it stays busy."""
    database, site, settings = attempt.database, attempt.claim.site, attempt.settings.worker
    deadline = time.monotonic() + settings.publication_wait_seconds
    while True:
        attempt.lease.check()
        with named_lease(database, f"tag:{site}:{key}", settings) as lease:
            tag = known_tags(database, site, [key]).get(key)
            if tag and tag.term_id:
                return tag
            if lease:
                # WordPress itself would tell only ASCII names apart from their other cases.
                term = _search(attempt, key, name)
                lease.check()
                term = term or _create(attempt, name)
                return remember_tags(database, site, {key: _term(term)})[key]
        if time.monotonic() >= deadline:
            return None
        time.sleep(_WAIT_STEP_SECONDS)


def _create(attempt: Attempt, name: str) -> Resource | None:
    """None if WordPress will have no tag of this name, which must not cost the post."""
    try:
        return attempt.site.write(Write(_ROUTE, {"name": name}, _FIELDS))
    except RemoteError as error:
        if error.service_code == "term_exists" and isinstance(error.data, dict):
            return attempt.site.get(f"{_ROUTE}/{error.data['term_id']}", _FIELDS)
        if error.fault is Fault.ITEM or error.service_code in (
            "empty_term_name",
            "db_insert_error",
        ):
            return None
        raise


def _name_key(tag: Resource) -> str:
    return fold(html.unescape(tag.get("name", "")))


def _slug_key(tag: Resource) -> str:
    """Empty unless a person chose the slug: one made of `año` or `C++` spells another word."""
    slug = fold(unquote(tag.get("slug", "")))
    return "" if slugify(slug) == slugify(_name_key(tag)) else slug


def _term(tag: Resource | None) -> tuple[int, str] | None:
    return (tag["id"], tag.get("link", "")) if tag else None
