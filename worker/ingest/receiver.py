"""What receiving by polling and by webhook share: one account's bot, and its health."""

import time
from contextlib import suppress

import structlog

from shared.core.errors import DatabaseError, PressrelayError, RemoteError, as_failure
from shared.core.retry import rest_seconds
from shared.store.inbox.contact import note_contact
from shared.store.key_values import TELEGRAM_PROBLEM, account_key, set_value
from shared.telegram.client import TelegramClient
from shared.telegram.settings import TelegramSettings
from worker.engine.chat_names import learn_names
from worker.engine.relay import Relay
from worker.ingest.catch_up import catch_up_of

log = structlog.get_logger()

_CONTACT_MARK_SECONDS = 60


class Receiver:
    """It keeps to the bot's settings that it was made with. New ones get a new receiver."""

    def __init__(self, relay: Relay, account: str | None, bot: TelegramSettings) -> None:
        self._relay, self._account, self._bot = relay, account, bot
        self._client = TelegramClient(bot, timeout=relay.settings.worker.request_timeout_seconds)
        self._log = log.bind(account=account) if account else log
        self._failures = 0
        self._problem: str | None = None
        self._contact_marked_at: float | None = None
        self._catch_up = catch_up_of(relay, account)
        self._known_chats: list[int | str] = []

    def _learn_names(self) -> None:
        routes = self._relay.settings.receiving_accounts.get(self._account, ())
        chats = [route.from_chat for route in routes]
        if chats != self._known_chats and learn_names(self._relay, chats):
            self._known_chats = chats

    def _all_is_well(self, *, has_recovered: bool = False) -> None:
        last = self._contact_marked_at
        self._failures = 0
        if has_recovered or self._problem is not None:
            self._log.info("telegram.recovered")
        if self._problem is not None or last is None:
            self._note_problem(None)
        self._problem = None
        if last is None or time.monotonic() - last > _CONTACT_MARK_SECONDS:
            with suppress(DatabaseError):
                note_contact(self._relay.database, self._account)
            self._contact_marked_at = time.monotonic()

    def _note_failure(self, error: Exception) -> None:
        if not isinstance(error, PressrelayError):
            self._log.exception("unexpected error")
        problem = str(error)
        self._catch_up.fell_behind(problem)
        if problem != self._problem:
            self._log.warning("telegram.not_receiving", reason=problem)
            self._note_problem((as_failure(error).code, problem))
        self._problem = problem

    def _next_pause(self, error: Exception) -> float:
        self._failures += 1
        base = min(1, self._relay.settings.worker.retry_base_seconds)
        asked = error.retry_after if isinstance(error, RemoteError) else None
        return max(rest_seconds(self._failures, base), asked or 0)

    def _note_problem(self, problem: tuple[str, str] | None) -> None:
        with suppress(DatabaseError):
            set_value(self._relay.database, account_key(TELEGRAM_PROBLEM, self._account), problem)
