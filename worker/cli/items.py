"""The commands that act on single items."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from shared.core.errors import UsageError
from shared.core.wording import counted
from worker.cli.announce import Routes
from worker.cli.common import Config, complain, say
from worker.cli.status import PANEL

if TYPE_CHECKING:
    from shared.store.mirror.tables import Publication
    from shared.store.outbox.tables import Delivery
    from worker.actions.deliveries import Resolution
    from worker.cli.reporter import Reporter
    from worker.engine.relay import Relay

commands = typer.Typer()

_ID_HELP = "As `pressrelay list` gives it."
_ONLY_ON_PURPOSE = ", and is never sent twice unless you use `pressrelay resolve --send-again`"
_ADVICE = {
    "uncertain": "; it may have arrived, so look, and use `pressrelay resolve`",
    "held": "; use `pressrelay resolve`",
    "pending": "; `pressrelay retry` tries it now",
    "sending": "; wait for its answer",
    **dict.fromkeys(("sent", "retracted", "deleted"), _ONLY_ON_PURPOSE),
}
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help=_ID_HELP)]


@commands.command(rich_help_panel=PANEL)
def retry(
    ids: Ids = None,
    failed: Annotated[bool, typer.Option("--failed", help="Every failed item.")] = False,
    config: Config = None,
) -> None:
    """Try failed or waiting items again now, and files that could not be had; accept held posts."""
    from shared.store.mirror.publications import each_publication
    from worker.actions import deliveries, publications
    from worker.cli.reporter import reporting

    if bool(ids) == failed:
        raise UsageError("give either ids, such as p12 or a7, or --failed")
    with reporting(config) as reporter:
        relay = reporter.relay
        if ids:
            posts, others = _publications(relay, ids)
            announcements = _announcements(relay, others, "retry", deliveries.RETRIABLE)
        else:
            posts = {row.id: row for row in each_publication(relay.database, state="failed")}
            announcements = deliveries.ids_in_state(relay, "failed")
        queued = deliveries.retry(relay, announcements)
        due = {row.id for row in publications.retry(relay, posts, accept_held=not failed)}
        if not (due or queued):
            say("There is nothing to try again.")
        reporter.publish(due)
        reporter.deliver(queued)


@commands.command(rich_help_panel=PANEL)
def resolve(
    ids: Ids = None,
    sent: Annotated[bool, typer.Option("--sent", help="It is in the channel.")] = False,
    resend: Annotated[bool, typer.Option("--resend", help="It is not there: send it.")] = False,
    drop: Annotated[bool, typer.Option("--drop", help="Never send it.")] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Edit a sent message to match its article or post.")
    ] = False,
    delete: Annotated[
        bool, typer.Option("--delete", help="Delete a sent message from its channel.")
    ] = False,
    send_again: Annotated[
        bool, typer.Option("--send-again", help="Send a new message. An earlier one stays.")
    ] = False,
    held: Annotated[
        bool, typer.Option("--held", help="Every held announcement, and every held deletion.")
    ] = False,
    routes: Routes = None,
    use_telegram: Annotated[
        bool, typer.Option("--use-telegram", help="In a conflict, apply the author's change.")
    ] = False,
    keep_site: Annotated[
        bool, typer.Option("--keep-site", help="In a conflict, keep the editor's change.")
    ] = False,
    config: Config = None,
) -> None:
    """Settle uncertain or held announcements, correct sent ones, and settle posts' conflicts."""
    from worker.actions import deliveries
    from worker.cli.reporter import reporting

    flags = (sent, resend, drop, update, delete, send_again)
    chosen = [v for v, given in zip(deliveries.Resolution, flags, strict=True) if given]
    if len(chosen) + use_telegram + keep_site != 1:
        raise UsageError(
            "give one of --sent, --resend and --drop; for a sent message --update, --delete or "
            "--send-again; or for a post --use-telegram or --keep-site"
        )
    is_correction = update or delete or send_again
    if is_correction and (not ids or held or routes):
        raise UsageError("give the ids of announcements, such as a7, and no --held or --route")
    if not chosen and (not ids or held or routes):
        raise UsageError("give the ids of posts, such as p12, and neither --held nor --route")
    if bool(ids) == held or (routes and not held):
        raise UsageError("give either ids, such as a7, or --held; --route goes with --held")
    with reporting(config) as reporter:
        if ids and not chosen:
            _resolve_conflicts(reporter, ids, use_telegram)
            return
        if ids and is_correction:
            _correct(reporter, ids, chosen[0])
            return
        _settle(reporter, ids or None, routes, chosen[0])


