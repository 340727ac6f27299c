"""Whether a site is the one that the database knows by its name."""

from contextlib import closing, suppress

from shared.core.checks import CheckFailedError, CheckResult, note, ok
from shared.core.errors import DatabaseError, RemoteError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.settings.root import Settings
from shared.store.schema import SchemaError, is_current
from shared.store.site_records import read_sites
from shared.wordpress.homes import is_same_address
from worker.engine.relay import Relay
from worker.engine.site_names import is_placed
from worker.mirror.site_identity import identify
from worker.mirror.unknown_posts import first_unknown, newest_posts, seems_ours


def check_identity(settings: Settings, name: str, timeout: float) -> CheckResult | None:
    """It stores nothing, so that a mistyped url does not stop a running relay."""
    relay = _looking(settings, timeout)
    with closing(relay.database):
        try:
            if not (is_current(relay.database) and (sites := read_sites(relay.database))):
                return None
            identity = identify(relay, name)
        except (DatabaseError, SchemaError):
            return None  # The relay's own report says why.
    site, home = identity.site, identity.survey.home
    if identity.difference:
        raise CheckFailedError(
            _("it seems to be another site: {difference}", difference=identity.difference),
            ReasonCode.OTHER_SITE.advice,
        )
    if site.name != name:
        return ok(_("it is the site that was named {name}, and keeps its history", name=site.name))
    for twin in sites.values():
        if twin.name != name and is_placed(settings, twin) and is_same_address(twin.home, home):
            return note(
                _("it is the same site as {name}; nothing is posted or sent twice", name=twin.name)
            )
    if site.home and home and site.home != home:
        return ok(
            _("it has moved from {old} to {new}, and keeps its history", old=site.home, new=home)
        )
    return None


def check_history(settings: Settings, name: str, timeout: float) -> CheckResult | None:
    """Whether the site has posts of ours that the database does not know."""
    relay = _looking(settings, timeout)
    with closing(relay.database), suppress(DatabaseError, SchemaError, RemoteError):
        posts = newest_posts(relay, name)
        if relay.database.file and not relay.database.file.exists():
            is_used = any(map(seems_ours, posts))
            text = _("pressrelay has posted here before, but there is no database")
            return note(text, ReasonCode.NEW_DATABASE.advice) if is_used else None
        if is_current(relay.database):
            with relay.database.reading() as session:
                error = first_unknown(relay, session, name, posts)
            return note(error.detail, error.code.advice) if error else None
    return None


def _looking(settings: Settings, timeout: float) -> Relay:
    worker = settings.worker.model_copy(update={"request_timeout_seconds": timeout})
    return Relay(settings.model_copy(update={"worker": worker}), dry_run=True)
