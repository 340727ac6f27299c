"""Lets webhook requests that arrive together share one commit. None waits for company."""

import asyncio
from collections.abc import Mapping
from typing import Any

from worker.ingest.receiving import receive, receive_new
from worker.relay import Relay

_MOST_AT_ONCE = 200


class GroupCommit:
    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._waiting: list[tuple[Mapping[str, Any], asyncio.Future[bool]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def store(self, update: Mapping[str, Any]) -> None:
        """Returns once the update may be acknowledged."""
        is_stored: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((update, is_stored))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())
        # An edit may have to wait for its row, which must not hold up the other chats.
        if not await is_stored:
            await asyncio.to_thread(receive, self._relay, update)

    async def _write(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting[:_MOST_AT_ONCE], self._waiting[_MOST_AT_ONCE:]
            try:
                stored = await asyncio.to_thread(receive_new, self._relay, [u for u, _ in group])
            except Exception:
                # Each then goes alone, so one cannot fail the others, and each gets its own error.
                stored = set()
            for position, (_, is_stored) in enumerate(group):
                if not is_stored.cancelled():
                    is_stored.set_result(position in stored)
