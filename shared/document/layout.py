"""Finds the structure of typed text: quotes, code, paragraphs, lists and lone video links."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from shared.document.direction import direction_of
from shared.document.links import embed_address, video_provider
from shared.document.text import EMPTY, Text
from shared.document.tree import (
    Block,
    Code,
    Embed,
    ExpandableQuote,
    Item,
    Items,
    Paragraph,
    Quote,
)

_MARKER = re.compile(r"([ \t\xa0]*)(?:([-–—•*·▪◦●])\ufe0f?|([0-9]{1,3})([.)]))[ \t\xa0]+(?=\S)")
# One space is more often a slip than an indent.
_INDENT = re.compile(r"[ \t\xa0]{2,}|\t| (?=[-–—•*·▪◦●])")
_TAB = 4
_DEEPEST_LIST = 6

_Marked = list[tuple[Text, re.Match[str]]]


def lay_out(text: Text, *, embed_videos: bool) -> list[Block]:
    blocks: list[Block] = []
    for quote, stretch in text.runs(lambda form: form.quote):
        inner = tuple(_code_and_prose(stretch, embed_videos and quote is None))
        if quote is None:
            blocks += inner
        elif inner:
            blocks.append((Quote if quote.kind == "blockquote" else ExpandableQuote)(EMPTY, inner))
    return blocks


def _code_and_prose(text: Text, embed_videos: bool) -> Iterator[Block]:
    for pre, stretch in text.runs(lambda form: form.pre):
        if pre is None:
            yield from _prose(stretch.lines(), embed_videos)
        elif not stretch.is_blank:
            start = len(stretch) - len(stretch.string.lstrip("\n"))
            yield Code(stretch[start : len(stretch.string.rstrip())], language=pre.language)


def _prose(lines: list[Text], embed_videos: bool) -> Iterator[Block]:
    pending: list[Text] = []
    introduction = ""
    last_line_of = {
        int(marker[3]): index
        for index, line in enumerate(lines)
        if (marker := _marker(line)) and marker[3]
    }
    # Beside lines that open with a plus, a dash is a minus.
    has_pluses = any(re.match(r"\s*\+\s+\S", line.string) for line in lines)
    end = 0
    for group in _possible_lists(lines):
        end += len(group)
        items = _as_list(group, introduction, has_pluses)
        # A list that goes on after other lines would be cut in two.
        if items and not (items.numbering and _resumes(lines, end, items, last_line_of)):
            yield from _paragraphs(pending, embed_videos)
            yield items
            pending = []
        else:
            pending += group
        introduction = "".join(line.string for line in group).strip() or introduction
    yield from _paragraphs(pending, embed_videos)


def _resumes(lines: list[Text], end: int, items: Items, last_line_of: dict[int, int]) -> bool:
    following = last_line_of.get(len(items.children) + 1, -1)
    return following >= end > last_line_of[1] and not lines[end].is_blank


def _marker(line: Text) -> re.Match[str] | None:
    marker = _MARKER.match(line.string)
    if marker and not any(form.is_code or form.href for form in line.formats[: marker.end()]):
        return marker
    return None


def _possible_lists(lines: list[Text]) -> Iterator[list[Text]]:
    """The lines in groups: each run of lines with a marker, and every other line alone."""
    group: list[Text] = []
    blanks: list[Text] = []
    for line in lines:
        if group and line.is_blank:
            blanks.append(line)
            continue
        marker = _marker(line)
        if group and not (marker and (not blanks or _goes_on(group, marker))):
            yield from (group, blanks)
            group, blanks = [], []
        if marker:
            group += [*blanks, line]
            blanks = []
        else:
            yield [line]
    yield from (group, blanks)


def _goes_on(group: list[Text], marker: re.Match[str]) -> bool:
    """Whether a marker follows the last one that is no deeper than itself."""
    for line in reversed(group):
        if (before := _marker(line)) and _indent(before) <= _indent(marker):
            return _follows(line, marker)
    return False


def _follows(line: Text, marker: re.Match[str]) -> bool:
    """Whether a marker is the next one after that of the line."""
    before = _marker(line)
    if before is None or before.group(1, 2, 4) != marker.group(1, 2, 4):
        return False
    return not marker[3] or int(marker[3]) == int(before[3]) + 1


def _as_list(group: list[Text], introduction: str, has_pluses: bool) -> Items | None:
    marked = [(line, marker) for line in group if (marker := _marker(line))]
    return _level(marked, introduction, has_pluses) if len(marked) > 1 else None


def _level(marked: _Marked, introduction: str, has_pluses: bool, depth: int = 1) -> Items | None:
    """The lines as deep as the first are its items, and deeper ones are lists inside them."""
    indent = _indent(marked[0][1])
    starts = [at for at, (_, marker) in enumerate(marked) if _indent(marker) <= indent]
    own = [marked[at] for at in starts]
    if not all(_follows(line, after) for (line, _), (_, after) in pairwise(own)):
        return None
    bullet, number = marked[0][1].group(2, 3)
    texts = [line[marker.end() :].strip() for line, marker in own]
    if (number and int(number) != 1) or depth > _DEEPEST_LIST:
        return None
    if bullet and has_pluses and bullet in "-–—":
        return None
    if bullet and _may_be_dialogue(bullet, texts, introduction):
        return None
    items: list[Item] = []
    for text, (start, end) in zip(texts, pairwise([*starts, len(marked)]), strict=True):
        children: tuple[Block, ...] = (Paragraph(text),)
        if deeper := marked[start + 1 : end]:
            # Its item introduces it.
            inner = _level(deeper, ":", has_pluses, depth + 1)
            if inner is None:
                return None
            children += (inner,)
        items.append(Item(children=children, number=len(items) + 1))
    return Items(children=tuple(items), numbering="1" if number else None)


def _indent(marker: re.Match[str]) -> int:
    return len(marker[1].expandtabs(_TAB))


def _may_be_dialogue(bullet: str, texts: list[Text], introduction: str) -> bool:
    """Russian and other languages open each line of speech with a dash."""
    is_lively = any(text.string.endswith(("?", "!")) for text in texts)
    is_introduced = introduction.endswith(":")
    if bullet in "–—":
        return is_lively or not is_introduced
    return bullet == "-" and is_lively and not is_introduced


def _paragraphs(lines: Sequence[Text], embed_videos: bool) -> Iterator[Block]:
    for is_blank, group in groupby(lines, lambda line: line.is_blank):
        if is_blank:
            continue
        for embed, same in groupby(group, _embed if embed_videos else lambda _: None):
            if embed:
                yield from (embed for _ in same)
            else:
                yield from _by_direction([_with_indent(line) for line in same])


def _with_indent(line: Text) -> Text:
    """A page would drop ordinary spaces at the start of a line."""
    indent = _INDENT.match(line.string)
    if indent is None:
        return line
    width = len(indent[0].expandtabs(_TAB))
    return Text.of("\xa0" * width, line.formats[0]) + line[indent.end() :]


def _by_direction(lines: list[Text]) -> Iterator[Paragraph]:
    """Telegram gives each line its own direction, and HTML each paragraph."""
    start = 0
    current = None
    for index, line in enumerate(lines):
        direction = direction_of(line)
        if current and direction and direction != current:
            yield Paragraph(Text.join(lines[start:index], "\n"))
            start = index
        current = direction or current
    yield Paragraph(Text.join(lines[start:], "\n"))


def _embed(line: Text) -> Embed | None:
    link = line.strip()
    url = link.formats[0].href
    if url and all(form.href == url and not form.is_hidden for form in link.formats):
        provider = video_provider(url)
        return Embed(link, url=embed_address(url), provider=provider) if provider else None
    return None
