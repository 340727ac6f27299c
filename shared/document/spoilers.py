"""Hides spoilers with nothing but HTML that an Author's account may post.

WordPress strips scripts and the CSS that could reveal words in place, and `details` cannot stand
inside a paragraph. So hidden words leave a mask, and follow their block in a `details`.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

from shared.document.text import Format, Text
from shared.document.tree import Block, Media, Paragraph, Spoiler, retext, walk

MASK = "▒▒▒▒▒"


def mask(text: Text, by: str = "…") -> Text:
    return Text.join(Text.of(by) if is_hidden else run for is_hidden, run in _stretches(text))


def _is_hidden(form: Format) -> bool:
    return form.is_hidden


def has_spoilers(blocks: Iterable[Block]) -> bool:
    return any(
        isinstance(block, Spoiler) or any(hidden for hidden, _ in block.text.runs(_is_hidden))
        for block in walk(blocks)
    )


def hide_spoilers(blocks: Iterable[Block]) -> Iterator[Block]:
    for is_hidden, group in groupby(blocks, _is_all_hidden):
        if is_hidden:
            inner = (b.children if isinstance(b, Spoiler) else (b,) for b in group)
            yield Spoiler(children=tuple(block for some in inner for block in some))
            continue
        for block in group:
            secrets = tuple(
                Paragraph(run)
                for part in walk([block])
                for is_secret, run in _stretches(part.text)
                if is_secret
            )
            if secrets:
                yield from retext([block], lambda text: mask(text, MASK))
                yield Spoiler(children=secrets)
            else:
                yield block


def _is_all_hidden(block: Block) -> bool:
    if isinstance(block, Spoiler):
        return True
    parts = list(walk([block]))
    if any(isinstance(part, Media) for part in parts):
        return False
    return {form.is_hidden for part in parts for form in part.text.visible_formats()} == {True}


def _stretches(text: Text) -> Iterator[tuple[bool, Text]]:
    for is_hidden, run in text.runs(_is_hidden):
        yield is_hidden and not run.is_blank, run
