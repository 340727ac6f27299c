"""The Telegram chats behind the @names of the settings."""

from shared.errors import DatabaseUnavailableError, Fault, RemoteError
from shared.store.chat_names import note_owner, read_owners
from shared.telegram.client import TELEGRAM
from worker.relay import Relay


def chat_id_of(relay: Relay, chat: int | str) -> int:
    """Where to send: for a @name, the chat that first had it, whoever has it today.

    Telegram is asked only about a name that is new, which may raise `RemoteError`.
    """
    if isinstance(chat, int):
        return chat
    if (owner := read_owners(relay.database).get(chat)) is not None:
        return owner
    found = relay.telegram.call("getChat", {"chat_id": chat})
    if not (isinstance(found, dict) and isinstance(found.get("id"), int)):
        message = f"Telegram answered with something other than the chat {chat}"
        raise RemoteError(message, service=TELEGRAM, fault=Fault.PASSING)
    with relay.database.transaction() as session:
        return note_owner(session, chat, found["id"])


def learn_names(relay: Relay) -> bool:
    """Tie each name to its chat before it can change hands. False if that should be tried again."""
    for name in relay.settings.telegram_names if relay.settings.telegram.token else ():
        try:
            chat_id_of(relay, name)
        except DatabaseUnavailableError:
            return False
        except RemoteError as error:
            # A name that Telegram does not know is learnt at its first use.
            if error.status not in (400, 403):
                return False
    return True
