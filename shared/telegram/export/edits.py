"""Brings an export's words into a live message, which knows more than an export does."""

import re
from collections.abc import Iterator
from copy import deepcopy
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import NamedTuple

from shared.document.text import utf16_length
from shared.telegram.export.files import FILE_KINDS, Json, main_file, objects_in
from shared.telegram.rich import RichMessage

_ENTITIES_OF = {"text": "entities", "caption": "caption_entities"}
_WORDING = (*_ENTITIES_OF, *_ENTITIES_OF.values(), "rich_message")
_HOLDS_WORDS = (*_WORDING, *FILE_KINDS, "paid_media")
# In Thai, Lao and the scripts of East Asia, no space says where a word ends.
_WORD = re.compile(r"[^\W\u0e00-\u0eff\u2e80-\ud7ff]+|\S")


class _Word(NamedTuple):
    text: str
    start: int
    end: int


class _Wording(NamedTuple):
    text: str
    entities: list[Json]

    @classmethod
    def of(cls, holder: Json, key: str) -> "_Wording":
        return cls(holder.get(key) or "", holder.get(f"{key}_entities") or [])

    @classmethod
    def of_message(cls, message: Json) -> "_Wording":
        if message.get("text"):
            return cls(message["text"], message.get("entities") or [])
        return cls.of(message, "caption")


def with_words_of(live: Json, exported: Json) -> Json:
    """The live message, with the export's words if they differ, and the spoilers of both."""
    edited = _with_checklist(_with_text(live, exported), exported)
    return edited | ({"has_media_spoiler": True} if exported.get("has_media_spoiler") else {})


def _with_text(live: Json, exported: Json) -> Json:
    # The text that an export gives a poll is no message's text, and no edit empties a message.
    if not all(any(name in copy for name in _HOLDS_WORDS) for copy in (live, exported)):
        return live
    rest = {name: value for name, value in live.items() if name not in _WORDING}
    if rich := exported.get("rich_message"):
        known = live.get("rich_message") or {}
        if _rich_words(known) == _rich_words(rich):
            return live
        return rest | {"rich_message": _with_live_files(rich, known)}
    old, new = _Wording.of_message(live), _Wording.of_message(exported)
    entities = _entities(old, new)
    if (new.text, entities) == old and "rich_message" not in live:
        return live
    if "text" in live:
        # An edit can give a text its first file.
        rest |= {name: exported[name] for name in FILE_KINDS if name in exported}
    key = "caption" if any(name in rest for name in _HOLDS_WORDS) else "text"
    return rest | ({key: new.text, _ENTITIES_OF[key]: entities} if new.text else {})


def _with_checklist(live: Json, exported: Json) -> Json:
    """An export has no ticks, so a task that reads the same stays as it is."""
    old, new = live.get("checklist"), exported.get("checklist")
    if not (old and new):
        return live
    old_tasks = old.get("tasks") or []
    known = {task.get("text"): task for task in old_tasks}
    tasks = [
        known.get(task.get("text")) or _reworded(earlier or {}, task, "text")
        for earlier, task in zip_longest(old_tasks, new["tasks"])
        if task
    ]
    title = {} if old.get("title") == new.get("title") else _reworded(old, new, "title")
    return live | {"checklist": old | title | {"tasks": tasks}}


def _reworded(old: Json, new: Json, key: str) -> Json:
    wording = _Wording.of(new, key)
    return {key: wording.text, f"{key}_entities": _entities(_Wording.of(old, key), wording)}


def _entities(old: _Wording, new: _Wording) -> list[Json]:
    """Those of the new words, and those of the old that an export would have dropped."""
    if old.text == new.text:
        return old.entities + [e for e in _spoilers(new.entities) if not _has(old.entities, e)]
    if not old.entities:
        return new.entities
    before, after = _words(old.text), _words(new.text)
    diff = SequenceMatcher(None, [w.text for w in before], [w.text for w in after])
    kept = [*_nested(old, new, before, after, diff), *_hidden(old, new, before, after, diff)]
    return new.entities + [entity for entity in kept if not _has(new.entities, entity)]


