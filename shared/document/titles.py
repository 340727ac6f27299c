"""Finds a post's title and excerpt in its document."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from shared.core.hashtags import hashtag_name
from shared.document import tree
from shared.document.hashtags import is_hashtag_line
from shared.document.links import WEB_ADDRESS, is_address
from shared.document.spoilers import mask
from shared.document.text import Format, Text
from shared.document.tree import Block, Heading, Paragraph

TITLE_LENGTH = 100
EXCERPT_LENGTH = 240

_DANGLING = " ,;:|·•/–—-"
_SENTENCE_END = re.compile(r"[.!?؟](?= )|[。！？]")
_EMPTY_BRACKETS = re.compile(r" ?(?:\([ ,]*\)|\[[ ,]*\])")
_NOT_PROSE = (tree.Spoiler, tree.Code, tree.Formula, tree.Buttons, tree.Table)


def describe(blocks: Sequence[Block]) -> str:
    """The title that the blocks give, or nothing if they have no words."""
    heading = next((b for b in blocks if isinstance(b, Heading) and _title_of(b.text)), None)
    lines = [heading.text] if heading else _lines(blocks)
    return next(filter(None, map(_title_of, lines)), "")


def describe_text(text: Text) -> str:
    return describe([Paragraph(text)])


def mark_title(blocks: Sequence[Block], title: str) -> tuple[Block, ...]:
    """Set the opening line apart, if the title says all that it does."""
    for index, block in enumerate(blocks):
        if not any(map(_title_of, _lines([block]))):
            continue
        if not isinstance(block, Paragraph | Heading):
            break
        lines = block.text.lines()
        at = next(number for number, line in enumerate(lines) if _title_of(line))
        if _title_of(lines[at]) != describe(blocks) or not _is_said_by(lines[at], title):
            break
        before, after = Text.join(lines[:at], "\n"), Text.join(lines[at + 1 :], "\n")
        runs = list(lines[at].runs(lambda form: form.anchor))
        split = (
            replace(block, text=before),
            Paragraph(Text.join(run for anchor, run in runs if anchor)),
            Paragraph(Text.join(run for anchor, run in runs if not anchor), is_title=True),
            replace(block, text=after),
        )
        return (*blocks[:index], *(part for part in split if part.text), *blocks[index + 1 :])
    return tuple(blocks)


def plain_text(blocks: Iterable[Block]) -> str:
    """The prose, line by line, with spoilers left out."""
    return "\n".join(mask(line).string for line in _lines(blocks))


def write_excerpt(blocks: Iterable[Block]) -> str:
    body = (block for block in blocks if not (isinstance(block, Paragraph) and block.is_title))
    lines = []
    length = 0
    for line in _lines(body):
        words = _without_emptied_brackets(_readable(_without_asides(line)).string, line)
        if not is_hashtag_line(line) and _has_words(words):
            lines.append(words)
            length += len(words)
        if length > EXCERPT_LENGTH:
            break
    # Without a mark between them, two lines would read as one sentence.
    joined = [f"{line} ·" if line[-1].isalnum() else line for line in lines[:-1]] + lines[-1:]
    return shorten(_squeeze(" ".join(joined)), EXCERPT_LENGTH)


def shorten(string: str, limit: int) -> str:
    """Cut after a sentence that ends near the limit, or else at a word."""
    if len(string) <= limit:
        return string
    ends = [found.end() for found in _SENTENCE_END.finditer(string, 0, limit + 1)]
    if ends and limit * 0.7 <= ends[-1] <= limit:
        return string[: ends[-1]]
    cut = string.rfind(" ", limit // 2, limit)
    if cut < 0:
        cut = limit - 1
        while cut > limit // 2 and _is_inside_a_symbol(string, cut):
            cut -= 1
    return string[:cut].rstrip(_DANGLING + ".…") + "…"


def _is_inside_a_symbol(string: str, index: int) -> bool:
    is_modifier = unicodedata.category(string[index]) in ("Mn", "Mc", "Me", "Sk")
    return is_modifier or "\u200d" in string[index - 1 : index + 1]


def _lines(blocks: Iterable[Block]) -> Iterator[Text]:
    for block in blocks:
        if isinstance(block, _NOT_PROSE) or (isinstance(block, Paragraph) and block.is_note):
            continue
        if isinstance(block, Paragraph | Heading | tree.Embed):
            yield from block.text.lines()
        yield from _lines(block.children)


def _title_of(line: Text) -> str:
    return _as_title(_without_asides(line)) or _as_title(line)


def _as_title(line: Text) -> str:
    words = _without_hashtags(_readable(line))
    title = _squeeze(_without_emptied_brackets(words.string, line))
    if title != _squeeze(line.strip().string):
        title = _trim(title)
    if len(title) > TITLE_LENGTH:
        lead = len(list(takewhile(lambda form: "bold" in form.styles, words.formats)))
        if len(words.string[:lead].split()) > 1 and lead <= TITLE_LENGTH:
            title = _trim(words.string[:lead])
    return shorten(title, TITLE_LENGTH) if _has_words(title) else ""


def _is_said_by(line: Text, title: str) -> bool:
    words = _without_hashtags(line.strip())
    if _trim(words.string) not in title:
        return False
    if any(form.href or form.is_hidden for form in line.visible_formats()):
        return False
    styles = {
        form.styles
        for char, form in zip(words.string, words.formats, strict=True)
        if char.isalnum()
    }
    return styles in ({frozenset()}, {frozenset({"bold"})})


def _readable(line: Text) -> Text:
    """The line without its spoilers and bare addresses."""
    runs = mask(line).runs(lambda form: form.href)
    text = Text.join(run for href, run in runs if not (href and is_address(run)))
    edges = [0, *(at for url in WEB_ADDRESS.finditer(text.string) for at in url.span()), len(text)]
    kept = zip(edges[::2], edges[1::2], strict=True)
    return Text.join(text[start:end] for start, end in kept).strip()


def _without_asides(line: Text) -> Text:
    """Stripped of their looks, struck words would read as true and a footnote's mark as a digit."""

    def is_aside(form: Format) -> bool:
        is_mark = "superscript" in form.styles and (form.href or "").startswith("#")
        return is_mark or "strikethrough" in form.styles

    return Text.join(run for aside, run in line.runs(is_aside) if not aside)


