"""Finds a post's title and excerpt in its document."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import itemgetter

from shared.document import tree
from shared.document.hashtags import is_hashtag_line
from shared.document.sentences import has_words, hashtags_as_words, spell_addresses, spell_hashtags
from shared.document.spoilers import mask
from shared.document.text import EMPTY, PHONE_LINE, Format, Text, long_words
from shared.document.tree import Block, Heading, Paragraph

TITLE_LENGTH = 100
EXCERPT_LENGTH = 240

_DANGLING = " ,;:|·•/–—-"
_SENTENCE_END = re.compile(r"[.!?؟](?= )|[。！？]")
_EMPTY_BRACKETS = re.compile(r" ?(?:\([ ,]*\)|\[[ ,]*\])")
# An emoji may follow the colon, but not the rest of a typed smiley.
_INTRODUCTION = re.compile(r"[:：][^\w!-~]*$")
_NOT_PROSE = (tree.Spoiler, tree.Code, tree.Formula, tree.Buttons, tree.Table)


def describe(blocks: Sequence[Block]) -> str:
    """The title that the blocks give, or nothing if they have no words."""
    heading = next((b for b in blocks if isinstance(b, Heading) and _title_of(b.text)), None)
    if heading:
        return _title_of(heading.text)
    gap = Text.of("…")
    lines = (line for line in _lines(blocks, gap) if line is gap or has_words(line.string))
    for line in lines:
        if title := _title_of(line):
            return _with_sequel(title, line, lines)
    return ""


def is_introduction(line: Text) -> bool:
    return bool(_INTRODUCTION.search(line.string))


def _with_sequel(title: str, line: Text, lines: Iterator[Text]) -> str:
    """Alone, "X said:" would be the title of many posts."""
    while is_introduction(line) and len(title) < TITLE_LENGTH and not title.endswith("…"):
        line = next(lines, EMPTY)
        words = _title_of(line)
        if is_hashtag_line(line):
            words = _squeeze(hashtags_as_words(mask(line)))
        if not has_words(words):
            break
        colon = "" if _INTRODUCTION.search(title) else ":"
        title = f"{title}{colon} {words}"
    return shorten(title, TITLE_LENGTH)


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
        at, own_title = next(filter(itemgetter(1), enumerate(map(_title_of, lines))))
        if not _is_said_by(lines[at], title) or own_title != describe(blocks):
            break
        if isinstance(block, Paragraph) and block.is_caption and len(lines) == 1:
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
        if not is_hashtag_line(line) and has_words(words):
            # An excerpt is plain text, so nothing could make a list of posts wrap a long word.
            lines.append(long_words().sub(lambda word: shorten(word[0], PHONE_LINE), words))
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


def _lines(blocks: Iterable[Block], gap: Text = EMPTY) -> Iterator[Text]:
    """`gap` stands for each block that is not prose."""
    for block in blocks:
        if isinstance(block, _NOT_PROSE) or (isinstance(block, Paragraph) and block.is_note):
            yield from [gap] if gap else []
            continue
        if isinstance(block, Paragraph | Heading | tree.Embed):
            yield from block.text.lines()
        yield from _lines(block.children, gap)


def _title_of(line: Text) -> str:
    return _as_title(_without_asides(line)) or _as_title(line)


def _as_title(line: Text) -> str:
    words = spell_hashtags(_readable(line))
    title = _squeeze(_without_emptied_brackets(words.string, line))
    if title != _squeeze(line.strip().string):
        title = _trim(title)
    if len(title) > TITLE_LENGTH:
        lead = len(list(takewhile(lambda form: "bold" in form.styles, words.formats)))
        is_whole = len(words.string[:lead].split()) > 1 and not is_introduction(words[: lead + 1])
        if is_whole and lead <= TITLE_LENGTH:
            title = _trim(words.string[:lead])
    return shorten(title, TITLE_LENGTH) if has_words(title) else ""


def _is_said_by(line: Text, title: str) -> bool:
    words = spell_hashtags(line.strip())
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
    return spell_addresses(mask(line))


def _without_asides(line: Text) -> Text:
    """Stripped of their looks, struck words would read as true and a footnote's mark as a digit."""

    def is_aside(form: Format) -> bool:
        is_mark = "superscript" in form.styles and (form.href or "").startswith("#")
        return is_mark or "strikethrough" in form.styles

    return Text.join(run for aside, run in line.runs(is_aside) if not aside)


def _without_emptied_brackets(rest: str, line: Text) -> str:
    """Those that held an address or a hashtag. The author's own, as in "f()", stay."""
    return rest if _EMPTY_BRACKETS.search(line.string) else _EMPTY_BRACKETS.sub("", rest)


def _trim(string: str) -> str:
    """Without the separators that were left hanging. The sign of "-5" is not one."""
    return re.sub(f"^[.{_DANGLING}]+ ", "", _squeeze(string).rstrip(_DANGLING))


def _squeeze(string: str) -> str:
    return " ".join(string.split())
