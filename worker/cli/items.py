"""The commands that act on single items."""

from typing import TYPE_CHECKING, Annotated

import typer

from shared.core.errors import UsageError
from shared.core.wording import counted
from worker.cli.announce import Routes, chosen_routes
from worker.cli.common import Config, item_number, open_relay, say
from worker.cli.status import PANEL

if TYPE_CHECKING:
    from worker.engine.relay import Relay

commands = typer.Typer()

Ids = Annotated[
    list[str] | None, typer.Argument(metavar="[ID]...", help="As `pressrelay list` gives it.")
]


@commands.command(rich_help_panel=PANEL)
def retry(
    ids: Ids = None,
    failed: Annotated[bool, typer.Option("--failed", help="Every failed item.")] = False,
    config: Config = None,
) -> None:
    """Try failed or waiting items again now, and files that could not be had; accept held posts."""
    from shared.store.mirror.claims import Selection
    from shared.store.mirror.publications import each_publication
    from worker.actions import deliveries, publications
    from worker.cli.announce_results import deliver_and_report
    from worker.cli.results import publish_and_report

    if bool(ids) == failed:
        raise UsageError("give either ids, such as p12 or a7, or --failed")
    relay = open_relay(config)
    if ids:
        numbers = {item: n for item in ids if (n := item_number(item, "p")) is not None}
        known = each_publication(relay.database, Selection(ids=[*numbers.values()]))
        posts = {row.id for row in known}
        others = [item for item in ids if numbers.get(item) not in posts]
        announcements = _announcements(relay, others, "retry", deliveries.RETRIABLE)
    else:
        posts = {row.id for row in each_publication(relay.database, state="failed")}
        announcements = deliveries.ids_in_state(relay, "failed")
    queued = deliveries.retry(relay, announcements)
    due = {row.id for row in publications.retry(relay, posts, accept_held=not failed)}
    if not (due or queued):
        say("There is nothing to try again.")
    all_well = publish_and_report(relay, due)
    raise typer.Exit(0 if deliver_and_report(relay, queued) and all_well else 1)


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
    from worker.cli.announce_results import deliver_and_report

    chosen = [
        v for v, given in zip(deliveries.Resolution, (sent, resend, drop), strict=True) if given
    ]
    if len(chosen) + use_telegram + keep_site != 1:
        raise UsageError(
            "give one of --sent, --resend and --drop, or for a post --use-telegram or --keep-site"
        )
    if not chosen:
        if not ids or held or routes:
            raise UsageError("give the ids of posts, such as p12, and neither --held nor --route")
        raise typer.Exit(0 if _resolve_conflicts(open_relay(config), ids, use_telegram) else 1)
    if bool(ids) == held or (routes and not held):
        raise UsageError("give either ids, such as a7, or --held; --route goes with --held")
    relay = open_relay(config)
    if ids:
        numbers = _announcements(relay, ids, "resolve", deliveries.RESOLVABLE)
    else:
        keys = [route.key for route in chosen_routes(relay, routes)] if routes else [None]
        numbers = [n for key in keys for n in deliveries.ids_in_state(relay, "held", key)]
    rows = deliveries.resolve(relay, numbers, chosen[0])
    deed = "marked as sent" if sent else "released" if resend else "dropped"
    say(f"{counted(len(rows), 'announcement')} {deed}.")
    raise typer.Exit(0 if not resend or deliver_and_report(relay, rows) else 1)


def _resolve_conflicts(relay: "Relay", ids: list[str], use_telegram: bool) -> bool:
    from shared.store.mirror.claims import Selection
    from shared.store.mirror.publications import each_publication
    from shared.store.mirror.tables import RequestedAction
    from worker.actions import publications
    from worker.cli.results import publish_and_report

    numbers = {item: item_number(item, "p") or 0 for item in ids}
    rows = each_publication(relay.database, Selection(ids=[*numbers.values()]))
    in_conflict = {row.id for row in rows if publications.has_conflict(row)}
    if others := [item for item, number in numbers.items() if number not in in_conflict]:
        raise UsageError(
            f"there is nothing to resolve in {', '.join(others)}; "
            "see `pressrelay list --state conflict`"
        )
    action = RequestedAction.USE_TELEGRAM if use_telegram else RequestedAction.KEEP_SITE
    publications.resolve(relay, in_conflict, action)
    return publish_and_report(relay, in_conflict)


def _announcements(relay: "Relay", ids: list[str], deed: str, states: tuple[str, ...]) -> list[int]:
    """Checks all the ids before anything is done to one."""
    from shared.store.outbox.claims import doubt_abandoned_sends
    from shared.store.outbox.deliveries import read_announcements

    doubt_abandoned_sends(relay.database, relay.settings)
    numbers = {item: item_number(item, "a") or 0 for item in ids}
    rows = {row.id: row for row in read_announcements(relay.database, numbers.values())}
    if unknown := [item for item, number in numbers.items() if number not in rows]:
        raise UsageError(f"there is no item {', '.join(unknown)} to {deed}; see `pressrelay list`")
    for row in rows.values():
        if row.state not in states:
            advice = {
                "uncertain": "; it may have arrived, so look, and use `pressrelay resolve`",
                "held": "; use `pressrelay resolve`",
                "sending": "; wait for its answer",
                "sent": ", and is never sent twice",
                "retracted": ", and is never sent twice",
            }.get(row.state, f"; to send it, use `pressrelay announce {row.post_id}`")
            raise UsageError(f"cannot {deed} a{row.id}: it is {row.state}{advice}")
    return list(rows)
