"""The command that moves the relay to another database."""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from shared.core.wording import counted
from worker.cli.common import Config, read_settings, say, stoppable

if TYPE_CHECKING:
    from shared.settings.root import Settings

commands = typer.Typer()
_VARIABLES = ("PRESSRELAY_DATABASE_URL", "PRESSRELAY_DATABASE_URL_FILE")


@commands.command()
def move_database(
    url: Annotated[
        str, typer.Argument(metavar="URL", help="The new database, written as for database_url.")
    ],
    config: Config = None,
) -> None:
    """Copy everything to another database, and close the old one. Stop the relay first."""
    import tomli_w

    from shared.store.database import Database
    from shared.store.moving.move import move_database
    from worker.cli.progress import progress_bar

    settings = read_settings(config)
    with (
        closing(Database(_with_database(settings, url))) as target,
        closing(Database(settings)) as source,
        stoppable("Run the same command again."),
        progress_bar("Rows copied", None) as bar,
    ):
        counts = move_database(settings, source, target, bar.advance)
    rows = counted(sum(counts.values()), "row")
    say(f"Moved {rows}. The counts agree in all {len(counts)} tables.")
    say(f"{source.name} is closed, and no relay will run on it.")
    address = target.name if target.is_sqlite else _without_passwords(url.strip())
    if variable := next((name for name in _VARIABLES if os.environ.get(name)), None):
        say(f"Change {variable} to give this address, and start the relay:\n  {address}")
    else:
        say(f"Put this at the top of {settings.path or 'the settings'}, and start the relay:")
        say(f"  {tomli_w.dumps({'database_url': address}).strip()}")
    if "***" in address:
        say("Write the password in place of ***.")


def _with_database(settings: "Settings", url: str) -> "Settings":
    from shared.settings.load import check_settings

    folder = settings.path.parent if settings.path else Path.cwd()
    given = check_settings({"database_url": url}, folder=folder, source="URL").database_url
    return settings.model_copy(update={"database_url": given})


def _without_passwords(url: str) -> str:
    if password := urlsplit(url).password:
        url = url.replace(f":{password}@", ":***@", 1)
    base, mark, query = url.partition("?")
    options = (option.partition("=") for option in query.split("&"))
    return (
        base
        + mark
        + "&".join(
            name + sign + ("***" if name.endswith(("password", "secret")) else value)
            for name, sign, value in options
        )
    )