def _nested(
    old: _Wording,
    new: _Wording,
    before: list[_Word],
    after: list[_Word],
    diff: SequenceMatcher[str],
) -> Iterator[Json]:
    """The entities inside others whose words are unchanged, and still inside one."""
    for first, moved, count in diff.get_matching_blocks()[:-1]:
        pairs = list(zip(before[first : first + count], after[moved : moved + count], strict=True))
        starts = {was.start: now.start for was, now in pairs}
        ends = {was.end: now.end for was, now in pairs}
        for entity in old.entities:
            start, end = _span(entity)
            if start not in starts or end not in ends or entity["type"] == "spoiler":
                continue
            others = [other for other in old.entities if other is not entity]
            if _touches(others, start, start + 1) and _touches(
                new.entities, starts[start], starts[start] + 1
            ):
                yield entity | {"offset": starts[start], "length": ends[end] - starts[start]}


def _hidden(
    old: _Wording,
    new: _Wording,
    before: list[_Word],
    after: list[_Word],
    diff: SequenceMatcher[str],
) -> Iterator[Json]:
    """Spoilers over the words that were in one, wherever they stand now."""
    spoilers = _spoilers(old.entities)
    was_hidden = [_touches(spoilers, word.start, word.end) for word in before]
    changes = diff.get_opcodes()
    moved = {
        before[place].text
        for change, start, end, _, _ in changes
        for place in range(start, end)
        if change != "equal" and was_hidden[place] and before[place].text.isalnum()
    }
    is_hidden: list[bool] = []
    for change, start, end, new_start, new_end in changes:
        if change == "equal":
            is_hidden += was_hidden[start:end]
            continue
        is_in_spoiler = any(was_hidden[start:end] or was_hidden[max(start - 1, 0) : start + 1])
        # Inside another entity, an export cannot show that new words are in the spoiler too.
        is_hidden += (
            word.text in moved or (is_in_spoiler and _touches(new.entities, word.start, word.end))
            for word in after[new_start:new_end]
        )
    for hide, run in groupby(zip(is_hidden, after, strict=True), lambda pair: pair[0]):
        if hide:
            words = [word for _, word in run]
            start = words[0].start
            yield {"type": "spoiler", "offset": start, "length": words[-1].end - start}


def _words(text: str) -> list[_Word]:
    """Placed in UTF-16 units, as entities are."""
    words, position, end = [], 0, 0
    for found in _WORD.finditer(text):
        start = end + utf16_length(text[position : found.start()])
        position, end = found.end(), start + utf16_length(found[0])
        words.append(_Word(found[0], start, end))
    return words


def _span(entity: Json) -> tuple[int, int]:
    return int(entity["offset"]), int(entity["offset"]) + int(entity["length"])


def _spoilers(entities: list[Json]) -> list[Json]:
    return [entity for entity in entities if entity["type"] == "spoiler"]


def _touches(entities: list[Json], start: int, end: int) -> bool:
    return any(first < end and start < last for first, last in map(_span, entities))


def _has(entities: list[Json], wanted: Json) -> bool:
    start, end = _span(wanted)
    alike = (_span(entity) for entity in entities if entity["type"] == wanted["type"])
    return any(first <= start and end <= last for first, last in alike)


def _rich_words(rich: Json) -> str:
    """Letters and digits only: the two schemas differ in how they spell the rest."""
    nodes = objects_in(RichMessage(**rich).model_dump())
    text = "".join(node.get("plain") or node.get("expression") or "" for node in nodes)
    return "".join(filter(str.isalnum, text))


def _with_live_files(exported: Json, live: Json) -> Json:
    """Files are paired by size. If as many are left on each side, they are paired in order."""
    merged = deepcopy(exported)
    for kind in (*FILE_KINDS, "voice_note"):
        spare, unpaired = [block[kind] for block in _blocks_with(kind, live)], []
        for block in _blocks_with(kind, merged):
            sizes = [main_file(file).get("file_size") for file in spare]
            if (size := main_file(block[kind]).get("file_size")) and size in sizes:
                block[kind] = spare.pop(sizes.index(size))
            else:
                unpaired.append(block)
        if len(spare) == len(unpaired):
            for block, file in zip(unpaired, spare, strict=True):
                block[kind] = file
    return merged


def _blocks_with(kind: str, rich: Json) -> list[Json]:
    return [block for block in objects_in(rich) if block.get("type") == kind and block.get(kind)]
