"""The chats behind the @names of the settings."""

from collections.abc import Collection

from shared.core.errors import DatabaseError, RemoteError
from shared.destinations.registry import DESTINATIONS
from shared.store.inbox.chat_names import note_owner, read_owners
from shared.telegram.settings import SERVICE
from worker.engine.relay import Relay


def chat_id_of(
    relay: Relay, chat: int | str, service: str = SERVICE, account: str | None = None
) -> int:
    """Where to send: for a @name, the chat that first had it, whoever has it today.

    The service is asked only about a name that is new, which may raise `RemoteError`.
    """
    if isinstance(chat, int):
        return chat
    # Remembered, since an alert may have to say that the database is down.
    if chat not in relay.chat_ids:
        relay.chat_ids |= read_owners(relay.database, [chat])
    if chat in relay.chat_ids:
        return relay.chat_ids[chat]
    found = DESTINATIONS[service].look_up(relay.client(service, account), chat)
    with relay.database.transaction() as session:
        owner = note_owner(session, chat, found.id)
    return relay.chat_ids.setdefault(chat, owner)


def unknown_names(relay: Relay) -> dict[tuple[str, str | None], list[str]]:
    """By the service and account to ask about them."""
    names, unknown = relay.settings.chat_names, dict[tuple[str, str | None], list[str]]()
    if names.keys() - relay.chat_ids.keys():
        relay.chat_ids |= read_owners(relay.database)
    for name in sorted(names.keys() - relay.chat_ids.keys()):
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
                chat_id_of(relay, name, service, account)
        except DatabaseError:
            return False
        except RemoteError as error:
            # A name that the service does not know is learnt at its first use.
            if error.status not in (400, 403):
                failing.add((service, account))
    return not failing
