"""The commands that act on single items."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from shared.core.errors import UsageError
from shared.core.wording import counted
from worker.cli.announce import Routes, chosen_routes
from worker.cli.common import Config, say
from worker.cli.status import PANEL

if TYPE_CHECKING:
    from shared.store.mirror.tables import Publication
    from worker.cli.reporter import Reporter
    from worker.engine.relay import Relay

commands = typer.Typer()

_ID_HELP = "As `pressrelay list` gives it."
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
    held: Annotated[bool, typer.Option("--held", help="Every held announcement.")] = False,
    routes: Routes = None,
    use_telegram: Annotated[
        bool, typer.Option("--use-telegram", help="In a conflict, apply the author's change.")
    ] = False,
    keep_site: Annotated[
        bool, typer.Option("--keep-site", help="In a conflict, keep the editor's change.")
    ] = False,
    config: Config = None,
) -> None:
    """Settle announcements that are uncertain or held, and posts that are in conflict."""
    from worker.actions import deliveries
    from worker.cli.reporter import reporting

    chosen = [
        v for v, given in zip(deliveries.Resolution, (sent, resend, drop), strict=True) if given
    ]
    if len(chosen) + use_telegram + keep_site != 1:
        raise UsageError(
            "give one of --sent, --resend and --drop, or for a post --use-telegram or --keep-site"
        )
    if not chosen and (not ids or held or routes):
        raise UsageError("give the ids of posts, such as p12, and neither --held nor --route")
    if bool(ids) == held or (routes and not held):
        raise UsageError("give either ids, such as a7, or --held; --route goes with --held")
    with reporting(config) as reporter:
        relay = reporter.relay
        if ids and not chosen:
            _resolve_conflicts(reporter, ids, use_telegram)
            return
        if ids:
            numbers = _announcements(relay, ids, "resolve", deliveries.RESOLVABLE)
        else:
            keys = [route.key for route in chosen_routes(relay, routes)] if routes else [None]
            numbers = [n for key in keys for n in deliveries.ids_in_state(relay, "held", key)]
        rows = deliveries.resolve(relay, numbers, chosen[0])
        outcome = "marked as sent" if sent else "released" if resend else "dropped"
        say(f"{counted(len(rows), 'announcement')} {outcome}.")
        if resend:
            reporter.deliver(rows)


@commands.command(rich_help_panel=PANEL)
def retire(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help=_ID_HELP)], config: Config = None
) -> None:
    """Move mirrored posts to the site's trash. No edit or import brings them back."""
    from worker.actions import publications
    from worker.cli.reporter import reporting

    with reporting(config) as reporter:
        posts, others = _publications(reporter.relay, ids)
        if unknown := ", ".join(others):
            raise UsageError(f"there is no mirrored post {unknown}; see `pressrelay list`")
        publications.retire(reporter.relay, [*posts])
        reporter.publish([*posts])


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


def _announcements(relay: "Relay", ids: list[str], verb: str, states: tuple[str, ...]) -> list[int]:
    """Checks all the ids before anything is done to one."""
    from shared.store.outbox.claims import make_abandoned_uncertain
    from shared.store.outbox.deliveries import read_deliveries

    make_abandoned_uncertain(relay.database, relay.settings)
    numbers = {item: _number(item, "a") for item in ids}
    rows = {row.id: row for row in read_deliveries(relay.database, numbers.values())}
    if unknown := [item for item, number in numbers.items() if number not in rows]:
        raise UsageError(f"there is no item {', '.join(unknown)} to {verb}; see `pressrelay list`")
    for row in rows.values():
        if row.state not in states:
            advice = {
                "uncertain": "; it may have arrived, so look, and use `pressrelay resolve`",
                "held": "; use `pressrelay resolve`",
                "sending": "; wait for its answer",
                "sent": ", and is never sent twice",
                "retracted": ", and is never sent twice",
            }.get(row.state, f"; to send it, use `pressrelay announce {row.post_id}`")
            raise UsageError(f"cannot {verb} a{row.id}: it is {row.state}{advice}")
    return list(rows)
