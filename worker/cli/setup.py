"""The commands for setting up."""

from pathlib import Path
from typing import Annotated, Any

import typer

from shared.core.wording import counted
from worker.cli.common import Config, config_path, read_settings

commands = typer.Typer()
_PANEL = "Setting up"
_ROUTES, _SITE, _TELEGRAM, _MAX = "What to do", "WordPress", "Telegram", "MAX"


def _flag(panel: str, metavar: str, text: str, variable: str | None = None) -> Any:
    return typer.Option(
        metavar=metavar, help=text, rich_help_panel=panel, envvar=variable, show_envvar=False
    )


@commands.command(rich_help_panel=_PANEL)
def init(
    mirror: Annotated[
        str | None, _flag(_ROUTES, "CHAT", "Mirror this Telegram channel: a @name, link or id.")
    ] = None,
    announce_telegram: Annotated[
        str | None, _flag(_ROUTES, "CHAT", "Announce articles in this Telegram channel.")
    ] = None,
    announce_max: Annotated[
        str | None, _flag(_ROUTES, "ID", "Announce articles in this MAX channel.")
    ] = None,
    site_url: Annotated[str | None, _flag(_SITE, "URL", "The site's address.")] = None,
    username: Annotated[str | None, _flag(_SITE, "NAME", "An Author or an Editor.")] = None,
    application_password: Annotated[
        str | None, _flag(_SITE, "SECRET", "That user's application password.")
    ] = None,
    application_password_file: Annotated[
        Path | None, _flag(_SITE, "FILE", "The same, from a file.")
    ] = None,
    telegram_token: Annotated[str | None, _flag(_TELEGRAM, "SECRET", "The bot's token.")] = None,
    telegram_token_file: Annotated[
        Path | None, _flag(_TELEGRAM, "FILE", "The same, from a file.")
    ] = None,
    telegram_api_url: Annotated[
        str | None,
        _flag(_TELEGRAM, "URL", "A local Bot API server.", "PRESSRELAY_TELEGRAM__API_URL"),
    ] = None,
    proxy_url: Annotated[
        str | None, _flag(_TELEGRAM, "URL", "An HTTP or SOCKS5 proxy for Telegram.")
    ] = None,
    max_token: Annotated[str | None, _flag(_MAX, "SECRET", "The bot's token.")] = None,
    max_token_file: Annotated[Path | None, _flag(_MAX, "FILE", "The same, from a file.")] = None,
    max_api_url: Annotated[
        str | None, _flag(_MAX, "URL", "Another address of the API.", "PRESSRELAY_MAX__API_URL")
    ] = None,
    max_ca_file: Annotated[
        str | None, _flag(_MAX, "FILE", "MAX's root certificate.", "PRESSRELAY_MAX__CA_FILE")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
    config: Config = None,
) -> None:
    """Write the settings file, checking each answer. Asks for whatever no flag gives."""
    from shared.settings.load import settings_path
    from worker.setup.given import Given, secret
    from worker.setup.init import initialise

    given = Given(
        site_url=site_url,
        username=username,
        application_password=secret(
            "--application-password", application_password, application_password_file
        ),
        telegram_token=secret("--telegram-token", telegram_token, telegram_token_file),
        telegram_api_url=telegram_api_url,
        proxy_url=secret("--proxy-url", proxy_url),
        max_token=secret("--max-token", max_token, max_token_file),
        max_api_url=max_api_url,
        max_ca_file=max_ca_file,
        mirror=mirror,
        announce_telegram=announce_telegram,
        announce_max=announce_max,
    )
    initialise(settings_path(config_path(config)), given, force=force)


@commands.command(rich_help_panel=_PANEL)
def doctor(config: Config = None) -> None:
    """Check every connection and permission. Changes nothing, and is safe beside a relay."""
    from shared.core.checks import CheckStatus
    from worker.setup.doctor import examine
    from worker.setup.terminal import heading, show_report

    settings = read_settings(config)
    statuses = [status for report in examine(settings) for status in show_report(report)]
    if settings.broker_url:
        from worker.runtime.broker_checks import check_broker

        statuses += show_report(check_broker(settings))
    if failed := statuses.count(CheckStatus.FAILED):
        heading(f"{counted(failed, 'check')} failed. Follow the advice, then run doctor again.")
        raise typer.Exit(1)
    heading("No check failed.")
