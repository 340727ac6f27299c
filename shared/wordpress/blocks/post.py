"""The second step: an article and what the site holds for it become the post's fields."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from shared.core.errors import BadInputError
from shared.core.hashtags import hashtag_key
from shared.document.direction import Direction, direction_of, has_rtl
from shared.document.files import Assets, PostFields
from shared.document.hashtags import is_hashtag_line
from shared.document.spoilers import has_spoilers, hide_spoilers
from shared.document.text import Format, Text
from shared.document.tree import (
    Block,
    Details,
    Media,
    Paragraph,
    Spoiler,
    rebuild,
    retext,
    walk,
)
from shared.telegram.to_document.body import unless_empty
from shared.telegram.to_document.compose import Document
from shared.telegram.to_document.files import is_photo
from shared.wordpress.blocks.inline import element, escape
from shared.wordpress.blocks.markup import Markup
from shared.wordpress.blocks.writer import write_blocks

MAX_CONTENT_LENGTH = 4_000_000


def render(article: Document, assets: Assets) -> PostFields:
    cover = _cover(article, assets)
    blocks = _without_repeats(article, assets, cover)
    blocks = retext(blocks, lambda text: text.reformat(partial(_linked, article, assets)))
    markup = Markup(assets.attachments, article.rules.language, _main_direction(article))
    parts = [write_blocks(hide_spoilers(blocks), markup)]
    if article.footer_html:
        parts.append(markup.block("html", element("div", article.footer_html)))
    content = "\n\n".join(filter(None, parts))
    if len(content) > MAX_CONTENT_LENGTH:
        raise BadInputError(f"the post would be over {MAX_CONTENT_LENGTH:,} characters of HTML")
    # For a post without an excerpt, WordPress makes one from the content, hidden words and all.
    has_hidden = has_spoilers(blocks) or any(isinstance(block, Details) for block in blocks)
    excerpt = article.excerpt or (article.title if has_hidden else "")
    return PostFields(
        title=escape(article.title),
        content=content,
        excerpt=escape(excerpt),
        featured_media=assets.attachments[cover.file.key].id if cover else 0,
    )


def _cover(article: Document, assets: Assets) -> Media | None:
    if article.rules.cover == "body":
        return None
    photos = _open_photos(article.blocks)
    return next((photo for photo in photos if photo.file.key in assets.attachments), None)


def _open_photos(blocks: Iterable[Block]) -> Iterator[Media]:
    for block in blocks:
        if isinstance(block, Media) and block.kind == "photo":
            yield block
        elif not isinstance(block, Spoiler | Details):
            yield from _open_photos(block.children)


def _without_repeats(article: Document, assets: Assets, cover: Media | None) -> tuple[Block, ...]:
    """Leave out what the page shows elsewhere: its title, its tags and its cover."""
    rules = article.rules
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

    blocks = rebuild(article.blocks, without_hashtag_lines)
    is_lone = sum(map(is_photo, walk(blocks))) == 1
    if cover and is_lone and rules.cover == "featured" and not article.is_rich:
        blocks = tuple(block for block in blocks if block != cover)
    body = tuple(
        block
        for block in blocks
        if not (isinstance(block, Paragraph) and block.is_title and is_used(block.text))
    )
    # A title over an empty page looks like a fault.
    has_more = cover or any(not (isinstance(block, Paragraph) and block.is_note) for block in body)
    return body if has_more else blocks


def _linked(article: Document, assets: Assets, form: Format) -> Format:
    if form.href and form.href in article.own_links:
        return form._replace(href=assets.post_urls.get(article.own_links[form.href], form.href))
    if form.hashtag and not form.href:
        return form._replace(href=assets.tag_urls.get(hashtag_key(form.hashtag)))
    return form


def _main_direction(article: Document) -> Direction | None:
    if article.is_rtl:
        return "rtl"
    texts = [block.text for block in walk(article.blocks)]
    if not any(has_rtl(text.string) for text in texts):
        return None
    return direction_of(Text.join(texts, " "))
