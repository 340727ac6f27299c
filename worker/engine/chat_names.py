"""The chats behind the names of the settings."""

from collections.abc import Collection
from typing import Any

from shared.core.errors import DatabaseError, RemoteError
from shared.core.reasons import ReasonCode
from shared.core.settings import is_chat_name
from shared.destinations.interface import Destination
from shared.destinations.registry import DESTINATIONS
from shared.settings.outgoing import OutgoingRoute
from shared.store.inbox.chat_names import first_owners, note_owner, note_text_id
from shared.telegram.settings import SERVICE
from worker.engine.relay import Relay


def target_of(relay: Relay, chat: int | str, service: str, account: str | None) -> int | str:
    """Where to send: for a name, the chat that first had it, whoever has it today.

    The service is asked only about a name that is new, which may raise `RemoteError`.
    """
    if not is_chat_name(chat):
        return chat
    # Remembered, since an alert may have to say that the database is down.
    if (known := relay.chat_ids.get(chat) or _read_ids(relay, [chat]).get(chat)) is not None:
        return known
    found = DESTINATIONS[service].look_up(relay.client(service, account), chat)
    with relay.database.transaction() as session:
        if isinstance(found.id, str):
            return note_text_id(session, chat, found.id)
        owner = note_owner(session, chat, found.id)
    return relay.chat_ids.setdefault(chat, owner)


def chat_id_of(relay: Relay, chat: int | str, account: str | None = None) -> int:
    """The same for a Telegram chat."""
    return int(target_of(relay, chat, SERVICE, account))


def resolved_destination(relay: Relay, route: OutgoingRoute) -> Destination[Any]:
    """One that is pointed at the chat's id."""
    chat = target_of(relay, route.chat, route.messenger, route.account)
    return relay.destination(route.model_copy(update={"chat": chat}))


def _read_ids(relay: Relay, names: Collection[str] | None = None) -> dict[str, int | str]:
    # A start reads them all at once.
    owners = first_owners(relay.database, names if relay.chat_ids else None)
    relay.chat_ids |= {name: owner for name, owner in owners.items() if isinstance(owner, int)}
    return owners


def unknown_names(relay: Relay) -> dict[tuple[str, str | None], list[str]]:
    """By the service and account to ask about them."""
    names, unknown = relay.settings.chat_names, dict[tuple[str, str | None], list[str]]()
    new = names.keys() - relay.chat_ids.keys()
    for name in sorted(new and new - _read_ids(relay).keys()):
        unknown.setdefault(names[name], []).append(name)
    return unknown


def learn_names(relay: Relay, among: Collection[object] | None = None) -> bool:
    """Tie each name to its chat before it can change hands. False if that should be tried again."""
    failing = set()
    settings = relay.settings
    for name in settings.chat_names if among is None else map(str, among):
        if name not in settings.chat_names or settings.chat_names[name] in failing:
            continue
        service, account = settings.chat_names[name]
        try:
            if settings.accounts(service)[account].is_set:
                target_of(relay, name, service, account)
        except DatabaseError:
            return False
        except RemoteError as error:
            # A name that the service does not know is learnt at its first use.
            if error.status not in (400, 403) and error.code is not ReasonCode.BAD_SETTINGS:
                failing.add((service, account))
    return not failing
