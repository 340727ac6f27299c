"""The console's lists: filtered, searched and paged."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import aliased

from shared.store.database import Session
from shared.store.inbox.tables import ChatName
from shared.store.mirror.ledger_tables import Upload, UploadState
from shared.store.mirror.tables import CONFLICT, PartUse, Publication
from shared.store.outbox.crossposts import DeliveryPart
from shared.store.outbox.deliveries import OUTDATED
from shared.store.outbox.pieces import Piece, StoredReceipt
from shared.store.outbox.tables import Delivery
from shared.telegram.links import linked_message, message_url

Item = Publication | Delivery

TABLES: dict[str, type[Publication] | type[Delivery]] = {
    "publication": Publication,
    "announcement": Delivery,
}
WARNED = "warned"
"""Listed like a state: it has a warning."""
# People type one for another. A hyphen sorts first, so in brackets it makes no range.
_ALIKE = ("еёЕЁ", "'’‘ʼ`", '"“”„«»', "-‐‑–—−")


@dataclass(frozen=True)
class Filter:
    kind: str
    state: str = ""
    route: str = ""
    search: str = ""


@dataclass(frozen=True)
class ItemList:
    rows: list[Item]
    """Newest first."""
    has_newer: bool
    has_older: bool


def read_item(session: Session, kind: str, number: int) -> Item | None:
    row: Item | None = session.get(TABLES[kind], number)  # type: ignore[assignment]
    return row


def spare_uploads(session: Session, publication_id: int) -> list[Upload]:
    spare = select(Upload).filter_by(publication_id=publication_id, state=UploadState.REVIEW)
    return list(session.scalars(spare.order_by(Upload.id)))


def count_states(session: Session, chosen: Filter) -> tuple[dict[str, int], int]:
    """How many items each state would show in place of the chosen one, and how many in all."""
    table, extras = TABLES[chosen.kind], _extra_states(chosen.kind)
    columns = [func.count().filter(condition) for condition in extras.values()]
    query = select(table.state, func.count(), *columns).where(*_scope(session, chosen))
    rows = session.execute(query.group_by(table.state)).all()
    counts = {row[0]: row[1] for row in rows}
    more = {name: sum(int(row[place]) for row in rows) for place, name in enumerate(extras, 2)}
    return counts | {name: count for name, count in more.items() if count}, sum(counts.values())


def read_page(
    session: Session, chosen: Filter, size: int, *, before: int | None, after: int | None
) -> ItemList:
    """Pages start at an id, so the last is as quick as the first, and new items shift none."""
    table = TABLES[chosen.kind]
    query = select(table).where(*_conditions(session, chosen)).limit(size + 1)
    if after is not None:
        query = query.where(table.id > after).order_by(table.id)
    else:
        query = query.where(*([table.id < before] if before else [])).order_by(table.id.desc())
    rows: list[Item] = list(session.scalars(query))
    if after is not None:
        return ItemList(rows[:size][::-1], has_newer=len(rows) > size, has_older=after > 0)
    return ItemList(rows[:size], has_newer=bool(before), has_older=len(rows) > size)


def read_items(session: Session, chosen: Filter, ids: list[int] | None, most: int) -> list[Item]:
    """Those with these ids, or else all that the filter shows. Oldest first."""
    table = TABLES[chosen.kind]
    conditions = _conditions(session, chosen) if ids is None else [table.id.in_(ids)]
    query = select(table).where(*conditions).order_by(table.id).limit(most)
    return list(session.scalars(query))


def _extra_states(kind: str) -> dict[str, ColumnElement[bool]]:
    if kind == "publication":
        return {
            WARNED: Publication.warnings.is_not(None),
            CONFLICT: Publication.conflicts.is_not(None),
        }
    is_outdated = Delivery.is_outdated & (Delivery.state == "sent")
    return {WARNED: Delivery.warning.is_not(None), OUTDATED: is_outdated}


def _conditions(session: Session, chosen: Filter) -> list[ColumnElement[bool]]:
    conditions = _scope(session, chosen)
    if chosen.state:
        is_in_state = TABLES[chosen.kind].state == chosen.state
        conditions.append(_extra_states(chosen.kind).get(chosen.state, is_in_state))
    return conditions


def _scope(session: Session, chosen: Filter) -> list[ColumnElement[bool]]:
    table = TABLES[chosen.kind]
    conditions = [table.route == chosen.route] if chosen.route else []
    return conditions + [_holds(session, chosen.kind, word) for word in chosen.search.split()]


def _holds(session: Session, kind: str, word: str) -> ColumnElement[bool]:
    """The word is in the item's title, reason or address, or is one of its numbers."""
    table = TABLES[kind]
    texts = [
        table.title,
        table.reason,
        Publication.post_url if table is Publication else Delivery.url,
    ]
    found: list[ColumnElement[bool]]
    # SQLite folds the case of ASCII alone, and PostgreSQL by its locale, so both cases are spelt.
    if session.get_bind().dialect.name == "sqlite":
        pattern = _in_any_spelling(word, lambda sign: f"[{sign}]" if sign in "*?[" else sign)
        found = [text.bool_op("GLOB")(f"*{pattern}*") for text in texts]
    else:
        found = [text.bool_op("~")(_in_any_spelling(word, re.escape)) for text in texts]
    if number := re.fullmatch(f"({kind[0]}?)([0-9]{{1,18}})", word.lower()):
        found.append((table.id if number[1] else table.post_id) == int(number[2]))
    elif table is Delivery:
        found.append(_is_announced_at(word))
        if link := linked_message(word):
            found.append(_is_copy_of(*link))
    elif link := linked_message(word):
        found.append(_is_made_of(*link))
    return or_(*found)


