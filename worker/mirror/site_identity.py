"""Makes sure that a name in the settings leads to the site that the database knows by it."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache, partial

import structlog

from shared.core.errors import PressrelayError, RemoteError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.store.alarms import raise_alarm, why_stopped
from shared.store.site_records import (
    Records,
    changing_site,
    lock_sites,
    read_records,
    read_site,
    read_sites,
    sites_in,
)
from shared.store.sites import Site
from shared.wordpress.homes import is_same_address
from shared.wordpress.replies import WORDPRESS
from worker.engine.plugin import is_anothers
from worker.engine.relay import Relay
from worker.engine.site_names import follow_names, give_name, is_placed, loose_sites, unplaced_names
from worker.mirror.site_survey import Survey, former_homes, has_landmark, judge, survey_site

log = structlog.get_logger()


@dataclass(frozen=True)
class Identity:
    survey: Survey
    site: Site
    """The row of the site that answered, which may have another name so far."""
    difference: str | None = None
    """Why it is another site than the one that the database knows by the name."""
    may_be_same: bool = False
    has_not_moved: bool = False


def follow_settings(relay: Relay) -> None:
    """As a process starts: give the records of renamed sites their new names.

    It asks a site only where the urls leave a doubt. One that is down is asked before its work.
    """
    if relay.database.dry_run:
        # Like an upgrade of the schema, this must last for the dry run to see the truth.
        if relay.database.file is None or relay.database.file.exists():
            lasting = Relay(relay.settings)
            with closing(lasting.database):
                follow_settings(lasting)
        return
    follow_names(relay)
    for name in unplaced_names(relay.settings, read_sites(relay.database)):
        with relay.database.reading() as session:
            others = [site for site in loose_sites(session, relay.settings) if site.name != name]
        if others:
            with suppress(RemoteError):
                if (identity := identify(relay, name)).difference is None:
                    _store(relay, identity)


def ready_site(relay: Relay, name: str) -> Site | None:
    """Before any work on a site. It costs a request only at the start, or with new settings.

    None means not now: it is another site or another relay's, or records have just been renamed.
    """
    site = known_site(relay, name)
    return None if site is None or is_anothers(relay, name) else site


def known_site(relay: Relay, name: str) -> Site | None:
    """The same, whichever relay it is paired with."""
    site, is_other = read_site(relay.database, name)
    if not is_placed(relay.settings, site):
        if follow_names(relay):
            return None
        site, is_other = read_site(relay.database, name)
    if is_other:
        return None
    # Two addresses may be one site's, which only its `home` shows.
    needs_home = site.landmarks is None and len(relay.settings.sites_by_address) > 1
    if is_placed(relay.settings, site) and not needs_home:
        return site
    identity = identify(relay, name)
    if not _conclude(relay, identity) or identity.site.name != name:
        return None
    return read_site(relay.database, name)[0]


def not_ready(name: str) -> RemoteError:
    detail = _(
        "site {name} is stopped, or has just changed its name; see `pressrelay status`", name=name
    )
    return RemoteError(detail, ReasonCode.NO_CONNECTION, service=WORDPRESS)


def require_site(relay: Relay, name: str) -> None:
    """For a command, which a change of names cannot have taken by surprise."""
    if not (ready_site(relay, name) or ready_site(relay, name)):
        with relay.database.reading() as session:
            why = why_stopped(session, name, [ReasonCode.OTHER_RELAY])
        raise PressrelayError(f"site {name} is stopped: {why}") if why else not_ready(name)


def check_site(relay: Relay, name: str) -> bool:
    """Ask whether it is still the site that the database knows, and note where it has moved to.

    If it is not, its routes are stopped. Raises `RemoteError` if it does not answer.
    """
    if follow_names(relay) and relay.is_outdated:
        return False
    return confirm_site(relay, name)


def confirm_site(relay: Relay, name: str) -> bool:
    """The same, for a caller that has just followed the names."""
    return _conclude(relay, identify(relay, name))


def accept_site(relay: Relay, name: str, *, is_new: bool = False) -> bool:
    """Take what is at the address for the site. Its items and its alarm are left to the caller.

    A person's word settles mixed evidence, and then it returns True: the site has lost posts.
    A site at another address that shares nothing must be called new.
    """
    if not is_new:
        identity = identify(relay, name)
        if identity.difference and not identity.may_be_same:
            raise PressrelayError(identity.difference, ReasonCode.OTHER_SITE)
        _store(relay, identity)
        return identity.difference is not None
    survey = survey_site(relay, name)
    with changing_site(relay.database, name) as (site, _now):
        site.home = site.former_homes = site.landmarks = site.known_since = None
    _store(relay, Identity(survey, read_site(relay.database, name)[0], has_not_moved=True))
    return False


def identify(relay: Relay, name: str) -> Identity:
    """Whose records fit what answers at this name's url. It stores nothing."""
    survey_of = cache(partial(survey_site, relay))
    survey, own = survey_of(name), read_site(relay.database, name)[0]
    is_settled = is_placed(relay.settings, own)
    if is_settled and own.home == survey.home and has_landmark(survey, own.landmarks):
        return Identity(survey, own, has_not_moved=True)
    records = _records(relay, own, survey)
    verdict = judge(relay, survey, records)
    if is_settled or (verdict.is_proven and survey.is_home_of(records)):
        return Identity(survey, own, verdict.difference, verdict.may_be_same)
    with relay.database.reading() as session:
        loose = [site for site in loose_sites(session, relay.settings) if site.name != name]
    others = [_records(relay, site, survey) for site in loose]
    for other in sorted(others, key=survey.is_home_of, reverse=True):
        # Two sites that mirror one channel may hold the same, so the home decides between them.
        if verdict.is_proven and not survey.is_home_of(other):
            break
        if is_same_address(other.site.url, survey.url) or (
            judge(relay, survey, other).is_proven and _is_free(relay, other, survey, survey_of)
        ):
            return Identity(survey, other.site)
    return Identity(survey, own, verdict.difference, verdict.may_be_same)


