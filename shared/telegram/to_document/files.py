"""Reads the files that a message or a rich block carries."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import PurePosixPath

from shared.document.files import FileRef
from shared.document.text import EMPTY, Text
from shared.document.text_rules import without_controls
from shared.document.tree import Block, Card, Gallery, Media, MediaKind, Paragraph, is_photo
from shared.telegram.objects import Attached, File, Sticker
from shared.telegram.to_document.message import RoutedMessage

_EXTENSIONS = {
    "image/jpeg": ".jpg",
    "image/png": ".png",
    "image/gif": ".gif",
    "image/webp": ".webp",
    "video/mp4": ".mp4",
    "video/webm": ".webm",
    "video/quicktime": ".mov",
    "audio/mpeg": ".mp3",
    "audio/mp3": ".mp3",
    "audio/mp4": ".m4a",
    "audio/m4a": ".m4a",
    "audio/x-m4a": ".m4a",
    "audio/ogg": ".ogg",
    "audio/opus": ".ogg",
    "audio/x-opus+ogg": ".ogg",
    "audio/flac": ".flac",
    "audio/wav": ".wav",
    "audio/x-wav": ".wav",
    "application/pdf": ".pdf",
    "application/zip": ".zip",
    "text/plain": ".txt",
}
_USUAL_TYPE = {
    "photo": "image/jpeg",
    "sticker": "image/webp",
    "video": "video/mp4",
    "animation": "video/mp4",
    "audio": "audio/mpeg",
    "voice": "audio/ogg",
    "document": "application/octet-stream",
}
_PHOTO_SIDES = (1920, 1280, 800, 320)
# An Editor may upload some of these, and their scripts would then run as the site's own.
_WEB_PAGE = re.compile(r"(?i)\.(?:[sx]?html?|xht|m?js|svgz?|xml)\W*$")


def read_files(attached: Attached, source: RoutedMessage) -> Iterator[Block]:
    live = attached.live_photo
    if sizes := attached.photo or (live.photo if live else ()):
        yield photo(sizes, source)
    if attached.sticker:
        yield _sticker(attached.sticker, source)
    files: tuple[tuple[MediaKind, File | None], ...] = (
        ("video", live),
        ("video", attached.video),
        ("video", attached.video_note),
        ("animation", attached.animation),
        ("audio", attached.audio),
        ("voice", attached.voice),
        # Telegram repeats an animation as a document, for old bots.
        ("document", None if attached.animation else attached.document),
    )
    for kind, file in files:
        if file is None:
            continue
        media = _media(kind, file, source)
        if _WEB_PAGE.search(media.file.name) and not source.rules.keeps_typed_layout:
            link = Text.of(f"{media.file.title} · ") + source.link("open")
            yield Card(children=(Paragraph(link, is_note=True),))
        else:
            yield media


def photo(sizes: Sequence[File], source: RoutedMessage) -> Media:
    ranked = sorted(sizes, key=lambda s: (s.width * s.height, s.file_size or 0), reverse=True)
    media = _media("photo", ranked[0], source)
    smaller = [_wanted("photo", size) for size in ranked[1:]]
    # An export keeps one size only.
    if media.file.export_path and not smaller:
        longest = max(ranked[0].width, ranked[0].height)
        sides = (side for side in _PHOTO_SIDES if side < longest or not longest)
        smaller = [replace(media.file, longest_side=side) for side in sides]
    return replace(media, file=replace(media.file, smaller=tuple(smaller)))


def gather_photos(blocks: Sequence[Block], caption: Text = EMPTY) -> list[Block]:
    """Put the photos into one gallery where the first stood: it can hold nothing else."""
    photos = tuple(filter(is_photo, blocks))
    if len(photos) < 2:
        return [*blocks, Paragraph(caption, is_note=True)] if caption else list(blocks)
    first = blocks.index(photos[0])
    others = [block for block in blocks if not is_photo(block)]
    return [*others[:first], Gallery(caption, photos), *others[first:]]


def _sticker(sticker: Sticker, source: RoutedMessage) -> Block:
    if sticker.is_video:
        return _media("animation", sticker.model_copy(update={"mime_type": "video/webm"}), source)
    # Browsers cannot play Telegram's animated stickers.
    still = sticker.thumbnail if sticker.is_animated else sticker
    if still is None:
        return Paragraph(Text.of(sticker.emoji or source.word("sticker")))
    media = _media("sticker", still, source)
    return replace(media, file=replace(media.file, alt_text=sticker.emoji or ""))


def _media(kind: MediaKind, file: File, source: RoutedMessage) -> Media:
    wanted = _wanted(kind, file)
    if kind in ("video", "animation") and file.thumbnail:
        wanted = replace(wanted, stand_in=_wanted("photo", file.thumbnail))
    part = source.message.message_id
    return Media(kind=kind, file=wanted, post_url=source.url, duration=file.duration, part=part)


def _wanted(kind: MediaKind, file: File) -> FileRef:
    given = without_controls(file.file_name or "").replace("\\", "/")
    path = PurePosixPath(given or file.export_path or "")
    suffix = path.suffix.lower().replace(".jpeg", ".jpg")
    by_suffix = next((mime for mime, known in _EXTENSIONS.items() if known == suffix), None)
    mime_type = file.mime_type or by_suffix or _USUAL_TYPE[kind]
    if not re.fullmatch(r"[\w.+-]+/[\w.+-]+", mime_type, re.ASCII):
        mime_type = _USUAL_TYPE[kind]
    # WordPress refuses a name that belies the content, and Telegram calls some MP4 files .gif.
    if kind != "document" or suffix in ("", ".opus"):
        suffix = _EXTENSIONS.get(mime_type, suffix)
    track = " – ".join(filter(None, (file.performer, file.title)))
    is_named = kind in ("audio", "document")
    return FileRef(
        key=file.file_unique_id or sha256(repr(file).encode()).hexdigest()[:32],
        name=(path.stem if given and path.stem else kind) + suffix,
        mime_type=mime_type,
        file_id=file.file_id,
        export_path=file.export_path,
        size=file.file_size,
        title=without_controls(track or (path.name if given else "")) if is_named else "",
    )
