"""The commands that show what the relay is doing."""

from typing import Annotated, Any

import typer

from shared.core.errors import UsageError
from worker.cli.common import AsJson, Config, open_relay, print_json, say

commands = typer.Typer()
PANEL = "Operating"


@commands.command(rich_help_panel=PANEL)
def status(as_json: AsJson = False, config: Config = None) -> None:
    """Count the items by state, and say why any wait."""
    from worker.health.status import status_report, stoppage

    report = status_report(relay := open_relay(config))
    if as_json:
        print_json(report)
        return
    say(f"Pending: {report['pending']:,}")
    for kind in ("publications", "announcements"):
        counts = ", ".join(f"{count:,} {state}" for state, count in report[kind].items())
        say(f"{kind.capitalize()}: {counts or 'none'}")
    for problem in report["problems"]:
        say(problem)
    if report["pending"] and (reason := stoppage(relay)):
        say(reason)


@commands.command("list", rich_help_panel=PANEL)
def list_command(
    state: Annotated[
        str | None, typer.Option("--state", metavar="STATE", help="Only items in this state.")
    ] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """List the items, oldest first, with their reasons and warnings."""
    from worker.health.status import STATES, list_items

    if state is not None and state not in STATES:
        raise UsageError(f"there is no state {state!r}; use one of {', '.join(STATES)}")
    items = list_items(open_relay(config), state)
    if as_json:
        print_json(list(items))
        return
    item = None
    for item in items:
        title = " ".join(item["title"].split())
        say(f"{item['id']:<7} {item['state']:<10} {_place(item)}  {title}  {item['url'] or ''}")
        for note in filter(None, [item["reason"], *item["warnings"]]):
            say(f"{'':<7} {note}")
    if item is None:
        say(f"No item is {state}." if state else "There are no items yet.")


def _place(item: dict[str, Any]) -> str:
    """Of an announcement also its channel and time, by which a person can find it there."""
    if item["kind"] != "announcement":
        return str(item["site"])
    return f"{item['site']} > {item['messenger']}:{item['chat']} {item['sent_at'] or ''}".rstrip()
