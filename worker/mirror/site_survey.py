"""Asks what is at a site's address, and weighs that against a site's records."""

import math
from collections import Counter
from dataclasses import asdict, dataclass
from enum import Enum, auto
from typing import Any

from shared.core.errors import RemoteError
from shared.core.language import _
from shared.core.reasons import Fault, ReasonCode
from shared.store.mirror.tables import Publication
from shared.store.site_records import Records
from shared.wordpress.articles import Article
from shared.wordpress.homes import (
    is_same_address,
    is_under,
    likely_home,
)
from shared.wordpress.identity import Match, Traits, compare
from worker.engine.relay import Relay
from worker.mirror.ownership import Ownership, owner_of

_LANDMARKS = 5
_CLOSED = (401, 403, 404)
_MAY_BE_RESTORED = _(
    "It may only have been restored from a backup; if so, run `pressrelay recover`"
)


class Witness(Enum):
    """What one post or article says about its site."""

    AGREES = auto()
    CHANGED = auto()
    MISSING = auto()
    DIFFERS = auto()


_WITNESSES = {
    Ownership.OURS: Witness.AGREES,
    Ownership.UNSURE: Witness.CHANGED,
    Ownership.GONE: Witness.MISSING,
    Ownership.STRANGERS: Witness.DIFFERS,
}


@dataclass(frozen=True)
class Survey:
    """What answers at the url that the settings give for a name."""

    name: str
    url: str
    home: str | None
    files_home: str | None
    oldest: list[Article]

    @property
    def landmarks(self) -> dict[str, Any]:
        return {str(a.id): asdict(Traits.of(a)) for a in self.oldest[:_LANDMARKS]}

    def is_home_of(self, records: Records) -> bool:
        return is_same_address(
            records.site.home or next(iter(self.homes_in(records)), None), self.home
        )

    def homes_in(self, records: Records) -> list[str]:
        """Where the stored addresses say that the site has been, the latest first."""
        known = records.site.home
        links = [link for link in records.links if not (known and is_under(link, known))]
        shown = [likely_home(link, records.files, self.home or self.url) for link in links]
        return [*dict.fromkeys([known, *shown] if known else shown)]


@dataclass(frozen=True)
class Verdict:
    is_proven: bool
    """The site holds some of what the records say."""
    difference: str | None = None
    """Why it is another site."""
    may_be_same: bool = False
    """Some posts agree all the same, or its address is unchanged."""


def survey_site(relay: Relay, name: str) -> Survey:
    """Two requests. A site may keep its index or its posts to itself."""
    reader, index, oldest = relay.site_reader(name), {}, []
    try:
        index = (reader.member or reader.visitor).request("GET", "/", {"_fields": "home,url"})
    except RemoteError as error:
        _raise_unless_closed(error)
    try:
        oldest = reader.listing("post", 0, 2 * _LANDMARKS, orderby="id", order="asc").articles
    except RemoteError as error:
        _raise_unless_closed(error)
    home, files_home = (_address_in(index, field) for field in ("home", "url"))
    if home is None and oldest:
        home = likely_home(oldest[0].url, (), reader.url)
    return Survey(name, reader.url, home, files_home, [a for a in oldest if a.is_public])


def has_landmark(survey: Survey, landmarks: Any) -> bool:
    return Witness.AGREES in _landmarks(survey, landmarks)


def judge(relay: Relay, survey: Survey, records: Records) -> Verdict:
    """A restored site has lost its newest posts, and may have given their ids to others."""
    site = records.site
    landmarks = _landmarks(survey, site.landmarks)
    found = landmarks + _articles(relay, survey, records)
    is_in_place = (site.url is None or is_same_address(site.url, survey.url)) and (
        survey.is_home_of(records) or not (survey.home and survey.homes_in(records))
    )

    def is_proven() -> bool:
        if is_in_place:
            return found[Witness.AGREES] > 0
        return found[Witness.AGREES] > found[Witness.DIFFERS] and not landmarks[Witness.DIFFERS]

    for row in records.posts if relay.settings.sites[survey.name].username else ():
        if not is_proven():
            row.site = survey.name  # This copy is never stored.
            found[_WITNESSES[owner_of(relay, row)]] += 1
    if is_proven():
        return Verdict(is_proven=True)
    absent = found[Witness.MISSING] + found[Witness.DIFFERS]
    if not absent:
        return Verdict(is_proven=False)
    lack = _(
        "{url} lacks {absent} of {total} posts that were looked for",
        url=survey.url,
        absent=absent,
        total=found.total(),
    )
    if not is_in_place:
        was = site.home or next(iter(survey.homes_in(records)), site.url)
        shares_posts = found[Witness.AGREES] > 0
        return Verdict(
            False,
            _("{reason}. The site that had them was at {was}", reason=lack, was=was),
            shares_posts,
        )
    # People delete a new site's sample post and import their archive, and no work of ours is lost.
    has_work = bool(records.posts) or any(row.may_be_seen for row in records.articles)
    if (has_work or found[Witness.DIFFERS]) and (stranger := _unknown_old_article(survey, records)):
        unknown = _(
            "{reason}, and has older ones that are unknown: {title!r}",
            reason=lack,
            title=stranger.title,
        )
        return Verdict(False, f"{unknown}. {_MAY_BE_RESTORED}", may_be_same=True)
    return Verdict(is_proven=False)


