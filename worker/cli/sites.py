"""The command for a site that has left the settings."""

from typing import Annotated

import typer

from shared.core.wording import counted
from worker.cli.common import Config, open_relay, say
from worker.cli.status import PANEL

commands = typer.Typer()


@commands.command(rich_help_panel=PANEL)
def forget(
    site: Annotated[str, typer.Argument(metavar="SITE", help="Its name in the former settings.")],
    config: Config = None,
) -> None:
    """Remove the records of a site that has left the settings. No post or message is touched."""
    from worker.actions import sites

    posts, announcements = sites.forget(open_relay(config), site)
    say(
        f"Site {site} is forgotten, with the records of {counted(posts, 'post')} "
        f"and {counted(announcements, 'announcement')}."
    )
