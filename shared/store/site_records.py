"""What the database knows of each site, by which it can be told from another."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from sqlalchemy import Executable, Select, bindparam, func, select

from shared.core.reasons import ReasonCode
from shared.settings.root import Settings
from shared.store.alarms import stopped_sites
from shared.store.database import Database, Session, clock, lock_name
from shared.store.mirror.ledger_tables import Upload
from shared.store.mirror.tables import Publication, PublicationState
from shared.store.outbox.tables import MAYBE_SEEN, Delivery, DeliveryState
from shared.store.sites import Site, address_digest
from shared.wordpress.homes import address_key

_ARTICLES = 10
_POSTS = 3


@dataclass(frozen=True)
class Records:
    """A sample of what a site should hold."""

    site: Site
    articles: list[Delivery]
    posts: list[Publication]
    links: list[str]
    """Addresses that the site gave for posts and articles, newest first."""
    files: list[str]
    began_at: float | None


_ADDRESSES = select(Site.name, Site.url, Site.home)
_ADDRESSES_OF = _ADDRESSES.where(Site.name == bindparam("name"))
_ALIKE = _ADDRESSES.where(
    Site.url_digest.in_(bindparam("digests", expanding=True))
    | Site.home_digest.in_(bindparam("digests", expanding=True))
    | Site.url_digest.is_(None)
    | Site.name.in_(bindparam("names", expanding=True))
)


def sites_in(session: Session) -> dict[str, Site]:
    return {site.name: site for site in session.scalars(select(Site).where(Site.name != ""))}


def site_urls(session: Session) -> dict[str, str | None]:
    return dict(session.execute(select(Site.name, Site.url).where(Site.name != "")).all())


def read_sites(database: Database) -> dict[str, Site]:
    with database.reading() as session:
        return sites_in(session)


@cache
def _site_by_name() -> Select[Site, bool]:
    is_other = Site.name.in_(stopped_sites([ReasonCode.OTHER_SITE]))
    return select(Site, is_other).where(Site.name == bindparam("name"))


def read_site(database: Database, name: str) -> tuple[Site, bool]:
    """Its row, blank if it has none, and whether it has been found to be another site."""
    with database.reading() as session:
        found = session.execute(_site_by_name(), {"name": name}).first()
        return (found[0], found[1]) if found else (Site(name=name), False)


def unchecked_sites(database: Database, names: Collection[str], seconds: float) -> list[str]:
    """Those not asked within this time, the longest waiting first, unless they await a person."""
    with database.reading() as session:
        now = clock(session)
        times = dict(session.execute(select(Site.name, Site.checked_at)).all())
        others = set(session.scalars(stopped_sites([ReasonCode.OTHER_SITE])))
    ages = {name: abs(now - (times.get(name) or 0)) for name in sorted(set(names) - others)}
    return sorted((name for name in ages if ages[name] >= seconds), key=lambda name: -ages[name])


def lock_sites(session: Session) -> None:
    """Whoever changes a site's row takes this first."""
    lock_name(session, "sites")


def site_row(session: Session, name: str) -> Site:
    """The sites must be locked."""
    site = session.scalar(select(Site).where(Site.name == name))
    if site is None:
        session.add(site := Site(name=name))
        session.flush()
    return site


@contextmanager
def changing_site(database: Database, name: str) -> Iterator[tuple[Site, float]]:
    with database.transaction() as session:
        lock_sites(session)
        yield site_row(session, name), clock(session)


def note_first_home(database: Database, name: str, home: str) -> None:
    with changing_site(database, name) as (site, _):
        site.home = site.home or home


def names_of_site(session: Session, settings: Settings, name: str) -> list[str]:
    """One site may stand in the settings twice, say with a login and without."""
    if len(settings.sites) == 1:
        return [name]
    known: dict[str, tuple[str, str | None]] = {}

    def read(query: Executable, **values: object) -> None:
        rows = session.execute(query, values)
        known.update((other, (url, home)) for other, url, home in rows if url)

    def addresses(name: str) -> dict[str, str]:
        urls = known.get(name) or (settings.sites[name].url,)
        return {address_key(url): url for url in urls if url}

    read(_ADDRESSES_OF, name=name)
    own = addresses(name)
    listed = {other for key in own for other in settings.sites_by_address.get(key, ())}
    read(_ALIKE, digests=[*map(address_digest, own.values())], names=[*listed])
    same = {n for n in {*listed, *known} if n in settings.sites and own.keys() & addresses(n)}
    return [other for other in settings.sites if other in same] if len(same) > 1 else [*same]


def has_history(session: Session, name: str) -> bool:
    """Whether it has more than work that waits, which is all that a new name can gather."""
    posts = select(Publication.id).filter_by(site=name).where(Publication.post_id.is_not(None))
    is_settled = Delivery.state.in_([DeliveryState.ARCHIVE, *MAYBE_SEEN])
    articles = select(Delivery.id).filter_by(site=name).where(is_settled)
    return any(session.scalar(query.limit(1)) for query in (posts, articles))


def knows_articles(session: Session, name: str) -> bool:
    return session.scalar(select(Delivery.id).filter_by(site=name).limit(1)) is not None


def read_records(database: Database, site: Site, post_ids: Collection[int] = ()) -> Records:
    """The newest and the oldest, and the articles with these ids."""
    deliveries = select(Delivery).filter_by(site=site.name, is_detached=False)
    mapped = select(Publication).filter_by(site=site.name).where(Publication.post_id.is_not(None))
    mapped = mapped.where(Publication.state != PublicationState.REMOVED)
    files = select(Upload.url).join(Publication).filter_by(site=site.name)
    with database.reading() as session:
        articles = [
            *session.scalars(deliveries.order_by(Delivery.post_id.desc()).limit(_ARTICLES)),
            *session.scalars(deliveries.order_by(Delivery.post_id).limit(_ARTICLES)),
            *session.scalars(deliveries.where(Delivery.post_id.in_(post_ids))),
        ]
        # An article has a row for each channel.
        by_post = {row.post_id: row for row in articles}
        posts = [
            *session.scalars(mapped.order_by(Publication.post_id.desc()).limit(_POSTS)),
            *session.scalars(mapped.order_by(Publication.post_id).limit(_POSTS)),
        ]
        dated = [(row.created_at, row.url) for row in by_post.values()]
        dated += [(row.updated_at, row.post_url) for row in posts if row.post_url]
        file_urls = [
            url
            for order in (Upload.id.desc(), Upload.id.asc())
            for url in session.scalars(files.order_by(order).limit(_POSTS))
            if url
        ]
        starts = [
            session.scalar(select(func.min(table.created_at)).where(table.site == site.name))
            for table in (Publication, Delivery)
        ]
    return Records(
        site,
        [*by_post.values()],
        [*dict.fromkeys(posts)],
        [url for _, url in sorted(dated, reverse=True)],
        file_urls,
        min(filter(None, [*starts, site.known_since]), default=None),
    )
