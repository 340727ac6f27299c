"""Finds the causes of trouble in a survey. The console and the alerts show the same ones."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from urllib.parse import urlencode

from shared.core.wording import counted
from shared.settings.mirror import MirrorRoute
from shared.settings.root import Settings
from shared.store.health.snapshot import Conflicts, Group, HealthSnapshot
from shared.store.key_values import presence_key
from shared.store.mirror.tables import CONFLICT
from worker.engine.routes import MESSENGERS, AnyRoute, all_routes, route_label
from worker.health.problem import ALERT_PROBLEM, LAST_LOOK, Level, Problem, look_seconds
from worker.health.reception import reception_concerns

_MOST_CAUSES_PER_ROUTE = 3
_MISSED_LOOKS = 10
_NOUNS = {"publication": "post", "announcement": "announcement"}
_REFUSED = re.compile(r"answered 40[13]\b")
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
}


def find_concerns(settings: Settings, survey: HealthSnapshot) -> list[Problem]:
    """The gravest first."""
    found = [
        *reception_concerns(settings, survey),
        *_sites(settings, survey),
        *_channels(settings, survey),
    ]
    explained = {route for concern in found if concern.page for route in concern.routes}
    found += _retrying([g for g in survey.retrying if g.route not in explained], survey)
    found += [
        *_stopped(survey),
        *map(conflict_concern, survey.conflicts),
        *_lost_routes(settings, survey),
    ]
    return sorted(found, key=lambda concern: -concern.level)


def own_concerns(settings: Settings, survey: HealthSnapshot) -> Iterator[Problem]:
    """Trouble with the watch itself, of which no alert can tell."""
    silences = {role: survey.age(presence_key(role)) for role in ("worker", "beat")}
    longest = 2 * settings.worker.publication_lease_seconds
    absent = [role for role, seconds in silences.items() if seconds is None or seconds > longest]
    for role in absent:
        advice = f"Start `pressrelay {role if settings.broker_url else 'run'}`."
        yield _own(f"No {role} is running", f"{advice} If it stopped by itself, its log says why.")
    if not absent and (survey.age(LAST_LOOK) or 0) > _MISSED_LOOKS * look_seconds(settings):
        yield _own("The workers get no tasks", "The broker may be down; run `pressrelay doctor`.")
    if settings.telegram.alert_chat is not None and (problem := survey.value(ALERT_PROBLEM)):
        advice = "Check telegram.alert_chat, and press Start in your chat with the bot."
        yield _own("Alerts cannot be sent", advice, problem, stops_all=False)


def _own(
    headline: str, advice: str, reason: str | None = None, *, stops_all: bool = True
) -> Problem:
    return Problem(
        cause=headline,
        level=Level.URGENT,
        headline=headline,
        reason=reason,
        advice=advice,
        all_clear="",
        stops_all=stops_all,
    )


def _sites(settings: Settings, survey: HealthSnapshot) -> Iterator[Problem]:
    """One for a site, however many routes it holds up."""
    for name in settings.sites:
        routes = [route for route in all_routes(settings).values() if route.site == name]
        problems = {r.key: problem for r in routes if (problem := _site_problem(r, survey))}
        if not problems:
            continue
        key, reason = next(iter(problems.items()))
        state = survey.sites[name] if key.startswith("mirror:") else None
        outage = Problem(
            cause=f"site:{name}",
            level=Level.PASSING,
            headline=f"Site {name} is not answering properly",
            reason=reason,
            advice="Check that the site is up. Nothing is lost: work goes on when it answers.",
            all_clear=f"Site {name} answers again.",
            since=state.failing_since if state else None,
            routes=tuple(problems),
            is_paused=all(map(survey.is_paused, problems)),
            page=_page("publication" if state else "announcement", key),
        )
        needs_setup = state.needs_setup if state else _REFUSED.search(reason)
        yield _as_refusal(outage, f"Site {name}") if needs_setup else outage


def _site_problem(route: AnyRoute, survey: HealthSnapshot) -> str | None:
    """A stored problem is current only while there is work that would clear it."""
    has_work = route.key in survey.waiting
    if isinstance(route, MirrorRoute):
        site = survey.sites.get(route.site)
        return site.explanation if site and has_work else None
    feed, watch = survey.feeds.get(route.key), survey.watches.get(route.site)
    if feed and feed.explanation and (has_work or set(route.post_types) - set(feed.listed_types)):
        return feed.explanation
    return watch.explanation if watch else None


def _channels(settings: Settings, survey: HealthSnapshot) -> Iterator[Problem]:
    for key, channel in survey.channels.items():
        routes = [r.key for r in settings.announce if r.channel == key and r.key in survey.waiting]
        if not (channel.explanation and routes):
            continue
        messenger, _, chat = key.partition(":")
        name = f"{MESSENGERS[messenger]} {chat}"
        outage = Problem(
            cause=f"channel:{key}",
            level=Level.PASSING,
            headline=f"Announcements to {name} have to wait",
            reason=channel.explanation,
            advice="They are tried again by themselves. If it lasts, run `pressrelay doctor`.",
            all_clear=f"Announcements to {name} no longer wait.",
            since=channel.failing_since,
            routes=tuple(routes),
            is_paused=all(map(survey.is_paused, routes)),
            page=_page("announcement", routes[0], "pending"),
        )
        yield _as_refusal(outage, name) if channel.needs_setup else outage


def _as_refusal(outage: Problem, name: str) -> Problem:
    return replace(
        outage,
        cause=f"{outage.cause}:refusal",
        level=Level.URGENT,
        headline=f"{name} refuses pressrelay",
        advice="`pressrelay doctor` names the fix. Restart after changing the settings; "
        "what waits then goes out by itself.",
        all_clear=f"{name} no longer refuses pressrelay.",
    )


def _retrying(groups: Sequence[Group], survey: HealthSnapshot) -> Iterator[Problem]:
    for route in dict.fromkeys(group.route for group in groups):
        ours = [group for group in groups if group.route == route]
        yield Problem(
            cause=f"retrying:{route}",
            level=Level.PASSING,
            headline=f"{_items(ours)} being tried again ({route_label(route)})",
            reason=ours[0].reason,
            advice="The other items go on. `pressrelay list` shows which ones wait, and why.",
            all_clear=f"Nothing is being tried again any more ({route_label(route)}).",
            routes=(route,),
            is_paused=survey.is_paused(route),
            page=_page(ours[0].kind, route, ours[0].state),
        )


def _stopped(survey: HealthSnapshot) -> Iterator[Problem]:
    by_stop: dict[tuple[str, str], dict[str, list[Group]]] = {}
    for group in survey.stopped:
        causes = by_stop.setdefault((group.route, group.state), {})
        gist = _gist(group.reason or "") if group.state == "failed" else ""
        # Reasons that differ for each item must not become a message each.
        if gist not in causes and len(causes) >= _MOST_CAUSES_PER_ROUTE:
            gist = "others"
        causes.setdefault(gist, []).append(group)
    for (route, state), causes in by_stop.items():
        what, advice = _STOPS[state]
        if state == "held" and route.startswith("mirror:"):
            advice = "Accept or retire them in the console, or correct the route."
        for gist, alike in causes.items():
            first, label = alike[0], route_label(route)
            why = f" for this reason: {first.reason}" if gist else "."
            yield Problem(
                cause=f"{state}:{route}:{gist}",
                level=Level.URGENT,
                headline=f"{_items(alike)} {what} ({label})",
                reason=first.reason,
                advice=advice,
                all_clear=f"No {state} {_NOUNS[first.kind]} is left ({label}){why}",
                newest_at=survey.last_uncertain.get(route) if state == "uncertain" else None,
                routes=(route,),
                page=_page(first.kind, route, state),
            )


def conflict_concern(found: Conflicts) -> Problem:
    label = route_label(found.route)
    return Problem(
        cause=f"{CONFLICT}:{found.route}",
        level=Level.NOTICE,
        headline=f"{counted(found.size, 'post')} changed on the site and in Telegram ({label})",
        advice="The site's version stays. `pressrelay list --state conflict` names them. Choose "
        "in the console, or with `pressrelay resolve` and --use-telegram or --keep-site.",
        all_clear=f"No conflict between the site and Telegram is left ({label}).",
        newest_at=found.newest_at,
        routes=(found.route,),
        page=_page("publication", found.route, CONFLICT),
    )


def _lost_routes(settings: Settings, survey: HealthSnapshot) -> Iterator[Problem]:
    for route in sorted(survey.waiting.keys() - all_routes(settings).keys()):
        is_mirror = route.startswith("mirror:")
        # As long as its site is there, a worker settles such a publication.
        if is_mirror and route.split(":")[1] in settings.sites:
            continue
        yield Problem(
            cause=f"lost:{route}",
            level=Level.PASSING,
            headline=f"Work waits on {route_label(route)}, which is no longer in the settings",
            advice="Put the route back and restart. Announcements can be dropped instead.",
            all_clear=f"No work is stranded on {route_label(route)} any more.",
            page=_page("publication" if is_mirror else "announcement", route),
        )


def _gist(reason: str) -> str:
    """Names a reason without its particulars, which follow a colon or are ids."""
    gist = re.sub(r"(?<!answered )\b\d+", "", reason.partition(": ")[0])
    return sha256(gist.encode()).hexdigest()[:12]


def _items(groups: Sequence[Group]) -> str:
    return counted(sum(group.size for group in groups), _NOUNS[groups[0].kind])


def _page(kind: str, route: str, state: str = "") -> str:
    return f"{kind}s?{urlencode({'route': route, 'state': state})}"
