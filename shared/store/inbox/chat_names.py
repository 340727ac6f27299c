"""Anyone can take an abandoned @name, so a name stands for the chat that first had it."""

from collections.abc import Collection, Mapping

from sqlalchemy import bindparam, select

from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.settings.root import Settings
from shared.settings.tables import IncomingRoute
from shared.store.database import Database, Session, change_found, clock, lock_name, locked_row
from shared.store.inbox.tables import ChatName
from shared.store.key_values import CHAT_ID
from shared.store.mirror.tables import Publication, PublicationState
from shared.store.tables import KeyValue

Owners = Mapping[str, int]
"""The chat that first had each name."""

_OWNERS_FOR = select(ChatName.name, ChatName.chat_id).where(
    ChatName.name.in_(bindparam("names", expanding=True))
    | ChatName.chat_id.in_(bindparam("ids", expanding=True))
)


def owners_of_names(session: Session, names: Collection[str] | None = None) -> dict[str, int]:
    query = select(ChatName.name, ChatName.chat_id)
    query = query if names is None else query.where(ChatName.name.in_(names))
    return dict(session.execute(query).all())


def owners_for(
    session: Session, settings: Settings, *chats: tuple[int | None, str | None]
) -> dict[str, int]:
    """All that `routes_of` needs for these chats, each given by its id and its name today."""
    if not settings.incoming_names:
        return {}
    names = {f"@{username or ''}".lower() for _id, username in chats} & settings.incoming_names
    ids = {chat_id for chat_id, _username in chats if chat_id is not None}
    return dict(session.execute(_OWNERS_FOR, {"names": [*names], "ids": [*ids]}).all())


def names_of_chat(session: Session, chat_id: int) -> list[str]:
    return list(session.scalars(select(ChatName.name).filter_by(chat_id=chat_id)))


def read_owners(database: Database, names: Collection[str] | None = None) -> dict[str, int]:
    with database.reading() as session:
        return owners_of_names(session, names)


def note_owner(session: Session, name: str, chat_id: int) -> int:
    """This chat has the name now. Returns the one that had it first."""
    lock_name(session, f"chat-name:{name}")
    row = session.get(ChatName, name)
    if row is None:
        session.add(row := ChatName(name=name, chat_id=chat_id))
    return row.chat_id


def text_ids(session: Session, names: Collection[str] | None = None) -> dict[str, str]:
    """The same as `owners_of_names`, for the services whose ids are text."""
    is_wanted = (
        KeyValue.name.startswith(f"{CHAT_ID}:")
        if names is None
        else KeyValue.name.in_(f"{CHAT_ID}:{name}" for name in names)
    )
    rows = session.scalars(select(KeyValue).where(is_wanted))
    return {row.name.partition(":")[2]: row.value for row in rows}


def first_owners(database: Database, names: Collection[str] | None = None) -> dict[str, int | str]:
    """In every service."""
    with database.reading() as session:
        return {**owners_of_names(session, names), **text_ids(session, names)}


def note_text_id(session: Session, name: str, chat_id: str) -> str:
    row = locked_row(session, KeyValue, name=f"{CHAT_ID}:{name}")
    if row.value is None:
        row.value, row.set_at = chat_id, clock(session)
    return str(row.value)


def routes_of(
    settings: Settings, owners: Owners, chat_id: int | None, username: str | None
) -> list[IncomingRoute]:
    """One for each site or channel: by the chat's id, a name that it owns, or its name today."""
    routes = settings.incoming_routes(None, username)
    for name in sorted(name for name, owner in owners.items() if owner == chat_id):
        routes |= settings.incoming_routes(None, name.removeprefix("@"))
    return [*(routes | settings.incoming_routes(chat_id, None)).values()]


def is_own_route(route: IncomingRoute, owners: Owners, chat_id: int | None) -> bool:
    return isinstance(route.from_chat, int) or owners.get(route.from_chat) == chat_id


def reason_to_hold(route: IncomingRoute, owners: Owners, chat_id: int) -> str | None:
    if is_own_route(route, owners, chat_id):
        return None
    if not route.sites:
        return _(
            "it comes from chat {chat_id}, but {chat} first belonged to chat {owners}. If the new "
            "chat is yours, put from_chat = {chat_id} in the route; `resolve` with --resend sends "
            "this one post, and with --drop drops it",
            chat_id=chat_id,
            chat=route.from_chat,
            owners=owners[str(route.from_chat)],
        )
    return _(
        "it comes from chat {chat_id}, but {chat} first belonged to chat {owners}. If the new "
        "chat is yours, put chat = {chat_id} in the route; or `retry` accepts this one post, and "
        "`retire` drops it",
        chat_id=chat_id,
        chat=route.from_chat,
        owners=owners[str(route.from_chat)],
    )


def hold(row: Publication, reason: str) -> None:
    row.revision += 1
    row.state, row.reason, row.due_at = PublicationState.HELD, reason, None


def accept(row: Publication) -> None:
    """The caller makes it due."""
    if row.state == PublicationState.HELD:
        row.state, row.reason = row.progress, None


def accept_routed(database: Database, settings: Settings) -> None:
    """Let go what was held from the chats that a route now names by their id."""
    held = select(Publication).where(
        Publication.state == PublicationState.HELD,
        Publication.reason_code.is_distinct_from(ReasonCode.DELETION_HELD),
    )
    with database.reading() as session:
        chats = held.with_only_columns(Publication.site, Publication.chat_id).distinct()
        found = session.execute(chats).all()

    def let_go(_: Session, row: Publication, now: float) -> None:
        accept(row)
        row.make_due(now)

    for site, chat_id in found:
        if site in settings.mirror_routes(chat_id, None):
            rows = held.filter_by(site=site, chat_id=chat_id)
            change_found(database, rows.order_by(Publication.id), let_go)
