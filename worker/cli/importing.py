"""The commands for a channel's history."""

import typer

commands = typer.Typer()
