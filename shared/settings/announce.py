"""An `[[announce]]` route: one site's articles, announced in one chat."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, ValidationInfo, field_validator, model_validator

from shared.core.errors import BadInputError
from shared.core.language import _, joined
from shared.core.settings import Count, Seconds, SecondsOrZero
from shared.core.templates import render_template
from shared.core.wording import AND
from shared.destinations.channel import TEMPLATE_SAMPLE, ChannelSettings
from shared.destinations.interface import Destination
from shared.destinations.markup import message_text
from shared.destinations.registry import DESTINATIONS


def _term(value: object) -> int | str:
    if isinstance(value, str) and value.strip():
        return value.strip().casefold()
    if isinstance(value, int) and not isinstance(value, bool) and value > 0:
        return value
    raise ValueError(_('must be an id such as 3, or a name or slug such as "news"'))


def _language(value: object) -> str:
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*", value):
        return value.replace("_", "-").lower()
    raise ValueError(_('must be a language code such as "en" or "pt-BR"'))


Terms = tuple[Annotated[int | str, PlainValidator(_term)], ...]


class AnnounceRoute(ChannelSettings):
    site: str
    account: str | None = None
    post_types: Annotated[tuple[str, ...], Field(min_length=1)] = ("post",)
    include_categories: Terms = ()
    exclude_categories: Terms = ()
    include_tags: Terms = ()
    exclude_tags: Terms = ()
    languages: tuple[Annotated[str, PlainValidator(_language)], ...] = ()
    delay_seconds: SecondsOrZero = 0
    interval_seconds: SecondsOrZero | None = None
    flood_limit: Count = 20
    flood_seconds: Seconds = 600
    description_length: Annotated[Count, Field(le=4000)] = 300

    @field_validator("messenger")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in DESTINATIONS:
            raise ValueError(_("must be one of {names}", names=", ".join(map(repr, DESTINATIONS))))
        return name

    @field_validator("chat", mode="plain")
    @classmethod
    def _fits_service(cls, value: object, info: ValidationInfo) -> object:
        destination = DESTINATIONS.get(info.data.get("messenger", ""))
        return destination.parse_chat(value) if destination else value

    @model_validator(mode="after")
    def _asks_what_service_has(self) -> Self:
        destination = self.destination
        for key in ("topic_id", "silent", "sync_edits", "retract"):
            if getattr(self, key) and not destination.obeys(key):
                others = (other.title for other in DESTINATIONS.values() if other.obeys(key))
                raise ValueError(_("{key} is for {names} only", key=key, names=joined(AND, others)))
        if "template" in self.model_fields_set:
            try:
                sample = render_template(self.template, TEMPLATE_SAMPLE, html=True)
                text = message_text(sample, destination.limits.tags)
            except BadInputError as error:
                raise ValueError(str(error)) from error
            if not text.plain.strip():
                raise ValueError(_("the template gives an empty message"))
        return self

    @property
    def filters_by_terms(self) -> bool:
        categories = self.include_categories or self.exclude_categories
        return bool(categories or self.include_tags or self.exclude_tags)

    @property
    def destination(self) -> type[Destination[Any]]:
        return DESTINATIONS[self.messenger]

    @property
    def key(self) -> str:
        """The route's name in the database and on the command line."""
        return f"announce:{self.site}:{self.channel}"
