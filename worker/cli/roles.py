"""The commands that start the relay, whole or in parts."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from worker.cli.common import Config, read_settings, say

if TYPE_CHECKING:
    from shared.settings.root import Settings
    from worker.engine.relay import Relay

commands = typer.Typer()
_CLUSTER = "The cluster's roles"


@commands.command()
def run(config: Config = None) -> None:
    """Run everything in one process: ingest, workers and beat."""
    relay = _role_relay(read_settings(config, log_level=logging.INFO))
    from worker.runtime.roles import run_all

    run_all(relay)


@commands.command(rich_help_panel=_CLUSTER)
def ingest(config: Config = None) -> None:
    """Serve HTTP, and receive updates from Telegram."""
    from worker.runtime.roles import run_ingest

    run_ingest(_cluster_relay(config))


@commands.command(rich_help_panel=_CLUSTER)
def worker(config: Config = None) -> None:
    """Publish and send. Start any number."""
    from worker.runtime.roles import run_worker

    run_worker(_cluster_relay(config))


@commands.command(rich_help_panel=_CLUSTER)
def beat(config: Config = None) -> None:
    """Wake the workers for albums, retries and cleanup."""
    from worker.runtime.roles import run_beat

    run_beat(_cluster_relay(config))


@commands.command(rich_help_panel=_CLUSTER)
def flower(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The port.")] = 5555,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on.")
    ] = "127.0.0.1",
    config: Config = None,
) -> None:
    """Show the workers and their tasks in a browser, read-only."""
    from worker.runtime.roles import run_flower

    run_flower(read_settings(config, log_level=logging.INFO), host, port)


@commands.command(rich_help_panel=_CLUSTER)
def migrate(config: Config = None) -> None:
    """Create or upgrade the database's tables."""
    from shared.store import schema
    from shared.store.database import Database

    database = Database(read_settings(config))
    schema.migrate(database)
    say(f"The schema of {database.name} is up to date.")


def _cluster_relay(config: Path | None) -> "Relay":
    from worker.runtime.process import require_broker

    settings = read_settings(config, log_level=logging.INFO)
    require_broker(settings)
    return _role_relay(settings)


def _role_relay(settings: "Settings") -> "Relay":
    """A file is opened at once. A server may be down, so the role checks it as it starts."""
    from shared.store.schema import require_current
    from worker.engine.relay import Relay

    relay = Relay(settings)
    if relay.database.is_sqlite:
        require_current(relay.database)
    return relay
