"""Merges an author's change into an editor's version of a body, block by block. Pure."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from worker.mirror.body import BodyBlock, join_body, split_body

Blocks = list[BodyBlock]


class MergedBody(NamedTuple):
    body: str
    base: str
    """The author's version, without the changes that collided and were left out."""


class _Change(NamedTuple):
    """The base's blocks from `start` to `end` became `blocks`."""

    start: int
    end: int
    blocks: Blocks


def merge_bodies(base: str, site: str, wanted: str, *, author_wins: bool = False) -> MergedBody:
    """`site` and `wanted` both come from `base`. Where they collide, the site's version stays."""
    if site == base:
        return MergedBody(wanted, wanted)
    old, on_site = split_body(base), split_body(site)
    editor = _EditorsVersion(old, on_site)
    applied = [
        (change, editor.take(change, force=author_wins))
        for change in _authors_changes(old, split_body(wanted))
    ]
    blocks = editor.blocks()
    body = site if blocks == on_site else join_body(blocks)
    if all(is_taken for _, is_taken in applied):
        return MergedBody(body, wanted)
    for change, is_taken in reversed(applied):
        if is_taken:
            old[change.start : change.end] = change.blocks
    return MergedBody(body, join_body(old))


def nearest_body(site: str, bodies: Sequence[str]) -> str:
    """The one that the site's version most likely comes from, or the first of equals."""
    if len(bodies) == 1:
        return bodies[0]
    shown = set(meanings(split_body(site)))

    def likeness(body: str) -> int:
        return sum(1 if meaning in shown else -1 for meaning in meanings(split_body(body)))

    return max(bodies, key=likeness)


def guess_base(site: str, wanted: str) -> str:
    """Where the base is not known: the site's blocks that resemble the author's."""
    ours = split_body(wanted)
    return join_body([b for b in split_body(site) if any(_alike(b, other) for other in ours)])


def meanings(blocks: Iterable[BodyBlock]) -> list[str]:
    return [block.meaning for block in blocks]


class _EditorsVersion:
    """The site's blocks, laid out along those of the base."""

    def __init__(self, base: Blocks, site: Blocks) -> None:
        self._base, self._site = base, site
        self._in_place: list[Blocks] = [[] for _ in base]
        """What stands in place of each block of the base: nothing, if it was deleted."""
        self._added: list[Blocks] = [[] for _ in range(len(base) + 1)]
        """What the editor added before each block of the base, and after the last."""
        self._touched: Blocks = []
        for is_equal, change in _compare(base, site):
            old = base[change.start : change.end]
            heirs = range(len(old)) if is_equal else _heirs(old, change.blocks)
            place = change.start
            for number, block in enumerate(change.blocks):
                is_heir = number in heirs
                (self._in_place if is_heir else self._added)[place].append(block)
                place += is_heir
            if not is_equal:
                self._touched += [*old, *change.blocks]

    def take(self, change: _Change, *, force: bool) -> bool:
        """Apply an author's change, unless it collides. Says whether the site will have it."""
        start, end, new = change
        old = self._base[start:end]
        gone = set(meanings(old)) - set(meanings(new))
        is_intact = all(
            meanings(self._in_place[n]) == [self._base[n].meaning] for n in range(start, end)
        )
        if not old:
            # Not a second time, if the editor has added the same or has changed it since.
            added = meanings(self._added[start])
            new = [block for block in new if block.meaning not in added]
            is_intact = not any(_alike(one, other) for one in new for other in self._touched)
        elif not is_intact and self._has_made(old, new):
            return True
        if not (is_intact or force):
            return False
        if not is_intact:
            # The editor may have moved them.
            self._added = [[b for b in some if b.meaning not in gone] for some in self._added]
        if old:
            self._in_place[start:end] = [new, *([] for _ in old[1:])]
        else:
            self._added[start][:0] = new
        return True

    def _has_made(self, old: Blocks, new: Blocks) -> bool:
        """Whether the editor has made the same change, and left nothing of the old blocks."""
        wanted, untouched = set(meanings(new)), set(meanings(self._base)) - set(meanings(old))
        rest = [b for b in self._site if b.meaning not in wanted and b.meaning not in untouched]
        is_left = any(_alike(block, other) for block in old for other in rest)
        return set(meanings(self._site)) >= wanted and not is_left

    def blocks(self) -> Blocks:
        places = zip(self._added, [*self._in_place, []], strict=True)
        return [block for added, in_place in places for block in (*added, *in_place)]


def _authors_changes(base: Blocks, wanted: Blocks) -> Iterator[_Change]:
    """Corrections to neighbouring blocks stand alone. A rewritten stretch goes as a whole."""
    for is_equal, change in _compare(base, wanted):
        old = base[change.start : change.end]
        if is_equal:
            continue
        if len(old) == len(change.blocks) and all(map(_alike, old, change.blocks)):
            for place, block in enumerate(change.blocks, change.start):
                yield _Change(place, place + 1, [block])
        else:
            yield change


def _compare(base: Blocks, other: Blocks) -> Iterator[tuple[bool, _Change]]:
    matcher = SequenceMatcher(None, meanings(base), meanings(other))
    for kind, start, end, first, last in matcher.get_opcodes():
        yield kind == "equal", _Change(start, end, other[first:last])


def _heirs(old: Blocks, new: Blocks) -> set[int]:
    """The places of the new blocks that took the old ones' place. The others were added."""
    words = frozenset().union(*(block.words for block in old))
    by_likeness = sorted(range(len(new)), key=lambda place: -len(new[place].words & words))
    return set(by_likeness[: len(old)])


def _alike(one: BodyBlock, other: BodyBlock) -> bool:
    shared, most = len(one.words & other.words), max(len(one.words), len(other.words), 1)
    return one.meaning == other.meaning or 2 * shared >= most