def former_homes(relay: Relay, survey: Survey, records: Records) -> list[str]:
    """Not one that the site still links to, as when its pages are served from elsewhere."""
    stored = dict.fromkeys([*(records.site.former_homes or ()), *survey.homes_in(records)])
    homes = [home for home in stored if home != survey.home]
    links = [article.url for article in survey.oldest]
    if homes and not links and relay.settings.sites[survey.name].username:
        links = [_link_of(relay, survey, row) for row in records.posts[:1]]
    in_use = {likely_home(link, (), survey.home or "") for link in links}
    return [home for home in homes if home not in in_use]


def _link_of(relay: Relay, survey: Survey, row: Publication) -> str:
    """Empty if the post is gone or closed."""
    site, post = relay.wordpress(survey.name), None
    try:
        route = site.route_of_type(row.post_type or "post")
        post = site.get(f"{route}/{row.post_id}", ("id", "link"))
    except RemoteError as error:
        _raise_unless_closed(error)
    return str((post or {}).get("link") or "")


def weigh(known: Traits, article: Article | None) -> Witness:
    """Stricter than for one article: every WordPress begins with the same title and slug."""
    if article is None:
        return Witness.MISSING
    if known.published_at != article.published_at:
        return Witness.DIFFERS
    undated = Traits(known.title, known.slug, 0)
    return Witness.AGREES if compare(undated, article) is Match.SAME else Witness.CHANGED


def _landmarks(survey: Survey, landmarks: Any) -> Counter[Witness]:
    there = {str(article.id): article for article in survey.oldest}
    return Counter(weigh(Traits(**traits), there.get(n)) for n, traits in (landmarks or {}).items())


def _articles(relay: Relay, survey: Survey, records: Records) -> Counter[Witness]:
    there: dict[int, Article] = {}
    for post_type in {row.post_type for row in records.articles}:
        ids = [row.post_id for row in records.articles if row.post_type == post_type]
        try:
            there |= {a.id: a for a in relay.site_reader(survey.name).among(post_type, ids)}
        except RemoteError as error:
            _raise_unless_closed(error)
    return Counter(weigh(row.last_traits, there.get(row.post_id)) for row in records.articles)


def _unknown_old_article(survey: Survey, records: Records) -> Article | None:
    """One that should be in the records if this is their site. Few restores bring such a one."""
    rows = {row.post_id: row for row in records.articles if row.post_type == "post"}
    landmarks = records.site.landmarks
    if records.began_at is None or (landmarks is None and not rows):
        return None
    known = {int(n): Traits(**traits) for n, traits in (landmarks or {}).items()}
    known |= {post_id: row.last_traits for post_id, row in rows.items()}
    old = (a for a in survey.oldest if a.published_at < math.floor(records.began_at))
    unknown = (a for a in old if a.id not in known or compare(known[a.id], a) is Match.OTHER)
    return next(unknown, None)


def _address_in(index: object, field: str) -> str | None:
    address = index.get(field) if isinstance(index, dict) else None
    return address.rstrip("/") if isinstance(address, str) and "://" in address else None


def _raise_unless_closed(error: RemoteError) -> None:
    """Only WordPress's own refusal counts: any other page says nothing of what is behind it."""
    is_wordpress = bool(error.service_code) or error.code is ReasonCode.BAD_SETTINGS
    if error.fault is Fault.PASSING or error.status not in _CLOSED or not is_wordpress:
        raise error
