"""The mark by which a post of ours is known, whatever becomes of its id, slug or database.

It lies in the comment that opens a block, which WordPress never shows to visitors. `lock` is the
one attribute that the editor keeps on every block, and it ignores a key there that is not its own.
"""

import re
from dataclasses import dataclass
from hashlib import sha256

_OWN = r'"lock":\{"pressrelay":"([\w.:-]*)"\}'
_MARK = re.compile(_OWN)
_OPENER = re.compile(r"<!-- wp:[\w/-]+ (\{[^>]*\} )?/?-->")
_CARRIER = "<!-- wp:paragraph -->\n<p></p>\n<!-- /wp:paragraph -->"
_TRACES = re.compile(
    rf"\s*<!-- wp:paragraph \{{{_OWN}\}} -->\s*<p></p>\s*<!-- /wp:paragraph -->"
    rf"|\{{{_OWN}\}} |,{_OWN}|{_OWN},"
)
_VERSION = "1"
RETRACTED = "retracted"


@dataclass(frozen=True)
class Mark:
    chat: str
    """A digest of the chat's id."""
    album: str
    """Telegram's id for it, or empty."""
    size: int
    """How many messages it has at the least. An adopted album may not know all their ids."""
    message_ids: tuple[int, ...]
    captioned_ids: tuple[int, ...]
    """The messages that have words."""
    made_at: int
    """When its publication was stored, which tells one database's work from another's."""
    written_at: int
    status: str
    """The one that we asked for, or `RETRACTED`."""
    title: str
    """This, the excerpt and the blocks are digests of what we wrote, without people's changes."""
    excerpt: str
    blocks: tuple[str, ...]
    term_ids: tuple[int, ...]
    files: tuple[tuple[str, int], ...]
    """A digest of each file's key, and its attachment."""
    forwards: tuple[tuple[int, str], ...]
    """Each message that is a forward from a channel, and a digest of its original's place."""

    @property
    def signs(self) -> set[str]:
        return {message_sign(self.chat, number) for number in self.message_ids}

    def __str__(self) -> str:
        files = (f"{key}-{number}" for key, number in self.files)
        forwards = (f"{number}-{digest}" for number, digest in self.forwards)
        lists = (self.message_ids, self.captioned_ids, self.blocks, self.term_ids, files, forwards)
        return ":".join(
            [
                *(_VERSION, self.chat, self.album, str(self.size), str(self.made_at)),
                *(str(self.written_at), self.status, self.title, self.excerpt),
                *(".".join(map(str, items)) for items in lists),
            ]
        )

    @classmethod
    def parse(cls, text: str) -> "Mark | None":
        """None for one that a person has damaged, or that a later release wrote."""
        try:
            version, chat, album, size, made, written, *rest = text.split(":")
            status, title, excerpt, *lists = rest
            items = ([*filter(None, joined.split("."))] for joined in lists)
            ids, captioned, blocks, terms, files, forwards = items
            mark = cls(
                chat=chat,
                album=album,
                size=_number(size),
                message_ids=tuple(map(_number, ids)),
                captioned_ids=tuple(map(_number, captioned)),
                made_at=_number(made),
                written_at=_number(written),
                status=status,
                title=title,
                excerpt=excerpt,
                blocks=tuple(blocks),
                term_ids=tuple(map(_number, terms)),
                files=tuple((key, _number(n)) for key, n in (file.split("-") for file in files)),
                forwards=tuple((_number(n), key) for n, key in (f.split("-") for f in forwards)),
            )
        except ValueError:
            return None
        return mark if version == _VERSION and mark.message_ids else None


def short_digest(value: object) -> str:
    return sha256(str(value).encode(errors="replace")).hexdigest()[:8]


def message_sign(chat: str, message_id: int) -> str:
    return f"{chat}:{message_id}"


def marks_in(body: str) -> list[Mark]:
    """A person may have pasted in a block of another post, with its mark."""
    return list(filter(None, map(Mark.parse, _MARK.findall(body))))


def without_marks(body: str) -> str:
    return _TRACES.sub("", body) if '"pressrelay"' in body else body


def with_mark(body: str, mark: Mark) -> str:
    """A body with no block to take the mark gets an empty one."""
    opener = next((found for found in _OPENER.finditer(body) if '"lock"' not in found[0]), None)
    if opener is None:
        return "\n\n".join(filter(None, [body, with_mark(_CARRIER, mark)]))
    own = f'"lock":{{"pressrelay":"{mark}"}}'
    if opener[1]:
        at, added = opener.end(1) - len("} "), f",{own}"
    else:
        at, added = opener.start() + opener[0].rindex(" ") + 1, f"{{{own}}} "
    return body[:at] + added + body[at:]


def _number(text: str) -> int:
    if len(text) > 18:
        raise ValueError("too big to be stored")
    return int(text)