def _without_hashtags(line: Text) -> Text:
    """A hashtag that is a part of the sentence stays as a word."""
    runs = list(line.runs(lambda form: form.hashtag))
    worded = [at for at, (name, run) in enumerate(runs) if not name and _has_words(run.string)]
    if worded and re.search(r"[\w,] $", runs[worded[-1]][1].string):
        later = range(worded[-1] + 1, len(runs))
        worded += [at for at in later if runs[at][1].string[0] in ".!?؟。！？"][:1]
    return Text.join(
        # Not its name, of which a spoiler may hide a part.
        Text.of(hashtag_name(run.string).replace("_", " "), run.formats[0]) if name else run
        for at, (name, run) in enumerate(runs)
        if not name or (worded and worded[0] < at < worded[-1])
    ).strip()


def _without_emptied_brackets(rest: str, line: Text) -> str:
    """Those that held an address or a hashtag. The author's own, as in "f()", stay."""
    return rest if _EMPTY_BRACKETS.search(line.string) else _EMPTY_BRACKETS.sub("", rest)


def _has_words(string: str) -> bool:
    return any(char.isalnum() for char in string)


def _trim(string: str) -> str:
    """Without the separators that were left hanging. The sign of "-5" is not one."""
    return re.sub(f"^[.{_DANGLING}]+ ", "", _squeeze(string).rstrip(_DANGLING))


def _squeeze(string: str) -> str:
    return " ".join(string.split())
