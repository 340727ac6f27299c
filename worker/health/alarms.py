"""Says what each alarm on a site means."""

from collections.abc import Iterator

from shared.core.language import _
from shared.core.reasons import ReasonCode, explain
from shared.settings.root import Settings
from shared.settings.tables import AnyRoute
from shared.store.alarms import RIVAL_ON, STOPS_MIRROR, STOPS_SENDS
from shared.store.health.snapshot import HealthSnapshot
from worker.engine.routes import route_label
from worker.health.problem import Level, Problem


def alarm_problems(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    for alarm in snapshot.alarms:
        if alarm.site in settings.sites:
            routes: list[AnyRoute] = [
                *(
                    settings.mirror_by_site.get(alarm.site, ())
                    if alarm.reason_code in STOPS_MIRROR
                    else ()
                ),
                *(
                    settings.announce_by_site.get(alarm.site, ())
                    if alarm.reason_code in STOPS_SENDS
                    else ()
                ),
            ]
            yield Problem(
                Level.URGENT if alarm.reason_code in STOPS_SENDS else Level.NOTICE,
                _headline(alarm.reason_code, alarm.site),
                alarm.explanation,
                cause=f"site:{alarm.site}:{alarm.reason_code}",
                all_clear=_("Site {site} and the database agree again.", site=alarm.site),
                since=alarm.raised_at,
                holds_up=tuple(route.key for route in routes),
            )
    for key in (route.key for route in settings.crosspost):
        if stop := snapshot.value(RIVAL_ON + key):
            label = route_label(key, snapshot.titles)
            yield Problem(
                Level.URGENT,
                _("A second relay seems to be running, so crossposts wait ({label})", label=label),
                explain(ReasonCode.RIVAL, stop["reason"]),
                cause=f"rival:{key}",
                all_clear=_("The second relay is gone ({label}).", label=label),
                routes=(key,),
                holds_up=(key,),
            )


def _headline(code: str, site: str) -> str:
    headlines: dict[str, str] = {
        ReasonCode.OTHER_SITE: _(
            "Site {site} seems to be another site, so its routes are stopped", site=site
        ),
        ReasonCode.RIVAL: _(
            "A second relay seems to be running, so the routes of site {site} wait", site=site
        ),
        ReasonCode.OTHER_RELAY: _(
            "Site {site} belongs to another relay, so this one leaves it alone", site=site
        ),
        ReasonCode.UNKNOWN_WORK: _(
            "The database has missed work on site {site}, so its announcements wait", site=site
        ),
        ReasonCode.NEW_DATABASE: _(
            "The database is new, but pressrelay has worked on site {site} before", site=site
        ),
        ReasonCode.SITE_RESTORED: _(
            "Site {site} seems to have been restored from a backup", site=site
        ),
    }
    return headlines[code]