@commands.command(rich_help_panel=PANEL)
def retire(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help=_ID_HELP)], config: Config = None
) -> None:
    """Move mirrored posts to the site's trash. No edit or import brings them back."""
    from worker.actions import publications
    from worker.cli.reporter import delivery_name, reporting

    with reporting(config) as reporter:
        posts, others = _publications(reporter.relay, ids)
        if unknown := ", ".join(others):
            raise UsageError(f"there is no mirrored post {unknown}; see `pressrelay list`")
        for row in posts.values():
            if why := publications.why_not_retire(reporter.relay, row):
                reporter.fail(f"p{row.id} cannot be moved to the trash: {why}")
        retired = publications.retire(reporter.relay, [*posts])
        staying, going = publications.left_by_retiring(reporter.relay, retired)
        reporter.publish([row.id for row in retired])
        for left in staying:
            say(
                f"{delivery_name(left)} announces it, and stays there as outdated; "
                f"to delete it, run `pressrelay resolve a{left.id} --delete`"
            )
        for left in going:
            say(f"{delivery_name(left)} announces it, and a running relay will retract it")
        for copy in publications.crossposts_left(reporter.relay, retired):
            say(
                f"{delivery_name(copy)} is a crosspost of it, and stays; "
                f"to delete it, run `pressrelay resolve a{copy.id} --delete`"
            )


def _settle(
    reporter: "Reporter", ids: list[str] | None, routes: list[str] | None, resolution: "Resolution"
) -> None:
    """These items, or else all that are held."""
    from worker.actions import deliveries

    relay = reporter.relay
    sent, resend, drop = (resolution == name for name in ("sent", "resend", "drop"))
    settled = _settle_deletions(reporter, ids, routes, follow=resend) if resend or drop else set()
    if settled:
        ids = ids and [item for item in ids if _number(item, "p") not in settled]
        if ids == []:
            return
    if ids:
        posts, others = _publications(relay, ids) if drop else ({}, ids)
        numbers = _announcements(relay, others, "resolve", deliveries.RESOLVABLE, resolution)
        if posts:
            _drop_posts(relay, posts)
        if not others:
            return
    else:
        keys = [*_route_keys(relay, routes)] if routes else [None]
        numbers = [n for key in keys for n in deliveries.ids_in_state(relay, "held", key)]
        if settled and not numbers:
            return
    rows = deliveries.resolve(relay, numbers, resolution)
    outcome = "marked as sent" if sent else "released" if resend else "dropped"
    noun = "crosspost" if rows and all(row.is_crosspost for row in rows) else "announcement"
    say(f"{counted(len(rows), noun)} {outcome}.")
    if resend:
        reporter.deliver(rows)


def _correct(reporter: "Reporter", ids: list[str], resolution: "Resolution") -> None:
    from shared.store.database import clock
    from worker.actions import deliveries

    relay, verb = reporter.relay, resolution.replace("_", " ")
    rows = _deliveries(relay, ids, verb)
    with relay.database.reading() as session:
        now = clock(session)
    for row in rows:
        if why := deliveries.why_not(relay.settings, row, resolution, now):
            advice = _ADVICE.get(row.state, "") if row.state != "sent" else ""
            raise UsageError(f"cannot {verb} a{row.id}: {why}{advice}")
    changed = deliveries.resolve(relay, [row.id for row in rows], resolution)
    for passed in sorted({row.id for row in rows} - {row.id for row in changed}):
        reporter.fail(f"a{passed} has changed meanwhile, and is passed over")
    reporter.deliver(changed)


def _settle_deletions(
    reporter: "Reporter", ids: list[str] | None, names: list[str] | None, *, follow: bool
) -> set[int]:
    """Of the posts among these, or else among all that are held."""
    from shared.store.mirror.publications import each_publication
    from worker.actions import publications
    from worker.engine.routes import match_routes

    relay = reporter.relay
    if ids:
        posts = list(_publications(relay, ids)[0].values())
    else:
        posts = list(each_publication(relay.database, state="held"))
    if names and posts:
        keys = {r.key for r in match_routes(relay.settings, relay.settings.routes, all_of=names)}
        posts = [row for row in posts if row.route in keys]
    rows = publications.settle_deletions(relay, [row.id for row in posts], follow=follow)
    if rows:
        reporter.publish([row.id for row in rows])
    return {row.id for row in rows}


