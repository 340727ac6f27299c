"""The first step: messages become an article, which knows what it needs from the site."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import partial

from shared.core.errors import BadInputError
from shared.core.templates import render_template
from shared.document.files import FileRef
from shared.document.hashtags import find_hashtags
from shared.document.links import own_posts
from shared.document.text import Text
from shared.document.text_rules import without_controls
from shared.document.titles import (
    TITLE_LENGTH,
    describe,
    describe_text,
    mark_title,
    plain_text,
    shorten,
    write_excerpt,
)
from shared.document.tree import Block, Embed, Media, Paragraph, rebuild, walk
from shared.document.words import spell_date
from shared.settings.mirror import MirrorRoute
from shared.telegram.messages import Message
from shared.telegram.to_document.body import read_body, unless_empty
from shared.telegram.to_document.cards import read_context
from shared.telegram.to_document.message import RoutedMessage
from shared.wordpress.blocks.inline import escape, render_html_template

_TEMPLATE_TITLE_LENGTH = 3 * TITLE_LENGTH


@dataclass(frozen=True)
class Document:
    title: str
    """Plain text, never empty."""
    excerpt: str
    blocks: tuple[Block, ...]
    footer_html: str
    files: tuple[FileRef, ...]
    """Their titles are escaped, ready to be sent."""
    hashtags: tuple[str, ...]
    """The names of the hashtags that link to a tag, if the site has it."""
    own_links: Mapping[str, int]
    """The message id for each address in the article that names a post of the same chat."""
    rules: MirrorRoute
    is_rich: bool
    """The author placed the photos, so none leaves the body to be the cover."""
    is_rtl: bool

    @property
    def linked_message_ids(self) -> tuple[int, ...]:
        return tuple(sorted(set(self.own_links.values())))


def compose(
    messages: Sequence[Message], rules: MirrorRoute, zone: Callable[[], tzinfo] = lambda: UTC
) -> Document:
    """`messages` is one message, or those of an album in order.

    `zone` gives the site's time zone. It may cost a request, so only a shown date calls it.
    """
    if not messages:
        raise BadInputError("a post needs at least one message")
    sources = [RoutedMessage(message, rules) for message in messages]
    first = sources[0]
    body = read_body(sources)
    title, footer_html = _fill_templates(body, first, zone)
    body = mark_title(rebuild(body, partial(_with_alt_text, title=title)), title)

    context = next(filter(None, (tuple(read_context(source)) for source in sources)), ())
    blocks = (*rebuild(context, unless_empty), *body)
    urls = {form.href for block in walk(blocks) for form in set(block.text.formats) if form.href}
    own_ids = {message.message_id for message in messages}
    if rules.link_to_telegram:
        blocks += (Paragraph(first.link("original"), is_note=True),)
    files = {block.file.key: block.file for block in walk(blocks) if isinstance(block, Media)}
    rich = [message.rich_message for message in messages if message.rich_message]
    return Document(
        title=title,
        excerpt=write_excerpt(body),
        blocks=blocks,
        footer_html=footer_html,
        files=tuple(map(_for_the_library, files.values())),
        hashtags=tuple(find_hashtags(blocks).values()),
        # Links to the post itself ("Vote in Telegram") are meant to lead to Telegram.
        own_links={
            u: i for u, i in own_posts(sorted(urls), first.chat).items() if i not in own_ids
        },
        rules=rules,
        is_rich=bool(rich),
        is_rtl=any(message.is_rtl for message in rich),
    )


def _fill_templates(
    body: Sequence[Block], source: RoutedMessage, zone: Callable[[], tzinfo]
) -> tuple[str, str]:
    rules = source.rules

    def date() -> datetime:
        return datetime.fromtimestamp(source.message.date, zone())

    shows_date = re.search(r"\bdate\b", f"{rules.title_template} {rules.footer_template}")
    title = without_controls(describe(body) or _title_without_words(body, source, date))
    values = {
        "title": title,
        "text": plain_text(body) if rules.title_template or rules.footer_template else "",
        "hashtags": list(find_hashtags(body).values()),
        "date": date() if shows_date else None,
        "channel": source.chat.title or source.chat.username or "",
        "message_id": source.message.message_id,
        "url": source.url,
    }
    if rules.title_template:
        filled = without_controls(render_template(rules.title_template, values, html=False))
        title = shorten(" ".join(filled.split()), _TEMPLATE_TITLE_LENGTH) or title
    footer = rules.footer_template
    return title, render_html_template(footer, values).strip() if footer else ""


def _title_without_words(
    body: Sequence[Block], source: RoutedMessage, date: Callable[[], datetime]
) -> str:
    parts = list(walk(body))
    media = [block for block in parts if isinstance(block, Media)]
    shown = [block for block in body if isinstance(block, Media)]
    names = (describe_text(block.text or Text.of(block.file.title)) for block in shown)
    if name := next(filter(None, names), None):
        return name
    if not media and (host := _first_host(body)):
        return f"{source.word('link')}: {host}"
    message = source.message
    kinds = {
        "album": len(media) > 1 and not message.live_photo,
        media[0].kind if media else "video": media or any(isinstance(b, Embed) for b in parts),
        "location": message.location,
        "contact": message.contact,
        "poll": message.poll,
        "paid_media": message.paid_media,
        "service": message.service,
    }
    kind = next((name for name, applies in kinds.items() if applies), "post")
    return f"{source.word(kind)}, {spell_date(date(), source.rules.language)}"


def _first_host(body: Sequence[Block]) -> str | None:
    texts = (block.text for block in body if isinstance(block, Paragraph))
    links = (form.href for text in texts for form in text.formats if not form.is_hidden)
    hosts = (re.match(r"https?://(?:www\.)?([\w.-]{1,80})", link) for link in links if link)
    return next((host[1] for host in hosts if host), None)


def _with_alt_text(block: Block, title: str) -> Block:
    if not isinstance(block, Media):
        return block
    file = block.file
    description = describe_text(block.text) or file.alt_text or title
    stand_in = file.stand_in and replace(file.stand_in, title=description, alt_text=description)
    described = replace(
        file,
        title=file.title or description,
        alt_text=description if file.mime_type.startswith("image/") else "",
        stand_in=stand_in,
    )
    is_unnamed_track = block.kind == "audio" and not block.text and file.title != title
    caption = Text.of(file.title) if is_unnamed_track else block.text
    return replace(block, file=described, text=caption)


def _for_the_library(file: FileRef) -> FileRef:
    """WordPress takes an attachment's title as HTML, like a post's."""
    stand_in = file.stand_in and _for_the_library(file.stand_in)
    return replace(file, title=escape(file.title), stand_in=stand_in)
