"""Keeps the link of a preview that the text does not show. Bots are not given its picture."""

import re
from collections.abc import Iterator

from shared.document.links import embed_address, host_of, safe_url, same_page, video_provider
from shared.document.text import Text
from shared.document.text_rules import rewrite, strip_lines
from shared.document.tree import Block, Embed, Paragraph
from shared.telegram.to_document.entities import read_entities
from shared.telegram.to_document.message import RoutedMessage

_PICTURE = re.compile(r"(?i)\.(?:jpe?g|png|gif|webp|avif)(?:[?#]|$)")


def read_preview(source: RoutedMessage) -> Iterator[Block]:
    given = _unseen_address(source)
    link = rewrite(Text.link(given or "", given), source.rules)
    url = link.formats[0].href if link else None
    if not (url and (host := host_of(url))):
        return
    if source.rules.embed_videos and (provider := video_provider(url)):
        yield Embed(Text.link(url, url), url=embed_address(url), provider=provider)
    else:
        kind = source.word("photo" if _PICTURE.search(url) else "link")
        yield Paragraph(Text.link(f"{kind}: {host}", url), is_note=True)


def _unseen_address(source: RoutedMessage) -> str | None:
    message, options = source.message, source.message.link_preview_options
    if not message.text or (options and options.is_disabled):
        return None
    typed = read_entities(message.text, message.entities)
    kept = strip_lines(typed, source.rules.strip_lines)
    invisible = _links(kept, visible=False)
    # An export does not say which link had the preview.
    url = safe_url(options.url if options else None) or next(iter(invisible), None)
    if url is None or (kept.is_blank and not typed.is_blank):
        return None
    stripped = set(_links(typed, visible=False)) - set(invisible)
    settled = (*_links(typed, visible=True), *stripped)
    return None if any(same_page(url, other) for other in settled) else url


def _links(text: Text, *, visible: bool) -> list[str]:
    runs = text.runs(lambda form: form.href)
    return [href for href, run in runs if href and run.is_blank != visible]
