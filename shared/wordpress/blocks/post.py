"""Turns a document, and what the site holds for it, into a post's fields."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from shared.core.errors import BadInputError
from shared.core.hashtags import hashtag_key
from shared.document.direction import Direction, direction_of, has_rtl
from shared.document.document import Document
from shared.document.hashtags import is_hashtag_line
from shared.document.spoilers import has_spoilers, hide_spoilers
from shared.document.text import Format, Text
from shared.document.tree import (
    Block,
    Details,
    Media,
    Paragraph,
    Spoiler,
    is_photo,
    rebuild,
    retext,
    unless_empty,
    walk,
)
from shared.wordpress.blocks.inline import element, escape, render_html_template
from shared.wordpress.blocks.markup import Attachment, Markup
from shared.wordpress.blocks.writer import write_blocks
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
    blocks = _without_repeats(document, assets, rules, cover)
    blocks = retext(blocks, lambda text: text.reformat(partial(_linked, document, assets)))
    markup = Markup(assets.attachments, rules.language, _main_direction(document))
    parts = [write_blocks(hide_spoilers(blocks), markup)]
    template = rules.footer_template
    if footer := template and render_html_template(template, document.template_values).strip():
        parts.append(markup.block("html", element("div", footer)))
    content = "\n\n".join(filter(None, parts))
    if len(content) > MAX_CONTENT_LENGTH:
        raise BadInputError(f"the post would be over {MAX_CONTENT_LENGTH:,} characters of HTML")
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


def _without_repeats(
    document: Document, assets: Assets, rules: PostRules, cover: Media | None
) -> tuple[Block, ...]:
    """Leave out what the page shows elsewhere: its title, its tags and its cover."""
    used = set(rules.routing_hashtags)
    if rules.sync_tags_from_hashtags:
        used.update(assets.tag_urls)

    def is_used(line: Text) -> bool:
        return all(
            not (form.href or form.is_hidden) and hashtag_key(form.hashtag) in used
            for form in set(line.formats)
            if form.hashtag
        )

    def without_hashtag_lines(block: Block) -> Block | None:
        if isinstance(block, Paragraph) and "#" in block.text.string:
            kept = (ln for ln in block.text.lines() if not (is_hashtag_line(ln) and is_used(ln)))
            block = replace(block, text=Text.join(kept, "\n"))
        return unless_empty(block)

    blocks = rebuild(document.blocks, without_hashtag_lines)
    is_lone = sum(map(is_photo, walk(blocks))) == 1
    if cover and is_lone and rules.cover == "featured" and not document.has_placed_photos:
        blocks = tuple(block for block in blocks if block != cover)
    body = tuple(
        block
        for block in blocks
        if not (isinstance(block, Paragraph) and block.is_title and is_used(block.text))
    )
    # A title over an empty page looks like a fault.
    has_more = cover or any(not (isinstance(block, Paragraph) and block.is_note) for block in body)
    return body if has_more else blocks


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
