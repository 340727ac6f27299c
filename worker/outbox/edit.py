"""Edits one sent message. No trouble with its cover keeps its words from being corrected."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from shared.core.errors import BadInputError, PressrelayError, RemoteError
from shared.core.language import _
from shared.core.reasons import Fault, ReasonCode
from shared.destinations.interface import Editable
from shared.destinations.messages import Outgoing
from shared.document.document import Document
from shared.document.files import File, FileRef
from shared.store.outbox.pieces import UNSURE, PieceState
from shared.store.outbox.tables import Delivery
from worker.outbox.attempt import TRIES_IN_ORDER, DeliveryAttempt
from worker.outbox.decide import Change, Correction, Edition
from worker.outbox.delete import NO_MESSAGE_ID, delete_piece

_AS_SENT = FileRef("", "cover", "image/*")
"""Stands for the cover that a message keeps."""


class HiddenMeanwhileError(Exception):
    """The document stopped being public while its cover was on the way."""


class Edit:
    def __init__(
        self, attempt: DeliveryAttempt, correction: Correction, document: Document
    ) -> None:
        self._attempt, self._document, self._edition = attempt, document, Edition.of(document)
        self._piece, self._place = correction.piece, correction.place
        self._changes = correction.changes
        self._messages: Sequence[Outgoing] = ()
        self.made = Change.NONE
        self.cover_trouble: PressrelayError | None = None
        saved = attempt.claimed.saved or {}
        self._upload: Any = saved["upload"] if saved.get("cover") == self._edition.cover else None

    def run(self) -> None:
        """Raises `BadInputError` or `RemoteError` if the message may not have changed."""
        if not self._piece.receipts:
            raise BadInputError(NO_MESSAGE_ID)
        if Change.COVER in self._changes:
            try:
                self._change_cover()
            except (BadInputError, RemoteError) as error:
                if not self._rules_out_cover(error):
                    raise
                self.cover_trouble = error
            else:
                return
        if changes := self._changes & ~Change.COVER:
            kept = replace(self._document, cover=_AS_SENT if self._piece.has_cover else None)
            self._request(kept, None, changes)

    def note_waiting(self, row: Delivery, error: PressrelayError | None) -> None:
        """The service may need time for an upload, so the next try must bring the same one."""
        if self._upload and not self.cover_trouble:
            row.saved = {"cover": self._edition.cover, "upload": self._upload}
            row.rate_limits += bool(error and error.code is ReasonCode.RATE_LIMITED)

    def note_done(self, row: Delivery) -> None:
        piece, edition, message = row.piece(self._piece.id), self._edition, self._message
        piece.is_to_update = False
        if not self.made:
            return
        if message is None:
            piece.state = PieceState.DELETED
        else:
            piece.version, piece.url, piece.link = edition.version, edition.url, message.link
        if message and Change.COVER in self.made:
            piece.cover, piece.has_cover = edition.cover, bool(message.cover)
            row.warning = row.warning if self._piece.has_cover else None
        row.shown[-1].is_last = len(self._messages) <= len(row.shown)

    @property
    def _message(self) -> Outgoing | None:
        """Sent pieces keep their places. Those past the document's new end have none."""
        return self._messages[self._place] if self._place < len(self._messages) else None

    def _change_cover(self) -> None:
        attempt, document = self._attempt, self._document
        destination = attempt.destination
        if document.cover is None:
            if not (isinstance(destination, Editable) and destination.removes_cover):
                raise BadInputError(
                    _("{title} cannot take a cover off a message", title=destination.title)
                )
            self._request(document, None, self._changes)
            return
        cover = attempt.source.open(document.cover)
        as_upload = replace(cover, public_url=None)
        try:
            self._request(document, as_upload if self._upload else cover, self._changes)
        except RemoteError as error:
            if error.code is not ReasonCode.ADDRESS_REFUSED:
                raise
            self._request(document, as_upload, self._changes)

    def _rules_out_cover(self, error: BadInputError | RemoteError) -> bool:
        claimed, attempt = self._attempt.claimed, self._attempt
        if isinstance(error, BadInputError) or error.fault is Fault.FILE:
            return True
        if error.service != attempt.destination.title or error.code is ReasonCode.UPLOAD_FAILED:
            return claimed.failures + 1 >= TRIES_IN_ORDER
        is_never_ready = claimed.rate_limits + 1 >= attempt.settings.worker.announce_max_attempts
        return bool(self._upload) and error.code is ReasonCode.RATE_LIMITED and is_never_ready

    def _request(self, document: Document, cover: File | None, changes: Change) -> None:
        attempt, piece, destination = self._attempt, self._piece, self._attempt.destination
        if not isinstance(destination, Editable):
            raise BadInputError(_("{title} cannot edit a message", title=destination.title))
        self._messages = attempt.destination.render(document)
        if (message := self._message) is None:
            self._begin(changes, has_cover=False)
            delete_piece(attempt, piece)
            self.made = changes
            return
        cover = cover if message.cover else None
        prepared = attempt.destination.prepare(message, cover, self._upload)
        self._upload = prepared.saved
        # A cover can take minutes, in which an editor may have thought better of it.
        if cover and attempt.ask_source() is None:
            raise HiddenMeanwhileError
        self._begin(changes, has_cover=bool(message.cover))
        try:
            destination.edit(
                piece.remote_messages,
                prepared,
                keeps_cover=Change.COVER not in changes,
                keeps_link=Change.ADDRESS not in changes and piece.link in (None, message.link),
            )
        except RemoteError as error:
            if not error.maybe_done:
                self._take_back()
            if error.fault is Fault.FILE:
                # Another request follows, and a refused one may count towards the pace.
                time.sleep(attempt.destination.interval_seconds)
            raise
        self.made = changes

    def _begin(self, changes: Change, *, has_cover: bool) -> None:
        """If the answer is lost and the document is changed back, the work must still be done."""
        self._attempt.keep_pace()
        with self._attempt.saving() as locked:
            piece = locked.row.piece(self._piece.id)
            if Change.TEXT in changes:
                piece.version = ""
            if Change.ADDRESS in changes:
                piece.url = UNSURE
            if Change.COVER in changes:
                piece.cover, piece.has_cover = UNSURE, piece.has_cover or has_cover

    def _take_back(self) -> None:
        with self._attempt.saving() as locked:
            locked.row.piece(self._piece.id).restore(self._piece)
