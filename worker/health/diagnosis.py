"""Works out what is wrong, for `status`, alerts, metrics and the console alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import urlencode

from shared.core.wording import counted
from shared.settings.mirror import MirrorRoute
from shared.settings.root import Settings
from shared.store.health.snapshot import Group, HealthSnapshot
from shared.store.mirror.tables import CONFLICT
from shared.store.outbox.feeds import unlisted_types
from shared.store.tables import Failing
from worker.engine.routes import MESSENGERS, NOUNS, AnyRoute, all_routes, item_kind, route_label
from worker.health.problem import Level, Problem
from worker.health.processes import process_problems
from worker.health.reception import reception_problems

_MOST_CAUSES_PER_ROUTE = 3
_STOPS = {
    "failed": (
        "failed",
        "Fix the cause, then retry in the console or with `pressrelay retry --failed`.",
    ),
    "uncertain": (
        "may or may not have arrived",
        "`pressrelay list --state uncertain` names the articles. Look in the channel, then settle "
        "each in the console or with `pressrelay resolve`. Nothing is sent again unasked.",
    ),
    "held": (
        "held back",
        "Send or drop them in the console, or with `pressrelay resolve --held`.",
    ),
    CONFLICT: (
        "changed on the site and in Telegram",
        "The site's version stays. `pressrelay list --state conflict` names them. Choose "
        "in the console, or with `pressrelay resolve` and --use-telegram or --keep-site.",
    ),
}


def diagnose(
    settings: Settings, snapshot: HealthSnapshot, *, least: Level = Level.NOTICE
) -> list[Problem]:
    """The problems of at least that level, the gravest first."""
    found = [
        *process_problems(settings, snapshot),
        *reception_problems(settings, snapshot),
        *_sites(settings, snapshot),
        *_channels(settings, snapshot),
    ]
    explained = {route for problem in found if problem.page for route in problem.routes}
    found += [
        *_retrying([g for g in snapshot.retrying if g.route not in explained], snapshot),
        *_stopped(snapshot),
        *_routes(settings, snapshot),
    ]
    return sorted((p for p in found if p.level >= least), key=lambda problem: -problem.level)


def _sites(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    """One for a site, however many routes it holds up."""
    for name in settings.sites:
        routes = [route for route in all_routes(settings).values() if route.site == name]
        failing = {r.key: row for r in routes if (row := _site_failure(r, snapshot)) and row.reason}
        if failing:
            key, row = next(iter(failing.items()))
            outage = Problem(
                Level.PASSING,
                f"Site {name} is not answering properly",
                advice="Check that the site is up. Nothing is lost: work goes on when it answers.",
                cause=f"site:{name}",
                all_clear=f"Site {name} answers again.",
                routes=tuple(failing),
                page=_page(key),
            )
            yield _outage_or_refusal(outage, row, f"Site {name}", snapshot)


def _site_failure(route: AnyRoute, snapshot: HealthSnapshot) -> Failing | None:
    """A stored failure is current only while there is work that would clear it."""
    has_work = route.key in snapshot.waiting
    if isinstance(route, MirrorRoute):
        return snapshot.sites.get(route.site) if has_work else None
    feed = snapshot.feeds.get(route.key)
    if feed and feed.reason and (has_work or unlisted_types(route, feed)):
        return feed
    return snapshot.polls.get(route.site)


def _channels(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    for key, channel in snapshot.channels.items():
        routes = [r.key for r in settings.announce if r.channel == key]
        if channel.reason and (routes := [route for route in routes if route in snapshot.waiting]):
            messenger, _, chat = key.partition(":")
            name = f"{MESSENGERS[messenger]} {chat}"
            outage = Problem(
                Level.PASSING,
                f"Announcements to {name} have to wait",
                advice="They are tried again by themselves. If it lasts, run `pressrelay doctor`.",
                cause=f"channel:{key}",
                all_clear=f"Announcements to {name} no longer wait.",
                routes=tuple(routes),
                page=_page(routes[0], "pending"),
            )
            yield _outage_or_refusal(outage, channel, name, snapshot)


def _outage_or_refusal(
    outage: Problem, row: Failing, name: str, snapshot: HealthSnapshot
) -> Problem:
    is_paused = snapshot.are_paused(*outage.routes)
    outage = replace(outage, reason=row.explanation, since=row.failing_since, is_paused=is_paused)
    if not row.needs_setup:
        return outage
    return replace(
        outage,
        level=Level.URGENT,
        headline=f"{name} refuses pressrelay",
        advice="`pressrelay doctor` names the fix. Restart after changing the settings; "
        "what waits then goes out by itself.",
        cause=f"{outage.cause}:refusal",
        all_clear=f"{name} no longer refuses pressrelay.",
    )


def _retrying(groups: Sequence[Group], snapshot: HealthSnapshot) -> Iterator[Problem]:
    for route in dict.fromkeys(group.route for group in groups):
        ours = [group for group in groups if group.route == route]
        yield Problem(
            Level.PASSING,
            f"{_items(ours)} being tried again ({route_label(route)})",
            ours[0].reason,
            "The other items go on. `pressrelay list` shows which ones wait, and why.",
            cause=f"retrying:{route}",
            all_clear=f"Nothing is being tried again any more ({route_label(route)}).",
            routes=(route,),
            is_paused=snapshot.are_paused(route),
            page=_page(route, ours[0].state),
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
        what, advice = _STOPS[state]
        kind, label = item_kind(route), route_label(route)
        if (kind, state) == ("publication", "held"):
            advice = "Accept or retire them in the console, or correct the route."
        stopped = "conflict between the site and Telegram" if state == CONFLICT else ""
        for code, alike in causes.items():
            why = f" for this reason: {alike[0].reason}" if code else "."
            yield Problem(
                Level.NOTICE if state == CONFLICT else Level.URGENT,
                f"{_items(alike)} {what} ({label})",
                alike[0].reason,
                advice,
                cause=f"{state}:{route}:{code}",
                all_clear=f"No {stopped or f'{state} {NOUNS[kind]}'} is left ({label}){why}",
                newest_at=max(group.newest_at or 0 for group in alike) or None,
                routes=(route,),
                page=_page(route, state),
            )


def _routes(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    routes = all_routes(settings)
    for key in routes:
        if snapshot.are_paused(key):
            yield Problem(Level.INFO, f"Route {key}", "it is paused")
    for key, route in settings.announce_routes.items():
        if unlisted_types(route, snapshot.feeds.get(key)):
            advice = "A running relay does that as soon as the site answers."
            headline = f"Route {key} has yet to list its site's older articles"
            yield Problem(Level.INFO, headline, advice=advice)
    for key in sorted(snapshot.waiting.keys() - routes.keys()):
        # As long as its site is there, a worker settles such a publication.
        if item_kind(key) == "publication" and key.split(":")[1] in settings.sites:
            continue
        yield Problem(
            Level.PASSING,
            f"Work waits on {route_label(key)}, which is no longer in the settings",
            advice="Put the route back and restart. Announcements can be dropped instead.",
            cause=f"lost:{key}",
            all_clear=f"No work is stranded on {route_label(key)} any more.",
            page=_page(key),
        )


def _items(groups: Sequence[Group]) -> str:
    return counted(sum(group.size for group in groups), NOUNS[item_kind(groups[0].route)])


def _page(route: str, state: str = "") -> str:
    return f"{item_kind(route)}s?{urlencode({'route': route, 'state': state})}"
