"""Registers one account's webhook, and lets its albums go. Between its turns it has no thread."""

import time

from shared.core.errors import PressrelayError, RemoteError
from shared.core.language import _
from shared.store.key_values import account_key, set_value
from shared.telegram.settings import TelegramSettings
from shared.telegram.updates import MESSAGE_KINDS
from worker.engine.relay import Relay
from worker.ingest.catch_up import longest_doubt_seconds
from worker.ingest.receiver import Receiver
from worker.ingest.webhook_address import REGISTERED_WEBHOOK, webhook_url


class WebhookReceiver(Receiver):
    def __init__(self, relay: Relay, account: str | None, bot: TelegramSettings) -> None:
        super().__init__(relay, account, bot)
        self._registers = bool(bot.token and relay.settings.http.public_url)
        self._has_begun = False
        self._rests_until = 0.0
        self._pending_since: float | None = None
        self._sign: str | None = None

    def wants_turn(self, now: float, *, has_albums: bool) -> bool:
        if not has_albums:
            self._pending_since = None
        if now < self._rests_until:
            return False
        return has_albums or not self._has_begun or self._sign != self._sign_of_delay()

    def take_turn(self) -> None:
        try:
            if not self._has_begun:
                self._begin()
            self._follow()
        except Exception as error:  # Nothing may end the only way that albums go out.
            self._has_begun = False
            self._note_failure(error)
            self._rests_until = time.monotonic() + self._next_pause(error)

    def _begin(self) -> None:
        self._learn_names()
        if self._registers:
            self._register_webhook()
        else:
            self._note_problem(None)
        self._has_begun = True

    def _follow(self) -> None:
        try:
            self._check_for_albums()
        except PressrelayError as error:
            self._catch_up.fell_behind(str(error))
            self._rests_until = time.monotonic() + self._next_pause(error)
        else:
            self._failures = 0

    def _sign_of_delay(self) -> str | None:
        """Of a webhook that we did not register, Telegram knows only the way to the forwarder."""
        return None if self._registers else self._catch_up.sign_of_delay()

    def _check_for_albums(self) -> None:
        """Telegram is asked only while an album waits."""
        catch_up, asked_at = self._catch_up, time.monotonic()
        self._sign = self._sign_of_delay()
        if self._sign:
            catch_up.fell_behind(self._sign)
            return
        if (quiet_in := catch_up.first_quiet_in()) is None:
            self._pending_since = None
        elif catch_up.is_behind or quiet_in <= 0:
            if reason := self._pending_at_telegram():
                catch_up.fell_behind(reason)
            else:
                catch_up.caught_up(asked_at)

    def _pending_at_telegram(self) -> str | None:
        if not self._bot.token:
            return None
        try:
            info = self._client.call("getWebhookInfo")
        except RemoteError:
            if self._registers:
                raise
            return None
        if not ((self._registers or info.get("url")) and info.get("pending_update_count")):
            self._pending_since = None
            return None
        self._pending_since = self._pending_since or time.monotonic()
        waited = time.monotonic() - self._pending_since
        # What is stuck at another program's webhook may have nothing to do with us.
        if not self._registers and waited > longest_doubt_seconds(self._relay.settings):
            return None
        return _("Telegram has updates that it has not delivered yet")

    def _register_webhook(self) -> None:
        secret = self._bot.webhook_secret
        url = webhook_url(self._relay.settings, self._account)
        self._client.call(
            "setWebhook",
            {
                "url": url,
                "secret_token": secret and secret.get_secret_value(),
                "allowed_updates": MESSAGE_KINDS,
            },
        )
        set_value(self._relay.database, account_key(REGISTERED_WEBHOOK, self._account), url)
        self._log.info("telegram.webhook_registered", url=url)
        self._all_is_well()
