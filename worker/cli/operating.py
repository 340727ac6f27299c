"""The commands that act on single items."""

from typing import Annotated

import typer

from shared.errors import UsageError
from worker.cli.common import Config, item_number, open_relay
from worker.cli.inspecting import PANEL

commands = typer.Typer()

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="As `pressrelay list` gives it.")]


@commands.command(rich_help_panel=PANEL)
def retry(ids: Ids, config: Config = None) -> None:
    """Try failed or waiting items again now, and files that could not be had."""
    from shared.store.claims import Selection
    from shared.store.publications import each_publication
    from worker.cli.results import report_publications
    from worker.mirror import operating
    from worker.mirror.draining import publish_now

    relay = open_relay(config)
    numbers = {item: item_number(item, "p") for item in ids}
    wanted = Selection(ids=[number for number in numbers.values() if number is not None])
    known = {row.id for row in each_publication(relay.database, wanted)}
    if unknown := [item for item, number in numbers.items() if number not in known]:
        raise UsageError(f"there is no item {', '.join(unknown)} to retry; see `pressrelay list`")
    rows = publish_now(relay, {row.id for row in operating.retry(relay, known)})
    raise typer.Exit(0 if report_publications(relay, rows) else 1)
