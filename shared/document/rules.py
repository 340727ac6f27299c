"""The settings of a route that decide which messages become documents, and what those say."""

import re
from datetime import UTC, datetime
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, model_validator

from shared.core.catalogue import Language
from shared.core.hashtags import hashtag_key
from shared.core.language import _
from shared.core.settings import Section
from shared.core.templates import check_template

_TEMPLATE_SAMPLE = {
    "title": "A title",
    "text": "A title\nAnd some text",
    "hashtags": ["news"],
    "date": datetime(2026, 1, 1, tzinfo=UTC),
    "channel": "A channel",
    "message_id": 1,
    "url": "https://t.me/channel/1",
}


def _hashtag(value: str) -> str:
    key = hashtag_key(value)
    if len(key.split()) != 1:
        raise ValueError(_("{value!r} is not a hashtag: it must be one word", value=value))
    return key


Hashtag = Annotated[str, AfterValidator(_hashtag)]
OptionalKind = Literal["paid_media", "sticker", "dice", "service"]
PostTemplate = Annotated[str, AfterValidator(lambda text: check_template(text, _TEMPLATE_SAMPLE))]


class Search(Section):
    """What to look for: `text` as it is written, or a regular expression."""

    text: str = ""
    regex: str = ""

    @model_validator(mode="after")
    def _check_pattern(self) -> Self:
        if bool(self.text) == bool(self.regex):
            raise ValueError(_("needs either text or regex"))
        try:
            re.compile(self.regex)
        except (re.error, OverflowError) as error:
            raise ValueError(
                _("regex is not a regular expression: {error}", error=error)
            ) from error
        return self


class LineSearch(Search):
    """An entry of `strip_lines`. A bare string is short for `{ text = "..." }`."""

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, value: object) -> object:
        return {"text": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_line(self) -> Self:
        if self.text and len(self.text.strip().splitlines()) != 1:
            raise ValueError(_("must be the words of one line; give each line its own entry"))
        return self

    @property
    def pattern(self) -> re.Pattern[str]:
        words = r"\s+".join(map(re.escape, self.text.split()))
        return re.compile(self.regex or f"(?i){words}")


class Replacement(Search):
    by: str

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        try:
            self.pattern.sub(self.template, "")
        except (re.error, IndexError) as error:
            raise ValueError(_("by does not fit the regex: {error}", error=error)) from error
        return self

    @property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.regex or re.escape(self.text), re.MULTILINE)

    @property
    def template(self) -> str:
        """`by`, as `re.sub` takes it."""
        return self.by if self.regex else self.by.replace("\\", r"\\")


class DocumentRules(Section):
    keeps_typed_layout: ClassVar[bool] = False
    """A messenger shows lines as they were typed, where a page wants paragraphs and lists."""

    include_hashtags: tuple[Hashtag, ...] = ()
    exclude_hashtags: tuple[Hashtag, ...] = ()
    include_kinds: tuple[OptionalKind, ...] = ()
    skip_forwards: bool = False
    title_template: PostTemplate | None = None
    footer_template: PostTemplate | None = None
    strip_lines: tuple[LineSearch, ...] = ()
    replace: tuple[Replacement, ...] = ()
    embed_videos: bool = True
    link_to_telegram: bool = False
    language: Language = "en"
