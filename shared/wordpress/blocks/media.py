"""Writes files as WordPress's media blocks, and cards for those that the site does not have."""

from dataclasses import replace

from shared.document.links import is_address
from shared.document.text import EMPTY, Text
from shared.document.tree import Block, Card, Embed, Gallery, Media, Paragraph
from shared.document.words import spell_duration, word
from shared.wordpress.blocks.inline import TYPED_REFERENCE, element, escape_in_body, write_text
from shared.wordpress.blocks.markup import Attachment, Markup

_INVITATIONS = {"video": "watch", "animation": "watch", "audio": "listen", "voice": "listen"}


def stand_in(media: Media, markup: Markup) -> Card:
    """What takes the place of a file that could not be had."""
    name = media.file.title if media.kind == "document" else word(media.kind, markup.language)
    facts = [
        Text.link(word(_INVITATIONS.get(media.kind, "open"), markup.language), media.post_url),
        Text.of(name),
        Text.of(spell_duration(media.duration) if media.duration else ""),
    ]
    thumbnail = media.file.stand_in
    blocks: list[Block] = []
    if thumbnail and thumbnail.key in markup.attachments:
        blocks.append(replace(media, kind="thumbnail", file=thumbnail, text=EMPTY))
    is_centered = bool(blocks)
    blocks.append(Paragraph(Text.join(filter(None, facts), " · "), is_centered=is_centered))
    if media.text:
        blocks.append(Paragraph(media.text, is_note=True, is_centered=is_centered))
    return Card(children=tuple(blocks))


def write_media(media: Media, attachment: Attachment, markup: Markup) -> str:
    if media.kind == "document":
        return _file(media, attachment, markup)
    if media.file.mime_type.startswith("image/") or media.kind in ("photo", "sticker"):
        return _image(media, attachment, markup)
    tag = "audio" if media.kind in ("audio", "voice") else "video"
    loops = media.kind == "animation"
    player = {
        "autoplay": loops,
        "controls": True,
        "loop": loops,
        "muted": loops,
        "src": attachment.url,
        "playsinline": loops,
        "style": None if markup.is_native else "width:100%",
    }
    inner = element(tag, "", player) + markup.caption(media.text)
    figure = element("figure", inner, {"class": f"wp-block-{tag}"})
    return markup.block(tag, figure, id=attachment.id)


def write_gallery(gallery: Gallery, images: str, count: int, markup: Markup) -> str:
    # Four photos in the default three columns would leave one alone, at triple the size.
    columns = 2 if count == 4 else None
    caption = markup.caption(gallery.text, "blocks-gallery-caption wp-element-caption")
    classes = f"wp-block-gallery has-nested-images columns-{columns or 'default'} is-cropped"
    figure = element("figure", images + caption, {"class": classes})
    return markup.block("gallery", figure, columns=columns, linkTo="media")


def write_embed(embed: Embed, markup: Markup) -> str:
    """If the host does not answer, WordPress prints the address and no link.

    So the caption is a link, and no class reserves the height of a player.
    """
    caption = embed.text
    if is_address(caption):
        label = f"{word('watch_on', markup.language)} {embed.provider}"
        caption = Text.link(label, caption.formats[0].href)
    slug = embed.provider.lower()
    classes = f"wp-block-embed is-type-video is-provider-{slug} wp-block-embed-{slug}"
    wrapper = element("div", f"\n{embed.url}\n", {"class": "wp-block-embed__wrapper"})
    figure = element("figure", wrapper + markup.caption(caption), {"class": classes})
    return markup.block(
        "embed", figure, url=embed.url, type="video", providerNameSlug=slug, responsive=True
    )


def _image(media: Media, attachment: Attachment, markup: Markup) -> str:
    size = "large" if attachment.large_url else "full"
    attributes = {
        "src": attachment.large_url or attachment.url,
        "alt": TYPED_REFERENCE.sub("&\u2060\\1;", media.file.alt_text),
        "class": f"wp-image-{attachment.id}",
        # A theme loads the block's own styles only where the block is used.
        "style": None if markup.is_native else "max-width:100%;height:auto",
    }
    is_thumbnail = media.kind == "thumbnail"
    href = media.post_url if is_thumbnail else attachment.url
    image = element("a", element("img", None, attributes), {"href": href})
    classes = f"wp-block-image{' aligncenter' if is_thumbnail else ''} size-{size}"
    return markup.block(
        "image",
        element("figure", image + markup.caption(media.text), {"class": classes}),
        align="center" if is_thumbnail else None,
        id=attachment.id,
        sizeSlug=size,
        linkDestination="custom" if is_thumbnail else "media",
    )


def _file(media: Media, attachment: Attachment, markup: Markup) -> str:
    name = element("a", escape_in_body(media.file.title), {"href": attachment.url})
    button = element(
        "a",
        word("download", markup.language),
        {
            "href": attachment.url,
            "class": "wp-block-file__button wp-element-button",
            "download": True,
        },
    )
    links = element("div", name + button if markup.is_native else name, {"class": "wp-block-file"})
    written = markup.block("file", links, id=attachment.id, href=attachment.url)
    if media.text:
        written += "\n\n" + markup.block("paragraph", element("p", write_text(media.text)))
    return written