def _is_free(
    relay: Relay, records: Records, survey: Survey, survey_of: Callable[[str], Survey]
) -> bool:
    """A staging copy holds the same as its site, so no other name may have a better right."""
    is_home = survey.is_home_of(records)
    for name in unplaced_names(relay.settings, read_sites(relay.database)):
        is_own = name == records.site.name
        if name == survey.name or (is_home and not is_own):
            continue
        try:
            rival = survey_of(name)
            if rival.is_home_of(records):
                return False
            if is_own and not is_home and judge(relay, rival, records).difference is None:
                return False
        except RemoteError:
            if is_own and not is_home:
                return False
    return True


def _records(relay: Relay, site: Site, survey: Survey) -> Records:
    return read_records(relay.database, site, [article.id for article in survey.oldest])


def _conclude(relay: Relay, identity: Identity) -> bool:
    if identity.difference is None:
        _store(relay, identity)
        return True
    error = PressrelayError(identity.difference, ReasonCode.OTHER_SITE)
    raise_alarm(relay.database, identity.survey.name, error)
    return False


def _store(relay: Relay, identity: Identity) -> None:
    survey, known = identity.survey, identity.site
    former = known.former_homes
    if survey.home and not identity.has_not_moved:
        former = former_homes(relay, survey, _records(relay, known, survey))
    if known.name != survey.name:
        with relay.database.transaction() as session:
            lock_sites(session)
            # Another process may have been first.
            if (site := sites_in(session).get(known.name)) is None or site.id != known.id:
                return
            give_name(session, known.name, survey.name)
            site.url = survey.url
    with changing_site(relay.database, survey.name) as (site, now):
        if known.id not in (None, site.id):
            return
        if site.home and survey.home and site.home != survey.home:
            log.info("site.moved", site=site.name, home=survey.home, was=site.home)
        site.url, site.home, site.files_home = (
            survey.url,
            survey.home or site.home,
            survey.files_home,
        )
        site.former_homes, site.landmarks = former, survey.landmarks or site.landmarks or {}
        site.known_since, site.checked_at = site.known_since or now, now
