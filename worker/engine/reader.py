"""The reader, as the rest of the product sees it: `relay.reader`, or None if none is set.

Every call blocks, may be made from any thread but in no transaction, and raises `RemoteError` if
it cannot tell. So a failure is never taken for an empty message.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryFile
from typing import IO, Self

from shared.core.errors import RemoteError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.settings.root import Settings
from shared.store.database import Database
from shared.store.reader_session import why_reader_is_off
from shared.store.schema import require_current
from shared.telegram.client import TELEGRAM, no_room_for_file, unobtainable
from shared.telegram.reader.answers import MOST_IDS, Answer, ChannelState, RemoteFile, Unread
from worker.engine.reader_session import SharedSession


def require_room_for_session(settings: Settings) -> None:
    """For a command that changes nothing else. It may create a database, but upgrades none."""
    with closing(Database(settings, dry_run=True)) as database:
        is_new = database.file is not None and not database.file.exists()
    with closing(Database(settings)) as database:
        require_current(database, may_upgrade=is_new)


class Reader:
    def __init__(self, database: Database, session: SharedSession) -> None:
        self._database, self._session = database, session

    @classmethod
    def of(cls, settings: Settings, database: Database) -> Self | None:
        """It connects at its first use."""
        bot = settings.telegram
        if bot.reader is None:
            return None
        if database.dry_run:
            # The session is kept even then, or each dry run would log in again.
            require_room_for_session(settings)
            database = Database(settings)
        proxy_url = bot.proxy_url.get_secret_value() if bot.proxy_url else None
        return cls(database, SharedSession(database, bot.reader, proxy_url, settings.worker))

    def log_in(self) -> None:
        """Any call does so by itself. This one only shows that it can be done."""
        self._session.ask("channel", lambda client: client.identify())

    def channel(self, chat_id: int) -> ChannelState:
        return self._session.ask("channel", lambda client: client.channel(chat_id))

    def messages(
        self, chat_id: int, ids: Iterable[int], *, even_if_off: bool = False
    ) -> dict[int, Answer]:
        """An answer for each id, in their order. 200 ids take one request."""
        if not even_if_off:
            self._require_on(chat_id)
        wanted, answers = list(dict.fromkeys(ids)), dict[int, Answer]()
        for start in range(0, len(wanted), MOST_IDS):
            answers |= self._read(chat_id, wanted[start : start + MOST_IDS])
        return answers

    def history(self, chat_id: int, first_id: int = 1) -> Iterator[tuple[int, Answer]]:
        """Oldest first, each message that is there, also if it is undecodable."""
        bound, has_more = self.channel(chat_id).last_id_bound, True
        # Telegram does not promise the bound, so the end is an empty page that reaches past it.
        while has_more or first_id <= bound:
            page = self.messages(chat_id, range(first_id, first_id + MOST_IDS))
            found = [(number, each) for number, each in page.items() if each is not Unread.EMPTY]
            yield from found
            first_id += MOST_IDS
            has_more = any(isinstance(each, dict) for _number, each in found)

    @contextmanager
    def open_file(
        self, chat_id: int, message_id: int, unique_id: str, size: int | None = None
    ) -> Iterator[IO[bytes]]:
        """A message's file, streamed to disk. `Fault.FILE` means that it can never be had."""
        self._require_on(chat_id)
        try:
            with TemporaryFile() as copy:
                self._download(chat_id, message_id, unique_id, size, copy)
                copy.seek(0)
                yield copy
        except OSError as error:
            raise no_room_for_file(error) from None

    def close(self) -> None:
        self._session.close()

    def _require_on(self, chat_id: int) -> None:
        if reason := why_reader_is_off(self._database, chat_id):
            detail = _("the reader is off for this chat: {reason}", reason=reason)
            raise RemoteError(detail, ReasonCode.READER_OFF, service=TELEGRAM)

    def _read(self, chat_id: int, ids: list[int]) -> dict[int, Answer]:
        return self._session.ask("messages", lambda client: client.messages(chat_id, ids))

    def _download(
        self, chat_id: int, message_id: int, unique_id: str, size: int | None, into: IO[bytes]
    ) -> None:
        file, found_at = self._find(chat_id, message_id, unique_id, size), None
        while (offset := into.tell()) < file.size:
            if chunk := self._chunk(file, offset):
                into.write(chunk)
            elif chunk is None and offset != found_at:
                # Its reference has expired. By its id alone, so that two files are never joined.
                file, found_at = self._find(chat_id, message_id, file.unique_id, None), offset
            else:
                detail = _("Telegram gave the reader only a part of it")
                raise RemoteError(detail, ReasonCode.REFUSED, service=TELEGRAM)

    def _chunk(self, file: RemoteFile, offset: int) -> bytes | None:
        return self._session.ask("files", lambda client: client.read(file, offset))

    def _find(self, chat_id: int, message_id: int, unique_id: str, size: int | None) -> RemoteFile:
        files = self._session.ask("messages", lambda client: client.files(chat_id, message_id))
        # How the Bot API makes its ids is not documented, so the exact size is a second witness.
        same = [f for f in files if f.unique_id == unique_id] or [
            f for f in files if f.size == size
        ]
        if not same:
            raise unobtainable(_("its message is gone, or no longer has it"))
        return same[0]
