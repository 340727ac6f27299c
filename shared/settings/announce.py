"""An `[[announce]]` route: one site's articles, announced in one chat."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from shared.core.errors import BadInputError
from shared.core.settings import Chat, Count, Seconds, SecondsOrZero, Section
from shared.core.templates import check_template, render_template
from shared.destinations.markup import Messenger, message_text
from shared.document.text import utf16_length

DEFAULT_TEMPLATE = """
{% if title %}<b>{{ title }}</b>{% endif %}

{{ description }}

{% if not (has_cover and has_button) %}{{ link }}{% endif %}
"""
_MAX_BUTTON_TEXT = "Читать на сайте"
_LONGEST_BUTTON_TEXT = 128
_UTM_NAMES = ("source", "medium", "campaign", "term", "content", "id")
_TEMPLATE_SAMPLE = {
    "title": "A title",
    "description": "A description.",
    "url": "https://example.org/a-title/",
    "link": "https://example.org/a-title/",
    "date": datetime(2026, 1, 1, tzinfo=UTC),
    "author": "An author",
    "categories": ["News"],
    "tags": ["A tag"],
    "hashtags": "#A_tag",
    "has_cover": True,
    "has_button": False,
}


def _term(value: object) -> int | str:
    if isinstance(value, str) and value.strip():
        return value.strip().casefold()
    if isinstance(value, int) and not isinstance(value, bool) and value > 0:
        return value
    raise ValueError('must be an id such as 3, or a name or slug such as "news"')


def _button_text(value: str) -> str:
    if not 0 < utf16_length(value.strip()) <= _LONGEST_BUTTON_TEXT:
        raise ValueError(f"must be 1 to {_LONGEST_BUTTON_TEXT} characters")
    return value.strip()


def _utm(given: dict[str, str]) -> dict[str, str]:
    values = {name.lower().removeprefix("utm_"): value for name, value in given.items()}
    if unknown := values.keys() - _UTM_NAMES:
        raise ValueError(f"{min(unknown)} is no UTM parameter; use {', '.join(_UTM_NAMES)}")
    return {f"utm_{name}": value for name, value in values.items()}


Terms = tuple[Annotated[int | str, PlainValidator(_term)], ...]
MessageTemplate = Annotated[
    str, AfterValidator(lambda text: check_template(text, _TEMPLATE_SAMPLE))
]


class AnnounceRoute(Section):
    site: str
    messenger: Messenger
    chat: Chat
    post_types: Annotated[tuple[str, ...], Field(min_length=1)] = ("post",)
    include_categories: Terms = ()
    exclude_categories: Terms = ()
    include_tags: Terms = ()
    exclude_tags: Terms = ()
    delay_seconds: SecondsOrZero = 0
    interval_seconds: SecondsOrZero | None = None
    flood_limit: Count = 20
    flood_seconds: Seconds = 600
    template: MessageTemplate = DEFAULT_TEMPLATE
    description_length: Annotated[Count, Field(le=4000)] = 300
    button_text: Annotated[str, AfterValidator(_button_text)] | None = None
    utm: Annotated[dict[str, str], AfterValidator(_utm)] = {}
    topic_id: Count | None = None
    silent: bool = False
    sync_edits: bool = False
    retract: bool = False

    @model_validator(mode="after")
    def _fits_messenger(self) -> Self:
        if self.messenger == "max" and not isinstance(self.chat, int):
            raise ValueError("a MAX chat must be given by its id, such as -70001234567890")
        if self.messenger == "max" and (self.topic_id or self.silent):
            raise ValueError("topic_id and silent are for Telegram only")
        if "template" in self.model_fields_set:
            try:
                sample = render_template(self.template, _TEMPLATE_SAMPLE, html=True)
                text = message_text(sample, self.messenger)
            except BadInputError as error:
                raise ValueError(str(error)) from error
            if not text.plain.strip():
                raise ValueError("the template gives an empty message")
        return self

    @property
    def key(self) -> str:
        """The route's name in the database and on the command line."""
        return f"announce:{self.site}:{self.channel}"

    @property
    def channel(self) -> str:
        """The chat's name in the database. Routes from several sites may share it."""
        return f"{self.messenger}:{self.chat}"

    @property
    def button(self) -> str | None:
        """In Telegram a button hides a channel's comments, so it has one only on request."""
        return self.button_text or (_MAX_BUTTON_TEXT if self.messenger == "max" else None)
