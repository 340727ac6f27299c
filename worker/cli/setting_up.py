"""The commands for setting up."""

import typer

commands = typer.Typer()
