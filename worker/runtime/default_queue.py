"""Moves our tasks from Celery's default queue to ours. Another program's are only looked at.

A sink's program sends to the default queue unless it names ours. No worker of ours consumes that
queue, since Celery discards a task that it does not know, and rewrites one that it puts back.
"""

import json
import time
from base64 import b64decode
from contextlib import suppress
from typing import Any

import redis
import structlog
from celery import Celery
from kombu.transport.redis import PRIORITY_STEPS, Channel

from shared.core.errors import DatabaseError
from shared.store.key_values import set_value
from worker.engine.relay import Relay
from worker.health.processes import FOREIGN_TASK, SHARED_BROKER_ADVICE
from worker.runtime.broker import DEFAULT_QUEUE, QUEUE, redis_client

log = structlog.get_logger()

_LISTS = [f"{DEFAULT_QUEUE}{Channel.sep}{n}" if n else DEFAULT_QUEUE for n in PRIORITY_STEPS]
_WAIT_SECONDS = 1
_CROWDED_PAUSE_SECONDS = 0.25
_RECORD_SECONDS = 60
_LONGEST_NAME = 100

# Each is one step for Redis, so a kill loses nothing, and of two workers one moves the task.
_MOVE = """
if redis.call('LREM', KEYS[1], ARGV[3], ARGV[1]) > 0 then redis.call('LPUSH', KEYS[2], ARGV[2]) end
"""
_RESTORE = """
if redis.call('HDEL', KEYS[1], ARGV[1]) > 0 then
    redis.call('ZREM', KEYS[2], ARGV[1])
    redis.call('LPUSH', KEYS[3], ARGV[2])
end
"""


class DefaultQueue:
    def __init__(self, relay: Relay, app: Celery) -> None:
        self._relay, self._app = relay, app
        self._ours = {name for name in app.tasks if not name.startswith("celery.")}
        self._newest_foreign: dict[str, bytes] = {}
        """By list. What lies behind it has been looked at, so a backlog is read once."""
        self._foreign_name: str | None = None
        self._record_at = 0.0

    def run(self) -> None:
        problem = None
        while True:
            try:
                with redis_client(self._app) as client:
                    self._restore_abandoned(client)
                    while True:
                        self._collect(client)
                        self._wait(client)
            except Exception as error:  # Each layer below kombu has errors of its own.
                # The worker itself tells of a Redis that is away.
                if isinstance(error, redis.ResponseError) and str(error) != problem:
                    log.warning("broker.default_queue_unread", reason=(problem := str(error)))
                self._newest_foreign.clear()
                time.sleep(_WAIT_SECONDS)

    def _restore_abandoned(self, client: Any) -> None:
        """A killed worker of an earlier release left its tasks under the keys that all share."""
        for tag, held in client.hscan_iter(Channel.unacked_key):
            with suppress(ValueError, LookupError, TypeError):
                message = json.dumps(json.loads(held)[0]).encode()
                if _task_name(message) in self._ours:
                    keys = Channel.unacked_key, Channel.unacked_index_key, QUEUE
                    client.eval(_RESTORE, len(keys), *keys, tag, _readdressed(message))

    def _collect(self, client: Any) -> None:
        for key in _LISTS:
            for message in reversed(self._unseen(client, key)):
                if (name := _task_name(message)) in self._ours:
                    # Search from the nearer end: new tasks come first, behind them are others'.
                    end = 1 if key in self._newest_foreign else -1
                    client.eval(_MOVE, 2, key, QUEUE, message, _readdressed(message), end)
                else:
                    self._newest_foreign[key] = message
                    self._note_foreign(name)
        if self._newest_foreign:
            self._record()

    def _unseen(self, client: Any, key: str) -> list[bytes]:
        """Newest first. Always read from the head, as others may shift the list between pages."""
        seen, count = self._newest_foreign.get(key), 1
        while True:
            messages: list[bytes] = client.lrange(key, 0, count - 1)
            if seen in messages:
                return messages[: messages.index(seen)]
            if len(messages) < count:
                self._newest_foreign.pop(key, None)
                return messages
            count *= 8

    def _wait(self, client: Any) -> None:
        # Moving a list's end onto itself changes nothing, but waits until there is one.
        first = client.blmove(DEFAULT_QUEUE, DEFAULT_QUEUE, _WAIT_SECONDS, "RIGHT", "RIGHT")
        if first is None:
            return
        if (name := _task_name(first)) in self._ours:
            # A task that is put back goes to this end, behind what has been looked at.
            self._newest_foreign.pop(DEFAULT_QUEUE, None)
        else:
            # Its own worker may have taken it before the list is read again.
            self._note_foreign(name)
            self._record()
            time.sleep(_CROWDED_PAUSE_SECONDS)

    def _note_foreign(self, name: str | None) -> None:
        is_first = self._foreign_name is None
        self._foreign_name = (name or "unnamed")[:_LONGEST_NAME]
        if is_first:
            log.warning("broker.shared", task=self._foreign_name, advice=SHARED_BROKER_ADVICE)

    def _record(self) -> None:
        if time.monotonic() >= self._record_at:
            self._record_at = time.monotonic() + _RECORD_SECONDS
            with suppress(DatabaseError):
                set_value(self._relay.database, FOREIGN_TASK, self._foreign_name)


def _task_name(message: bytes) -> str | None:
    """Celery's protocol 2 has it in a header, and protocol 1 in the body. Nothing is unpickled."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        envelope = json.loads(message)
        is_encoded = envelope["properties"].get("body_encoding") == "base64"
        name = (envelope.get("headers") or {}).get("task")
        if name is None:
            body = b64decode(envelope["body"]) if is_encoded else envelope["body"]
            name = json.loads(body)["task"]
        return str(name)
    return None


def _readdressed(message: bytes) -> str:
    """So that a task that is put back, or whose worker dies, returns to our queue."""
    envelope = json.loads(message)
    envelope["properties"]["delivery_info"] = {"exchange": "", "routing_key": QUEUE}
    return json.dumps(envelope)
