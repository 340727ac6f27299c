"""Turns a document, and what the site holds for it, into a post's fields."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from shared.core.errors import BadInputError
from shared.core.hashtags import hashtag_key
from shared.core.language import _
from shared.document.direction import Direction, direction_of, has_rtl
from shared.document.document import Document
from shared.document.spoilers import has_spoilers, hide_spoilers
from shared.document.text import Format, Text
from shared.document.tree import (
    Block,
    Details,
    Media,
    Paragraph,
    Spoiler,
    retext,
    walk,
)
from shared.wordpress.blocks.inline import escape, render_html_template
from shared.wordpress.blocks.markup import Attachment, Markup
from shared.wordpress.blocks.repeats import without_repeats
from shared.wordpress.blocks.wrapping import write_footer, write_wrapping
from shared.wordpress.settings import PostRules

MAX_CONTENT_LENGTH = 4_000_000


@dataclass(frozen=True)
class Assets:
    """What the site holds for one post. Anything absent could not be had."""

    attachments: Mapping[str, Attachment] = field(default_factory=dict)
    """By `FileRef.key`."""
    tag_urls: Mapping[str, str] = field(default_factory=dict)
    """By `hashtag_key`."""
    post_urls: Mapping[int, str] = field(default_factory=dict)
    """Public posts that mirror other messages of the same chat, by message id."""


@dataclass(frozen=True)
class PostFields:
    """A post's text fields, ready to be sent to WordPress."""

    title: str
    content: str
    excerpt: str
    featured_media: int
    """An attachment id, or 0."""


def render(document: Document, assets: Assets, rules: PostRules) -> PostFields:
    photos = () if rules.cover == "body" else _open_photos(document.blocks)
    cover = next((photo for photo in photos if photo.file.key in assets.attachments), None)
    if rules.cover == "once" and document.has_placed_photos and document.blocks[:1] != (cover,):
        cover = None
    blocks = _with_captions(without_repeats(document, assets.tag_urls.keys(), rules, cover))
    blocks = retext(blocks, lambda text: text.reformat(partial(_linked, document, assets)))
    markup = Markup(assets.attachments, rules.language, _main_direction(document))
    parts = [write_wrapping(block, markup) for block in hide_spoilers(blocks)]
    template = rules.footer_template
    if footer := template and render_html_template(template, document.template_values).strip():
        parts.append(write_footer(footer, markup))
    content = "\n\n".join(filter(None, parts))
    if len(content) > MAX_CONTENT_LENGTH:
        raise BadInputError(
            _("the post would be over {count} characters of HTML", count=MAX_CONTENT_LENGTH)
        )
    # For a post without an excerpt, WordPress makes one from the content, hidden words and all.
    has_hidden = has_spoilers(blocks) or any(isinstance(block, Details) for block in blocks)
    excerpt = document.excerpt or (document.title if has_hidden else "")
    return PostFields(
        title=escape(document.title),
        content=content,
        excerpt=escape(excerpt),
        featured_media=assets.attachments[cover.file.key].id if cover else 0,
    )


def _open_photos(blocks: Iterable[Block]) -> Iterator[Media]:
    for block in blocks:
        if isinstance(block, Media) and block.kind == "photo":
            yield block
        elif not isinstance(block, Spoiler | Details):
            yield from _open_photos(block.children)


def _with_captions(blocks: Iterable[Block]) -> tuple[Block, ...]:
    joined: list[Block] = []
    for block in blocks:
        is_caption = isinstance(block, Paragraph) and block.is_caption
        if is_caption and joined and isinstance(joined[-1], Media) and not joined[-1].text:
            joined[-1] = replace(joined[-1], text=block.text)
        else:
            joined.append(block)
    return tuple(joined)


def _linked(document: Document, assets: Assets, form: Format) -> Format:
    if form.href and form.href in document.own_links:
        return form._replace(href=assets.post_urls.get(document.own_links[form.href], form.href))
    if form.hashtag and not form.href:
        return form._replace(href=assets.tag_urls.get(hashtag_key(form.hashtag)))
    return form


def _main_direction(document: Document) -> Direction | None:
    if document.is_rtl:
        return "rtl"
    texts = [block.text for block in walk(document.blocks)]
    if not any(has_rtl(text.string) for text in texts):
        return None
    return direction_of(Text.join(texts, " "))
