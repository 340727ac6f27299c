"""Prints the results of checks, and asks a person."""

import os
import shutil
import sys
import textwrap

import typer

from shared.core.catalogue import ENGLISH
from shared.core.checks import CheckResult, CheckStatus, Report
from shared.core.language import _, joined, locale_language, pgettext, translate
from shared.core.wording import printable

_LABELS = {
    CheckStatus.OK: (pgettext("check", "ok"), "green"),
    CheckStatus.NOTE: (pgettext("check", "note"), "yellow"),
    CheckStatus.FAILED: (pgettext("check", "FAIL"), "red"),
}
_ANSWERS = dict.fromkeys(("y", "yes", "д", "да"), True) | dict.fromkeys(
    ("n", "no", "н", "нет"), False
)
_WIDEST = 100


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def shown(text: object) -> str:
    """In the locale's language, if the terminal has its letters."""
    language = locale_language()
    sample = translate(_("yes"), language)
    return printable(translate(text, language if printable(sample) == sample else ENGLISH))


def heading(text: str) -> None:
    _print(f"\n{typer.style(shown(text), bold=True)}")


def tell(text: str) -> None:
    _print(_wrapped(text, "", ""))


def show(result: CheckResult) -> None:
    word, colour = _LABELS[result.status]
    width = max(len(shown(label[0])) for label in _LABELS.values())
    label, margin = typer.style(shown(word).ljust(width), fg=colour, bold=True), " " * (width + 4)
    _print(f"  {label}  {_wrapped(result.text, margin, margin).lstrip()}")
    for hint in result.hints:
        _print(_wrapped(hint, f"{margin}- ", f"{margin}  "))


def show_report(report: Report) -> list[CheckStatus]:
    heading(report.title)
    for result in report.results:
        show(result)
    return [result.status for result in report.results]


def ask(question: str, default: str | None = None, *, secret: bool = False) -> str:
    if secret:
        hint = _("(hidden; Enter keeps the last one)") if default else _("(hidden)")
        question = joined(" ", (question, hint))
    shows = bool(default) and not secret
    while True:
        answer = typer.prompt(shown(question), default, hide_input=secret, show_default=shows)
        if answer.strip() or default is not None:
            return str(answer.strip() or default)


def confirm(question: str, *, default: bool) -> bool:
    """Takes an answer in either language, whatever the locale."""
    question = joined(" ", (question, _("[Y/n]") if default else _("[y/N]")))
    while answer := ask(question, "").casefold():
        if answer in _ANSWERS:
            return _ANSWERS[answer]
        tell(_("Answer yes or no."))
    return default


def _wrapped(text: str, first: str, rest: str) -> str:
    """In a pipe a result stays on one line, for grep. An address is never broken."""
    width = min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else sys.maxsize
    return textwrap.fill(
        shown(text),
        width,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _print(text: str) -> None:
    typer.echo(text, color=False if os.environ.get("NO_COLOR") else None)
