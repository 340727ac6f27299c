"""Lets webhook requests that arrive together share one commit. None waits for company."""

import asyncio
from collections.abc import Mapping
from typing import Any

from shared.telegram.updates import message_in
from worker.engine.relay import Relay
from worker.ingest.catch_up import catch_up_of, is_late
from worker.ingest.updates import ReceivedBy, receive, receive_new

_MOST_AT_ONCE = 200


class GroupCommit:
    def __init__(self, relay: Relay, account: str | None = None) -> None:
        self._relay, self._origin = relay, ReceivedBy(account)
        self._catch_up = catch_up_of(relay, account)
        self._waiting: list[tuple[Mapping[str, Any], asyncio.Future[bool]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def store(self, update: Mapping[str, Any]) -> None:
        """Returns once the update may be acknowledged."""
        key = str(update.get("update_id"))[:32]
        if _is_late_part(message_in(update)):
            self._catch_up.note_late_part()
        try:
            await self._store(update)
        except BaseException:  # A request that takes too long is cancelled.
            self._catch_up.note_refusal(key)
            raise
        self._catch_up.note_stored(key)

    async def _store(self, update: Mapping[str, Any]) -> None:
        is_stored: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((update, is_stored))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())
        # An edit may have to wait for its row, which must not hold up the other chats.
        if not await is_stored:
            await asyncio.to_thread(receive, self._relay, update, self._origin)

    async def _write(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting[:_MOST_AT_ONCE], self._waiting[_MOST_AT_ONCE:]
            try:
                updates = [update for update, _ in group]
                stored = await asyncio.to_thread(receive_new, self._relay, updates, self._origin)
            except Exception:
                # Each then goes alone, so one cannot fail the others, and each gets its own error.
                stored = set()
            for position, (_, is_stored) in enumerate(group):
                if not is_stored.cancelled():
                    is_stored.set_result(position in stored)


def _is_late_part(payload: Any) -> bool:
    if not (isinstance(payload, dict) and payload.get("media_group_id")):
        return False
    sent_at = payload.get("edit_date") or payload.get("date")
    return isinstance(sent_at, int) and 0 <= sent_at < 2**63 and is_late(sent_at)
