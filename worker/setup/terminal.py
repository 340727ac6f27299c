"""Prints the results of checks, and asks a person."""

import os
import shutil
import sys
import textwrap

import typer

from shared.core.checks import CheckResult, CheckStatus, Report
from shared.core.wording import printable

_COLOURS = {CheckStatus.OK: "green", CheckStatus.NOTE: "yellow", CheckStatus.FAILED: "red"}
_WIDEST = 100
_MARGIN = " " * 8


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def heading(text: str) -> None:
    _print(f"\n{typer.style(printable(text), bold=True)}")


def tell(text: str) -> None:
    _print(_wrapped(text, "", ""))


def show(result: CheckResult) -> None:
    label = typer.style(f"{result.status:<4}", fg=_COLOURS[result.status], bold=True)
    _print(f"  {label}  {_wrapped(result.text, _MARGIN, _MARGIN).lstrip()}")
    for hint in result.hints:
        _print(_wrapped(hint, f"{_MARGIN}- ", f"{_MARGIN}  "))


def show_report(report: Report) -> list[CheckStatus]:
    heading(report.title)
    for result in report.results:
        show(result)
    return [result.status for result in report.results]


def ask(question: str, default: str | None = None, *, secret: bool = False) -> str:
    if secret:
        question += " (hidden; Enter keeps the last one)" if default else " (hidden)"
    shown = bool(default) and not secret
    while True:
        answer = typer.prompt(printable(question), default, hide_input=secret, show_default=shown)
        if answer.strip() or default is not None:
            return str(answer.strip() or default)


def confirm(question: str, *, default: bool) -> bool:
    return typer.confirm(printable(question), default)


def _wrapped(text: str, first: str, rest: str) -> str:
    """In a pipe a result stays on one line, for grep. An address is never broken."""
    width = min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else sys.maxsize
    return textwrap.fill(
        printable(text),
        width,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _print(text: str) -> None:
    typer.echo(text, color=False if os.environ.get("NO_COLOR") else None)