def _is_announced_at(url: str) -> ColumnElement[bool]:
    is_it: ColumnElement[bool] = StoredReceipt.url.in_({url, url.partition("?")[0]})
    if link := linked_message(url):
        chat, message_id = link
        is_in_chat = (
            Piece.chat_id == str(chat)
            if isinstance(chat, int)
            else func.lower(StoredReceipt.url) == message_url(0, chat, message_id)
        )
        is_it |= (StoredReceipt.message_id == str(message_id)) & is_in_chat
    return Delivery.id.in_(select(Piece.delivery_id).join(StoredReceipt).where(is_it))


def _is_copy_of(chat: int | str, message_id: int) -> ColumnElement[bool]:
    is_in_chat: ColumnElement[bool] = Delivery.from_chat_id == chat
    if isinstance(chat, str):
        owner = select(ChatName.chat_id).filter_by(name=f"@{chat}")
        start = message_url(0, chat, message_id) or ""
        is_named = func.lower(Delivery.url).startswith(
            start.removesuffix(str(message_id)), autoescape=True
        )
        is_in_chat = is_named | Delivery.from_chat_id.in_(owner)
    users = select(DeliveryPart.delivery_id).filter_by(message_id=message_id)
    return Delivery.id.in_(users) & is_in_chat


def _is_made_of(chat: int | str, message_id: int) -> ColumnElement[bool]:
    is_in_chat: ColumnElement[bool] = Publication.chat_id == chat
    if isinstance(chat, str):
        # The channel may have had another name when the post was made.
        other = aliased(Publication)
        named = select(other.chat_id).where(func.lower(other.chat_username) == chat)
        owner = select(ChatName.chat_id).filter_by(name=f"@{chat}")
        is_in_chat = Publication.chat_id.in_(named) | Publication.chat_id.in_(owner)
    users = select(PartUse.publication_id).filter_by(message_id=message_id)
    return ((Publication.message_id == message_id) | Publication.id.in_(users)) & is_in_chat


def _in_any_spelling(word: str, escape: Callable[[str], str]) -> str:
    def spelt(sign: str) -> str:
        alike = next((signs for signs in _ALIKE if sign in signs), "")
        cases = sorted(
            case for case in {sign, sign.lower(), sign.upper(), *alike} if len(case) == 1
        )
        return f"[{''.join(cases)}]" if len(cases) > 1 else escape(sign)

    return "".join(map(spelt, unicodedata.normalize("NFC", word)))
