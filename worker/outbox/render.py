"""Reads a document and renders its messages, with the cover if that can be had."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shared.core.errors import BadInputError, RemoteError
from shared.core.language import _
from shared.destinations.interface import Destination
from shared.destinations.messages import Outgoing
from shared.document.document import Document
from shared.document.files import File
from shared.store.outbox.tables import CoverRefusal
from worker.outbox.source import Source, cover_key


@dataclass(frozen=True)
class Rendered:
    document: Document
    messages: Sequence[Outgoing]
    cover: File | None
    warning: str | None
    cover_key: str
    """Of the document's own cover, even if that was left out."""
    sought_cover: bool = True


def render(
    source: Source, destination: Destination[Any], refusal: str | None, *, is_last_try: bool
) -> Rendered:
    """No trouble with the cover keeps a document from going out for long."""
    document = source.read(is_last_try=is_last_try)
    warnings, key = [source.warning], cover_key(document)
    wanted = None if refusal == CoverRefusal.IMAGE else document.cover
    if wanted:
        try:
            cover = source.open(wanted)
            if refusal == CoverRefusal.ADDRESS:
                cover = replace(cover, public_url=None)
            return Rendered(document, destination.render(document), cover, source.warning, key)
        except (BadInputError, RemoteError) as error:
            if isinstance(error, RemoteError) and not is_last_try:
                raise
            warnings.append(without_cover(error))
    document = replace(document, cover=None)
    warning = "; ".join(filter(None, warnings)) or None
    return Rendered(document, destination.render(document), None, warning, key, bool(wanted))


def without_cover(error: Exception) -> str:
    return _("the cover was left out: {error}", error=error)
