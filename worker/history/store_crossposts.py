"""Stores a history's messages for a crosspost route. They wait in the archive, in no queue."""

from collections.abc import Sequence
from dataclasses import dataclass

from shared.core.reasons import ReasonCode
from shared.settings.crosspost import CrosspostRoute
from shared.store.database import Database, Session, clock
from shared.store.inbox.crossposts import (
    KnownCrossposts,
    add_to_archive,
    lock_crossposts,
    note_part,
    take_up_change,
)
from shared.store.inbox.parts import with_their_albums
from shared.store.outbox.crossposts import is_wanted
from shared.store.outbox.deliveries import UNFINISHED
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.history.candidates import Candidate
from worker.history.shown_posts import ShownPosts
from worker.history.stored_parts import by_owner, merge_part, part_for
from worker.history.tally import Effect, Planned, Tally


@dataclass
class CrosspostStore:
    """Of one chat, for one route."""

    database: Database
    route: CrosspostRoute
    chat_id: int
    tally: Tally
    correct_dates: bool
    shown: ShownPosts

    def store(self, candidates: Sequence[Candidate]) -> None:
        """One transaction. No message may be among the candidates twice."""
        messages = [message for candidate in candidates for message in candidate.messages]
        with self.database.transaction() as session:
            ids = with_their_albums(session, self.chat_id, messages)
            known = lock_crossposts(session, self.route, self.chat_id, ids)
            owners = {number: use.delivery_id for number, use in known.uses.items()}
            for candidate in candidates:
                for owner, items in by_owner(candidate.items, owners, known.parts_of):
                    is_whole = len(items) == len(candidate.items)
                    share = candidate if is_whole else Candidate.of(items, self.route)
                    self._take(session, known, known.rows[owner] if owner else None, share)

    def _take(
        self, session: Session, known: KnownCrossposts, row: Delivery | None, share: Candidate
    ) -> None:
        is_new, reason = row is None, share.routing.skip_reason
        if row is None:
            if reason:
                self.tally.skip(share, reason)
                return
            row = add_to_archive(session, self.route, share.messages[0])
        changed = self._merge(session, known, row, share)
        # The stored parts may be more, or newer, than these.
        wanted = is_new or is_wanted(session, self.route, row)
        effect = self._effect(session, row, changed=changed, wanted=wanted)
        if effect is None:
            self.tally.skip(share, row.explanation or reason or f"Its crosspost is {row.state}.")
            return
        if effect is Effect.NONE:
            self.tally.posts[effect] += 1
        else:
            self.tally.count(share, effect, known.parts)
        lines = self.shown.lines_of(share.messages) if effect is Effect.CREATE else ()
        self.tally.crossposts.append(Planned(row.id, row.post_id, effect, not row.pieces, lines))

    def _merge(
        self, session: Session, known: KnownCrossposts, row: Delivery, share: Candidate
    ) -> bool:
        """Bring the parts up to date, and say whether the crosspost may change."""
        before, row.route = row.revision, self.route.key
        for item in share.items:
            stored, use = known.parts.get(item.id), known.uses.get(item.id)
            if stored and row.pieces:
                merge_part(part := stored, item, (), correct_dates=self.correct_dates)
            else:
                session.add(part := part_for(item, stored, correct_dates=self.correct_dates))
                session.flush()
            if use is None or use.revision != part.revision:
                note_part(session, row, part, use)
        if self.correct_dates and not row.pieces and row.post_id in known.parts:
            row.published_at = known.parts[row.post_id].payload["date"]
        return row.revision != before

    def _effect(
        self, session: Session, row: Delivery, *, changed: bool, wanted: bool
    ) -> Effect | None:
        """None if it is neither sent nor to be sent."""
        now = clock(session)
        if row.state == DeliveryState.SKIPPED and row.reason_code != ReasonCode.COPY and wanted:
            row.become(DeliveryState.ARCHIVE, now)
            row.is_archive = True
        if changed and row.standing:
            take_up_change(session, self.route, row, now)
        if row.state == DeliveryState.SENT:
            return Effect.NONE if row.due_at is None else Effect.UPDATE
        if row.state not in UNFINISHED or not (wanted or row.pieces):
            return None
        return Effect.CREATE if row.is_archive else Effect.NONE