def _drop_posts(relay: "Relay", posts: dict[int, "Publication"]) -> None:
    from worker.actions import publications
    from worker.mirror.lost_routes import has_route

    if routed := [f"p{row.id}" for row in posts.values() if has_route(relay.settings, row)]:
        raise UsageError(
            f"the route of {', '.join(routed)} is still in the settings; use `pressrelay retire`"
        )
    dropped = publications.drop(relay, [*posts])
    say(f"The waiting work of {counted(len(dropped), 'post')} is dropped.")


def _route_keys(relay: "Relay", names: list[str]) -> list[str]:
    """A route that has left the settings goes by its whole key."""
    from worker.engine.routes import item_kind, match_routes

    settings = relay.settings
    if len(names) == 1 and item_kind(names[0]) == "announcement" and names[0].count(":") >= 3:
        known = {key.lower(): key for key in settings.outgoing_routes}
        return [known.get(names[0].lower(), names[0])]
    keys = [route.key for route in match_routes(settings, settings.routes, all_of=names)]
    complain(f"--route matches {', '.join(keys)}")
    return keys


def _resolve_conflicts(reporter: "Reporter", ids: list[str], use_telegram: bool) -> None:
    from shared.store.mirror.tables import RequestedAction
    from worker.actions import publications

    posts, others = _publications(reporter.relay, ids)
    others += [f"p{row.id}" for row in posts.values() if not publications.has_conflict(row)]
    if others:
        raise UsageError(
            f"there is nothing to resolve in {', '.join(others)}; "
            "see `pressrelay list --state conflict`"
        )
    action = RequestedAction.USE_TELEGRAM if use_telegram else RequestedAction.KEEP_SITE
    publications.resolve(reporter.relay, [*posts], action)
    reporter.publish([*posts])


def _number(item: str, letter: str) -> int:
    """The row that an id such as p12 names, or 0 if the id is of another kind."""
    found = re.fullmatch(r"([a-z])([0-9]{1,18})", item.strip().lower())
    if not found:
        raise UsageError(f"{item!r} is not an item's id, such as p12; see `pressrelay list`")
    return int(found[2]) if found[1] == letter else 0


def _publications(relay: "Relay", ids: list[str]) -> tuple[dict[int, "Publication"], list[str]]:
    """The publications among these ids, and the other ids."""
    from shared.store.mirror.claims import Selection
    from shared.store.mirror.publications import each_publication

    selection = Selection(ids=[_number(item, "p") for item in ids])
    rows = {row.id: row for row in each_publication(relay.database, selection)}
    return rows, [item for item in ids if _number(item, "p") not in rows]


def _announcements(
    relay: "Relay",
    ids: list[str],
    verb: str,
    states: tuple[str, ...],
    resolution: "Resolution | None" = None,
) -> list[int]:
    """Checks all the ids before anything is done to one."""
    from worker.actions.deliveries import may_retry_too, why_not

    rows = _deliveries(relay, ids, verb)
    for row in rows:
        if verb == "retry" and may_retry_too(relay.settings, row):
            continue
        if resolution and not why_not(relay.settings, row, resolution, now=0):
            continue
        is_dropped_post = row.is_crosspost and row.state == "dropped"
        if row.state not in states:
            way = f"resolve a{row.id} --resend" if is_dropped_post else f"announce {row.post_id}"
            advice = _ADVICE.get(row.state, f"; to send it, use `pressrelay {way}`")
            if row.is_crosspost and row.state == "skipped":
                advice = f": {row.explanation}"
            raise UsageError(f"cannot {verb} a{row.id}: it is {row.state}{advice}")
    return [row.id for row in rows]


def _deliveries(relay: "Relay", ids: list[str], verb: str) -> list["Delivery"]:
    from shared.store.outbox.claims import make_abandoned_uncertain
    from shared.store.outbox.deliveries import read_deliveries

    make_abandoned_uncertain(relay.database, relay.settings)
    numbers = {item: _number(item, "a") for item in ids}
    rows = {row.id: row for row in read_deliveries(relay.database, numbers.values())}
    if unknown := [item for item, number in numbers.items() if number not in rows]:
        raise UsageError(f"there is no item {', '.join(unknown)} to {verb}; see `pressrelay list`")
    return list(rows.values())
