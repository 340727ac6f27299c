"""The simulator's queue of updates, handed out by long polling or by webhook."""

import json
import random
import re
import threading
import time
from contextlib import closing, suppress
from copy import deepcopy
from functools import partial
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from tests.stand.webserver import Refusal, Reply

_LIFETIME = 24 * 3600
_ONLY_ON_REQUEST = {"chat_member", "message_reaction", "message_reaction_count"}


def refusal(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    headers = {"Retry-After": str(parameters["retry_after"])} if status == 429 else {}
    return Refusal(
        Reply.of(status, body | ({"parameters": parameters} if parameters else {}), headers)
    )


def bad_request(description):
    return refusal(400, f"Bad Request: {description}")


def structured(value):
    """A parameter that may come as JSON inside a string. Malformed JSON is None."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return json.loads(value)
    return None


def kind_of(update):
    return next((key for key in update if key != "update_id"), None)


def message_of(update):
    """The message in an update. A bare message is returned as it is."""
    return update if "message_id" in update else update[kind_of(update)]


class UpdateQueue:
    def __init__(self):
        self.pending = []
        self.confirmed = set()
        self.allowed = []
        self.next_id = 1000
        self.webhook = None
        self.webhook_replies = []
        self.retry_scale = 0.1
        self._changed = threading.Condition()
        self._poll = None
        self._last_poll = (None, 0)
        self._last_error = {}

    def number(self, update):
        """A copy of the update under the next id."""
        with self._changed:
            self.next_id += 1
            return {**deepcopy(update), "update_id": self.next_id - 1}

    def push(self, update):
        kind = kind_of(update)
        content = update.get(kind)
        date = content.get("edit_date", content.get("date")) if isinstance(content, dict) else None
        if isinstance(date, int) and date <= time.time() - _LIFETIME:
            raise ValueError("Telegram drops a day-old update; build it with queue=False instead")
        with self._changed:
            update = self.number(update)
            if kind in self.allowed if self.allowed else kind not in _ONLY_ON_REQUEST:
                self.pending.append(deepcopy(update))
                self._changed.notify_all()
        return update

    def close(self):
        with self._changed:
            self.webhook = None
            self._end_poll("setWebhook request")

    def get_updates(self, params):
        offset = int(params.get("offset", 0))
        limit = min(max(int(params.get("limit", 100)), 1), 100)
        timeout = min(int(float(params.get("timeout", 0))), 50)
        with self._changed:
            if self.webhook:
                raise refusal(
                    409,
                    "Conflict: can't use getUpdates method while webhook is active; "
                    "use deleteWebhook to delete the webhook first",
                )
            self._allow(params)
            last_offset, last_time = self._last_poll
            self._last_poll = offset, time.monotonic()
            if offset == last_offset and (since := time.monotonic() - last_time) < 3:
                timeout = max(timeout, 3)
                limit = 1 if since < 0.5 else limit
            self._confirm_up_to(offset)
            self._end_poll(
                "other getUpdates request; make sure that only one bot instance is running"
            )
            poll = self._poll = {}
            self._changed.wait_for(lambda: self.pending or poll, timeout)
            if poll:
                raise refusal(409, f"Conflict: terminated by {poll['ended_by']}")
            self._poll = None
            return self.pending[:limit]

    def set_webhook(self, params):
        url, secret = params.get("url", ""), params.get("secret_token", "")
        if not re.fullmatch(r"[A-Za-z0-9_-]*", secret):
            raise bad_request("secret token contains unallowed characters")
        if len(secret) > 256:
            raise bad_request("secret token is too long")
        if url and not url.startswith(("http://", "https://")):
            raise bad_request("invalid webhook URL specified")
        with self._changed:
            self._allow(params)
            if structured(params.get("drop_pending_updates")):
                self.pending.clear()
            self.webhook = {"url": url, "secret_token": secret} if url else None
            self._last_error = {}
            self._changed.notify_all()
            if self.webhook:
                self.webhook["max_connections"] = int(params.get("max_connections", 40))
                self._end_poll("setWebhook request")
                threading.Thread(target=self._deliver, args=[self.webhook], daemon=True).start()
        return True

    def webhook_info(self):
        info = {"url": "", "has_custom_certificate": False, **(self.webhook or {})}
        info.pop("secret_token", None)
        info |= {"allowed_updates": self.allowed} if self.allowed else {}
        return info | {"pending_update_count": len(self.pending)} | self._last_error

    def _allow(self, params):
        if isinstance(allowed := structured(params.get("allowed_updates")), list):
            self.allowed = allowed

    def _confirm_up_to(self, offset):
        if offset < 0:
            self._confirm(self.pending[:offset])
        elif offset <= self.next_id + 10:
            self._confirm([update for update in self.pending if update["update_id"] < offset])

    def _confirm(self, updates):
        self.confirmed.update(update["update_id"] for update in updates)
        self.pending[:] = [u for u in self.pending if u["update_id"] not in self.confirmed]

    def _end_poll(self, reason):
        if self._poll is not None:
            self._poll["ended_by"] = reason
            self._poll = None
            self._changed.notify_all()

    def _deliver(self, webhook):
        """Chats go side by side, and each in order, so a failing update holds up its chat."""
        retries, busy = {}, set()
        while True:
            with self._changed:
                if self.webhook is not webhook:
                    return
                for chat, update in self._first_of_each_chat().items():
                    _, due = retries.get(update["update_id"], (0, 0))
                    has_room = chat not in busy and len(busy) < webhook["max_connections"]
                    if has_room and due <= time.monotonic():
                        busy.add(chat)
                        sending = [webhook, update, retries, partial(busy.remove, chat)]
                        threading.Thread(target=self._send, args=sending, daemon=True).start()
                self._changed.wait(0.02 if retries else None)

    def _send(self, webhook, update, retries, free_chat):
        status, retry_after, error = _post(webhook, update)
        with self._changed:
            self.webhook_replies.append((update["update_id"], status))
            failures, _ = retries.pop(update["update_id"], (0, 0))
            if status and 200 <= status < 300:
                self._confirm([update])
            else:
                self._last_error = {
                    "last_error_date": int(time.time()),
                    "last_error_message": error,
                }
                pause = min(2**failures, random.randint(60, 120)) if failures else 0
                due = time.monotonic() + (min(retry_after, 3600) or pause) * self.retry_scale
                retries[update["update_id"]] = failures + 1, due
            free_chat()
            self._changed.notify_all()

    def _first_of_each_chat(self):
        first = {}
        for update in self.pending:
            content = update.get(kind_of(update))
            chat = content.get("chat") if isinstance(content, dict) else None
            first.setdefault(str(chat.get("id") if isinstance(chat, dict) else chat), update)
        return first


def _post(webhook, update):
    """The status (None with no reply), its Retry-After, and the error for getWebhookInfo."""
    address = urlsplit(webhook["url"])
    if address.scheme != "http" or address.hostname not in ("127.0.0.1", "localhost"):
        # The stand never leaves this machine.
        return None, 0, "Connection timed out"
    headers = {"Content-Type": "application/json"}
    if webhook["secret_token"]:
        headers["X-Telegram-Bot-Api-Secret-Token"] = webhook["secret_token"]
    try:
        with closing(HTTPConnection(address.netloc, timeout=60)) as connection:
            connection.request("POST", address.path or "/", json.dumps(update).encode(), headers)
            reply = connection.getresponse()
    except (OSError, HTTPException):
        return None, 0, "Connection refused"
    wait = reply.getheader("Retry-After", "")
    error = f"Wrong response from the webhook: {reply.status} {reply.reason}"
    return reply.status, int(wait) if wait.isdecimal() else 0, error
