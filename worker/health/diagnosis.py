"""Works out what is wrong, for `status`, alerts, metrics and the console alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from urllib.parse import urlencode

from shared.core.language import _, joined, ngettext
from shared.core.wording import moment, sentences
from shared.settings.announce import AnnounceRoute
from shared.settings.mirror import MirrorRoute
from shared.settings.root import Settings, grouped
from shared.store.health.snapshot import Group, HealthSnapshot
from shared.store.mirror.tables import CONFLICT
from shared.store.outbox.feeds import unlisted_types
from shared.store.tables import Failing
from worker.engine.routes import (
    all_routes,
    channel_label,
    is_crosspost_route,
    item_kind,
    route_label,
)
from worker.health.alarms import alarm_problems
from worker.health.problem import Level, Problem
from worker.health.processes import process_problems
from worker.health.reception import reception_problems
from worker.health.stops import stop_advice, stop_all_clear, stop_headline

_MOST_CAUSES_PER_ROUTE = 3


def diagnose(
    settings: Settings, snapshot: HealthSnapshot, *, least: Level = Level.NOTICE
) -> list[Problem]:
    """The problems of at least that level, the gravest first."""
    found = [
        *process_problems(settings, snapshot),
        *reception_problems(settings, snapshot),
        *alarm_problems(settings, snapshot),
        *_sites(settings, snapshot),
        *_sources(settings, snapshot),
        *_channels(settings, snapshot),
    ]
    explained = {route for problem in found if problem.page for route in problem.routes}
    found += [
        *_retrying([g for g in snapshot.retrying if g.route not in explained], snapshot),
        *_stopped(snapshot),
        *_settling(snapshot),
        *_twins(snapshot),
        *_routes(settings, snapshot),
    ]
    found = [_unless_quiet(problem, settings, snapshot.now) for problem in found]
    return sorted((p for p in found if p.level >= least), key=lambda problem: -problem.level)


def _unless_quiet(problem: Problem, settings: Settings, now: float) -> Problem:
    """In quiet hours no new message is tried, so nothing can show that a failure has passed."""
    kind = problem.cause.partition(":")[0]
    if problem.level is not Level.PASSING or kind not in ("channel", "source", "retrying"):
        return problem
    routes = map(settings.outgoing_routes.get, problem.routes)
    is_quiet = all(r and not r.has_urgent_posts and r.quiet_until(now) > now for r in routes)
    return replace(problem, is_paused=True) if is_quiet else problem


def _sites(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    """One for a site, however many routes it holds up."""
    for name in settings.sites:
        routes: list[MirrorRoute | AnnounceRoute] = [
            *settings.mirror_by_site.get(name, ()),
            *settings.announce_by_site.get(name, ()),
        ]
        failing = {r.key: row for r in routes if (row := _site_failure(r, snapshot)) and row.reason}
        if failing:
            key, row = next(iter(failing.items()))
            outage = Problem(
                Level.PASSING,
                _("Site {name} is not answering properly", name=name),
                advice=_(
                    "Check that the site is up. Nothing is lost: work goes on when it answers."
                ),
                cause=f"site:{name}",
                all_clear=_("Site {name} answers again.", name=name),
                routes=tuple(failing),
                page=_page(key),
            )
            yield _outage_or_refusal(outage, row, _("Site {name}", name=name), snapshot)


def _site_failure(route: MirrorRoute | AnnounceRoute, snapshot: HealthSnapshot) -> Failing | None:
    """A stored failure is current only while there is work that would clear it."""
    has_work = route.key in snapshot.waiting
    if isinstance(route, MirrorRoute):
        return snapshot.sites.get(route.site) if has_work else None
    feed = snapshot.feeds.get(route.key)
    if feed and feed.reason and (has_work or unlisted_types(route, feed)):
        return feed
    return snapshot.polls.get(route.site)


def _sources(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    for key in (route.key for route in settings.crosspost):
        if (feed := snapshot.feeds.get(key)) and feed.reason and key in snapshot.waiting:
            label = route_label(key, snapshot.titles)
            outage = Problem(
                Level.PASSING,
                _("Telegram gives no files, so crossposts wait ({label})", label=label),
                advice=_(
                    "They are tried again by themselves. If it lasts, run `pressrelay doctor`."
                ),
                cause=f"source:{key}",
                all_clear=_("Crossposts no longer wait for files ({label}).", label=label),
                routes=(key,),
                page=_page(key, "pending"),
            )
            yield _outage_or_refusal(outage, feed, joined("", ("Telegram (", label, ")")), snapshot)


def _channels(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    for key, channel in snapshot.channels.items():
        routes = [route.key for route in settings.outgoing_by_channel.get(key, ())]
        if channel.reason and (routes := [route for route in routes if route in snapshot.waiting]):
            name = channel_label(key, snapshot.titles)
            outage = Problem(
                Level.PASSING,
                _("Announcements to {name} have to wait", name=name),
                advice=_(
                    "They are tried again by themselves. If it lasts, run `pressrelay doctor`."
                ),
                cause=f"channel:{key}",
                all_clear=_("Announcements to {name} no longer wait.", name=name),
                routes=tuple(routes),
                page=_page(routes[0], "pending"),
            )
            if any(map(is_crosspost_route, routes)):
                outage = replace(
                    outage,
                    headline=_("Posts to {name} have to wait", name=name),
                    all_clear=_("Posts to {name} no longer wait.", name=name),
                )
            yield _outage_or_refusal(outage, channel, name, snapshot)


def _outage_or_refusal(
    outage: Problem, row: Failing, name: str, snapshot: HealthSnapshot
) -> Problem:
    is_paused = snapshot.are_paused(*outage.routes)
    outage = replace(outage, reason=row.explanation, since=row.failing_since, is_paused=is_paused)
    outage = replace(outage, holds_up=outage.routes)
    if not row.needs_setup:
        return outage
    return replace(
        outage,
        level=Level.URGENT,
        headline=_("{what} refuses pressrelay", what=name),
        advice=_(
            "`pressrelay doctor` names the fix. Reload after changing the settings; what waits "
            "then goes out by itself."
        ),
        cause=f"{outage.cause}:refusal",
        all_clear=_("{what} no longer refuses pressrelay.", what=name),
    )


def _by_route(groups: Sequence[Group]) -> Iterable[tuple[str, list[Group]]]:
    return grouped(groups, attrgetter("route")).items()


def _retrying(groups: Sequence[Group], snapshot: HealthSnapshot) -> Iterator[Problem]:
    for route, ours in _by_route(groups):
        label = route_label(route, snapshot.titles)
        yield Problem(
            Level.PASSING,
            stop_headline(route, "retrying", _size(ours), label),
            ours[0].reason,
            _("The other items go on. `pressrelay list` shows which ones wait, and why."),
            cause=f"retrying:{route}",
            all_clear=_("Nothing is being tried again any more ({label}).", label=label),
            routes=(route,),
            is_paused=snapshot.are_paused(route),
            page=_page(route, ours[0].state),
        )


def _settling(snapshot: HealthSnapshot) -> Iterator[Problem]:
    """It raises no alert: within minutes each is found, or needs a person."""
    for route, ours in _by_route(snapshot.settling):
        yield Problem(
            Level.PASSING,
            stop_headline(route, "unconfirmed", _size(ours), route_label(route, snapshot.titles)),
            ours[0].reason,
            _(
                "The answer was lost, so pressrelay is looking in the channel. What it does not "
                "find will need your decision."
            ),
            routes=(route,),
            page=_page(route, "uncertain"),
        )


def _twins(snapshot: HealthSnapshot) -> Iterator[Problem]:
    for route, ours in _by_route(snapshot.twins):
        label = route_label(route, snapshot.titles)
        yield Problem(
            Level.NOTICE,
            _("A message was in its channel twice for a while ({label})", label=label),
            _("it was sent again, and then the first request arrived after all"),
            _(
                "The item's warning says whether the second was deleted. A longer "
                "resend_after_seconds makes this rarer."
            ),
            cause=f"twin:{route}",
            all_clear=_("No message has gone out twice for a day ({label}).", label=label),
            newest_at=max(group.newest_at or 0 for group in ours),
            routes=(route,),
            page=_page(route, "sent"),
        )


def _stopped(snapshot: HealthSnapshot) -> Iterator[Problem]:
    """One for each route and state; of failed items, one for each reason code."""
    by_stop: dict[tuple[str, str], dict[str, list[Group]]] = {}
    for group in snapshot.stopped:
        causes = by_stop.setdefault((group.route, group.state), {})
        code = (group.state == "failed" and group.reason_code) or ""
        if code not in causes and len(causes) >= _MOST_CAUSES_PER_ROUTE:
            code = "others"
        causes.setdefault(code, []).append(group)
    for (route, state), causes in by_stop.items():
        label = route_label(route, snapshot.titles)
        for code, alike in causes.items():
            yield Problem(
                Level.NOTICE if state == CONFLICT else Level.URGENT,
                stop_headline(route, state, _size(alike), label),
                alike[0].reason,
                stop_advice(route, state),
                cause=f"{state}:{route}:{code}",
                all_clear=stop_all_clear(route, state, label, alike[0].reason if code else None),
                newest_at=max(group.newest_at or 0 for group in alike) or None,
                routes=(route,),
                page=_page(route, state),
            )


def _routes(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    routes = all_routes(settings)
    for key in routes:
        if snapshot.are_paused(key):
            yield Problem(Level.INFO, _("Route {key}", key=key), _("it is paused"))
    for group in snapshot.timed:
        reason = ngettext(
            "{count} announcement waits for the time that an editor chose, {time}",
            "{count} announcements wait for times that editors chose, the last until {time}",
            group.size,
            time=moment(group.newest_at or 0),
        )
        yield Problem(Level.INFO, _("Route {key}", key=group.route), reason)
    for key, route in settings.announce_routes.items():
        if unlisted_types(route, snapshot.feeds.get(key)):
            advice = _("A running relay does that as soon as the site answers.")
            headline = _("Route {key} has yet to list its site's older articles", key=key)
            yield Problem(Level.INFO, headline, advice=advice)
    for key in sorted(snapshot.waiting.keys() - routes.keys()):
        # As long as its site is there, a worker settles such a publication.
        site = key.split(":")[1]
        is_reached = site in settings.sites and not snapshot.are_paused(key)
        if item_kind(key) == "publication" and is_reached:
            continue
        advice = _(
            "Put the route back and reload, or drop its items with `pressrelay resolve --drop`."
        )
        if site not in settings.sites and not is_crosspost_route(key):
            advice = sentences(
                advice, _("`pressrelay forget {site}` removes all records of its site.", site=site)
            )
        label = route_label(key, snapshot.titles)
        yield Problem(
            Level.PASSING,
            _("Work waits on {label}, which is no longer in the settings", label=label),
            advice=advice,
            cause=f"lost:{key}",
            all_clear=_("No work is stranded on {label} any more.", label=label),
            page=_page(key),
            holds_up=(key,),
        )


def _size(groups: Sequence[Group]) -> int:
    return sum(group.size for group in groups)


def _page(route: str, state: str = "") -> str:
    return f"{item_kind(route)}s?{urlencode({'route': route, 'state': state})}"
