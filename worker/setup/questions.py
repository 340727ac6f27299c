"""Asks until an answer passes its check. Without a terminal there is one try."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import ValidationError

from shared.core.checks import failure
from shared.core.errors import PressrelayError, UsageError
from shared.core.language import joined, recalled
from shared.core.settings import Section
from worker.setup.terminal import ask, has_terminal, show, tell

Result = TypeVar("Result")
Table = TypeVar("Table", bound=Section)


class Question:
    """Its first answer is the given one, if any. Later the last answer is the default."""

    def __init__(
        self,
        text: str,
        given: str | None,
        *,
        default: str | None = None,
        secret: bool = False,
        intro: str = "",
    ) -> None:
        self.default = default
        self._text, self._given, self._secret, self._intro = text, given, secret, intro

    def answer(self) -> str:
        if self._given:
            self.default, self._given = self._given.strip(), None
            return self.default
        if self._intro:
            tell(self._intro)
            self._intro = ""
        self.default = ask(self._text, self.default, secret=self._secret)
        return self.default


def until_it_works(step: Callable[[], Result]) -> Result:
    """The step must ask something each time, so that the person can put things right."""
    while True:
        try:
            return step()
        except PressrelayError as error:
            if not has_terminal():
                raise
            show(failure(error))


def validated(table: type[Table], name: str, **values: object) -> Table:
    """A table of the settings, under the rules that the relay will read it by."""
    try:
        return table.model_validate({key: value for key, value in values.items() if value})
    except ValidationError as error:
        details = error.errors()[0]
        where = ".".join(map(str, (name, *details["loc"])))
        what = recalled(details["msg"].removeprefix("Value error, "))
        # Not chained: the library's own text quotes the values, secrets included.
        raise UsageError(joined(" ", (where, what))) from None
