"""Leaves out of a post's body what its page shows elsewhere: its title, tags and cover."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise

from shared.core.hashtags import hashtag_key
from shared.document.document import Document
from shared.document.hashtags import is_hashtag_line
from shared.document.sentences import doubtful_hashtags
from shared.document.text import Text
from shared.document.titles import is_introduction
from shared.document.tree import (
    Block,
    Gallery,
    Media,
    Paragraph,
    is_photo,
    rebuild,
    unless_empty,
    walk,
)
from shared.wordpress.settings import PostRules


def without_repeats(
    document: Document, tag_keys: Iterable[str], rules: PostRules, cover: Media | None
) -> tuple[Block, ...]:
    used = {*rules.routing_hashtags, *(tag_keys if rules.sync_tags_from_hashtags else ())}
    commands = {*rules.include_hashtags, *rules.status_by_hashtag}

    def is_used(line: Text) -> bool:
        return all(
            not (form.href or form.is_hidden) and hashtag_key(form.hashtag) in used
            for form in line.distinct_formats()
            if form.hashtag
        )

    def is_said_by_title(block: Block) -> bool:
        if not (isinstance(block, Paragraph) and block.is_title and is_used(block.text)):
            return False
        return commands.issuperset(map(hashtag_key, doubtful_hashtags(block.text)))

    whole = _without_cover(document, rules, cover) if cover else document.blocks
    blocks = _without_outer_hashtags(whole, is_used)
    body = tuple(block for block in blocks if not is_said_by_title(block))
    # A title over an empty page looks like a fault.
    return next((some for some in (body, blocks) if cover or not all(map(_is_note, some))), whole)


def _is_note(block: Block) -> bool:
    return isinstance(block, Paragraph) and block.is_note


def _without_cover(document: Document, rules: PostRules, cover: Media) -> tuple[Block, ...]:
    is_lone = sum(map(is_photo, walk(document.blocks))) == 1 and not document.has_placed_photos
    if not (rules.cover == "once" or (rules.cover == "featured" and is_lone)):
        return document.blocks
    # Under the title, it would seem to be the caption of the next file.
    same_as_title = Paragraph(Text.of(document.title), is_caption=True)
    blocks: list[Block] = []
    for before, block in pairwise([Block(), *document.blocks]):
        if before is cover and block == same_as_title:
            continue
        if block is cover:
            blocks += [Paragraph(cover.text, is_note=True)] if cover.text else []
        elif isinstance(block, Gallery):
            others = tuple(photo for photo in block.children if photo is not cover)
            blocks.append(replace(block, children=others))
        else:
            blocks.append(block)
    return tuple(blocks)


def _without_outer_hashtags(
    blocks: Sequence[Block], is_used: Callable[[Text], bool]
) -> tuple[Block, ...]:
    has_hashtags = any("#" in block.text.string for block in walk(blocks))
    spare = set(_outer_hashtag_lines([*_all_lines(blocks)]) if has_hashtags else ())
    numbers = count()

    def without_spare(block: Block) -> Block | None:
        own = _own_lines(block) if spare else []
        kept = [line for line in own if next(numbers) not in spare or not is_used(line)]
        if isinstance(block, Paragraph) and len(kept) < len(own):
            block = replace(block, text=Text.join(kept, "\n"))
        return unless_empty(block)

    return rebuild(blocks, without_spare)


def _all_lines(blocks: Iterable[Block]) -> Iterator[Text]:
    """Children first, as `rebuild` meets them."""
    for block in blocks:
        yield from _all_lines(block.children)
        yield from _own_lines(block)


def _own_lines(block: Block) -> list[Text]:
    """Those of the author's text. A button is a plain `Block`."""
    is_aside = _is_note(block) or isinstance(block, Media) or type(block) is Block
    return [] if is_aside or not block.text else block.text.lines()


def _outer_hashtag_lines(lines: Sequence[Text]) -> list[int]:
    tagged = [at for at, line in enumerate(lines) if is_hashtag_line(line)]
    others = sorted({at for at, line in enumerate(lines) if not line.is_blank} - set(tagged))
    if not others:
        return tagged
    first, last = others[0], others[-1]
    # In an index the last lines belong to their label, as those before them do.
    is_index = is_introduction(lines[last]) or any(first < at < last for at in tagged)
    return [at for at in tagged if at < first or (at > last and not is_index)]
