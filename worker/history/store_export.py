"""Stores an export's messages beside what earlier imports and live posts have stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from shared.core.reasons import ReasonCode
from shared.settings.mirror import MirrorRoute
from shared.store.database import Database
from shared.store.inbox.parts import new_publication, with_their_albums
from shared.store.inbox.tables import Part
from shared.store.mirror.imports import Known, add_parts, lock_known
from shared.store.mirror.tables import Publication, PublicationState, RequestedAction
from shared.telegram.export.files import files_in
from shared.telegram.export.messages import Converted
from shared.telegram.messages import parse_message
from worker.history.candidates import Candidate
from worker.history.stored_parts import by_owner, merge_part, part_for
from worker.history.tally import Effect, Tally
from worker.mirror.filters import route_post

# Keeps the export's order among posts that are due at once.
_TICK_SECONDS = 1e-6
_IS_COPY = "It is a forward, or was forwarded, and the site has it already."
_JUDGED: dict[str | None, str] = {
    ReasonCode.TEASER: "It is a teaser for one of the site's articles.",
    ReasonCode.COPY: _IS_COPY,
    ReasonCode.LIKELY_COPY: _IS_COPY,
}


@dataclass
class ExportStore:
    """Of one chat, for one route."""

    database: Database
    route: MirrorRoute
    chat_id: int
    import_id: int | None
    trial_status: str | None
    tally: Tally
    correct_dates: bool

    def store(self, candidates: Sequence[Candidate]) -> None:
        """One transaction. No message may be among the candidates twice."""
        messages = [message for candidate in candidates for message in candidate.messages]
        with self.database.transaction() as session:
            ids = with_their_albums(session, self.chat_id, messages)
            batch = _Batch(self, lock_known(session, self.route.site, self.chat_id, ids))
            for candidate in candidates:
                batch.take(candidate)
            if not self.database.dry_run:
                add_parts(session, batch.additions)
        for row in batch.due if not self.database.dry_run else ():
            self.tally.work.add(row)


@dataclass
class _Batch:
    store: ExportStore
    known: Known
    additions: list[tuple[Publication, Part]] = field(default_factory=list)
    due: list[Publication] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.tally = self.store.tally
        self.owners = {number: use.publication_id for number, use in self.known.uses.items()}

    def take(self, candidate: Candidate) -> None:
        for owner, items in by_owner(candidate.items, self.owners, self.known.parts_of):
            is_whole = len(items) == len(candidate.items)
            share = candidate if is_whole else Candidate.of(items, self.store.route)
            if owner is None:
                self._create(share)
            else:
                self._follow(self.known.publications[owner], share)

    def _create(self, candidate: Candidate) -> None:
        first, reason = candidate.messages[0], candidate.routing.skip_reason
        if not candidate.makes_post:
            self._skip(candidate, reason or "It has no text, and its files are not in the export.")
            # A row keeps the reason for `list`, and keeps a live part of its album filtered.
            if not reason or first.service:
                return
        row = new_publication(self.store.route, first, self.known.now)
        parts = [self._add_part(row, item) for item in candidate.items]
        row.is_album, row.is_archive = len(parts) > 1, True
        row.weight = sum(part.weight for part in parts)
        if reason:
            row.state, row.reason = PublicationState.SKIPPED, reason
            return
        self._adopt(row)
        self._make_due(row)
        self._count(candidate, Effect.CREATE)

    def _follow(self, row: Publication, candidate: Candidate) -> None:
        changed = self._merge(row, candidate.items)
        if row.is_unseen_edit:
            row.is_unseen_edit, changed = False, changed or row.post_id is None
        if row.requested == RequestedAction.RETIRE or row.state == PublicationState.REMOVED:
            removed = "A person has removed its post from the site."
            has_reason = (
                row.state == PublicationState.SKIPPED
                or row.reason_code == ReasonCode.MESSAGE_DELETED
            )
            self._skip(candidate, (has_reason and row.reason) or removed)
        elif row.requested == RequestedAction.UNDO or row.state == PublicationState.SKIPPED:
            # The export may show only a part of the album, or an older text than is stored.
            stored = [parse_message(part.payload) for part in self.known.parts_of[row.id]]
            reason = route_post(stored, self.store.route).skip_reason
            if row.reason_code in _JUDGED and not changed:
                reason = reason or _JUDGED[row.reason_code]
            if not (reason or candidate.is_empty):
                self._revive(row, candidate)
            else:
                self._skip(candidate, reason or row.reason or "Its import was undone.")
        else:
            if row.trial_status not in (None, self.store.trial_status):
                row.trial_status, changed = self.store.trial_status, True
            self._update(row, candidate, changed=changed)

    def _revive(self, row: Publication, candidate: Candidate) -> None:
        is_undone = row.requested == RequestedAction.UNDO
        row.requested = RequestedAction.RESTORE if is_undone else row.requested
        row.state, row.reason, row.is_archive = row.progress, None, True
        self._adopt(row)
        self._make_due(row)
        self._count(candidate, Effect.RESTORE if is_undone else Effect.CREATE)

    def _update(self, row: Publication, candidate: Candidate, *, changed: bool) -> None:
        if changed or row.state == PublicationState.FAILED:
            self._make_due(row)
        elif not row.is_idle:
            self.due.append(row)
        else:
            self.tally.posts[Effect.NONE] += 1
            return
        self._count(candidate, Effect.CREATE if row.mapped_at is None else Effect.UPDATE)

    def _merge(self, row: Publication, items: Sequence[Converted]) -> bool:
        """Bring the parts up to date, and say whether the post may change."""
        changed = False
        parts = self.known.parts_of[row.id]
        for item in items:
            if (use := self.known.uses.get(item.id)) is None:
                parts.append(self._add_part(row, item))
                row.is_album = changed = True
                continue
            part = self.known.parts[item.id]
            before = part.payload
            merge_part(part, item, row.missing_files, correct_dates=self.store.correct_dates)
            changed |= use.catch_up(part)
            supplied = _supplied_files(row, before, part.payload) | _readable_files(row, item)
            if item.files.sizes and supplied:
                row.missing_files = {
                    k: v for k, v in row.missing_files.items() if k not in supplied
                }
                changed = True
        if changed:
            row.note_parts(parts, self.store.route.key, self.known.now)
        row.chat_username = items[0].arrival.message.chat.username or row.chat_username
        return changed

    def _add_part(self, row: Publication, item: Converted) -> Part:
        stored = self.known.parts.get(item.id)
        part = part_for(item, stored, correct_dates=self.store.correct_dates)
        self.additions.append((row, part))
        return part

    def _adopt(self, row: Publication) -> None:
        row.import_id, row.trial_status = self.store.import_id, self.store.trial_status

    def _make_due(self, row: Publication) -> None:
        # A live album keeps its time to wait for more parts.
        waits_until = row.due_at if row.state == PublicationState.STAGED else None
        row.make_due(waits_until or self.known.now + len(self.due) * _TICK_SECONDS, backlog=True)
        self.due.append(row)

    def _skip(self, candidate: Candidate, reason: str) -> None:
        self.tally.skip(candidate, reason)

    def _count(self, candidate: Candidate, effect: Effect) -> None:
        self.tally.count(candidate, effect, self.known.parts)


def _supplied_files(row: Publication, stored: object, merged: object) -> set[str]:
    """The missing files that deserve another try: not those that the site has refused."""
    if not row.missing_files:
        return set()
    paths_before = {file["file_unique_id"]: file.get("export_path") for file in files_in(stored)}
    return {
        key
        for file in files_in(merged)
        if (path := file.get("export_path"))
        and (why := row.missing_files.get(key := file["file_unique_id"]))
        and (path != paths_before.get(key) or why["code"] == ReasonCode.FILE_UNAVAILABLE)
    }


def _readable_files(row: Publication, item: Converted) -> set[str]:
    """The missing files of a message from the reader, which can fetch what a bot could not."""
    if not (row.missing_files and item.arrival.is_live):
        return set()
    return {k for k, why in row.missing_files.items() if why["code"] == ReasonCode.FILE_UNAVAILABLE}
