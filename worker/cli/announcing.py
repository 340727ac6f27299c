"""The commands that announce articles."""

import typer

commands = typer.Typer()
