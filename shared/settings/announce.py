"""An `[[announce]]` route: one site's articles, announced in one chat."""

import re
from typing import Annotated, Self

from pydantic import Field, PlainValidator, model_validator

from shared.core.errors import BadInputError
from shared.core.language import _
from shared.core.settings import Count, Seconds, SecondsOrZero
from shared.core.templates import render_template
from shared.destinations.channel import TEMPLATE_SAMPLE
from shared.destinations.markup import message_text
from shared.settings.outgoing import OutgoingRoute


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


class AnnounceRoute(OutgoingRoute):
    site: str
    post_types: Annotated[tuple[str, ...], Field(min_length=1)] = ("post",)
    include_categories: Terms = ()
    exclude_categories: Terms = ()
    include_tags: Terms = ()
    exclude_tags: Terms = ()
    languages: tuple[Annotated[str, PlainValidator(_language)], ...] = ()
    delay_seconds: SecondsOrZero = 0
    urgent_categories: Terms = ()
    flood_limit: Count = 20
    flood_seconds: Seconds = 600
    description_length: Annotated[Count, Field(le=4000)] = 300

    @model_validator(mode="after")
    def _template_fits_service(self) -> Self:
        if "template" in self.model_fields_set:
            try:
                sample = render_template(self.template, TEMPLATE_SAMPLE, html=True)
                text = message_text(sample, self.destination.limits.tags)
            except BadInputError as error:
                raise ValueError(str(error)) from error
            if not text.plain.strip():
                raise ValueError(_("the template gives an empty message"))
        return self

    @property
    def filters_by_terms(self) -> bool:
        categories = self.include_categories or self.exclude_categories
        return bool(categories or self.include_tags or self.exclude_tags or self.has_urgent_posts)

    @property
    def has_urgent_posts(self) -> bool:
        return bool(self.quiet_hours and (self.urgent_categories or self.urgent_hashtags))

    @property
    def sites(self) -> tuple[str, ...]:
        return (self.site,)

    @property
    def key(self) -> str:
        return f"announce:{self.site}:{self.channel}"
