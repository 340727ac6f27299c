"""The Telegram chats behind the @names of the settings."""

from shared.core.errors import DatabaseError, RemoteError
from shared.core.reasons import ReasonCode
from shared.store.inbox.chat_names import note_owner, read_owners
from shared.telegram.client import TELEGRAM
from worker.engine.relay import Relay


def chat_id_of(relay: Relay, chat: int | str) -> int:
    """Where to send: for a @name, the chat that first had it, whoever has it today.

    Telegram is asked only about a name that is new, which may raise `RemoteError`.
    """
    if isinstance(chat, int):
        return chat
    # Remembered, since an alert may have to say that the database is down.
    if chat not in relay.chat_ids:
        relay.chat_ids |= read_owners(relay.database)
    if chat in relay.chat_ids:
        return relay.chat_ids[chat]
    found = relay.telegram.call("getChat", {"chat_id": chat})
    if not (isinstance(found, dict) and isinstance(found.get("id"), int)):
        message = f"Telegram answered with something other than the chat {chat}"
        raise RemoteError(message, ReasonCode.SERVER_ERROR, service=TELEGRAM)
    with relay.database.transaction() as session:
        owner = note_owner(session, chat, found["id"])
    return relay.chat_ids.setdefault(chat, owner)


def learn_names(relay: Relay) -> bool:
    """Tie each name to its chat before it can change hands. False if that should be tried again."""
    for name in relay.settings.telegram_names if relay.settings.telegram.token else ():
        try:
            chat_id_of(relay, name)
        except DatabaseError:
            return False
        except RemoteError as error:
            # A name that Telegram does not know is learnt at its first use.
            if error.status not in (400, 403):
                return False
    return True
