"""Opens a file of a Telegram message, for a post or a crosspost."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from shared.core.errors import RemoteError
from shared.core.http import transfer_seconds
from shared.core.language import _
from shared.core.reasons import Fault, ReasonCode
from shared.document.files import FileRef
from shared.settings.tables import IncomingRoute
from shared.store.inbox.tables import Part
from shared.telegram.client import TELEGRAM, TOO_BIG, unobtainable
from shared.telegram.reader.file_ids import is_reader_file
from shared.telegram.settings import SERVICE
from worker.engine.reader import Reader
from worker.engine.relay import Relay

_UNKNOWN_SIZE = 20 * 2**20


@contextmanager
def open_part_file(
    relay: Relay,
    route: IncomingRoute,
    parts: Sequence[Part],
    file: FileRef,
    allow_seconds: Callable[[float], None],
) -> Iterator[IO[bytes]]:
    """On disk. `Fault.FILE` means that it can never be had."""
    if not file.file_id:
        with _open_exported(file.export_path) as content:
            yield content
        return
    allow_seconds(transfer_seconds(file.size or _UNKNOWN_SIZE))
    # A file id is good only for the bot that was given it.
    own_bot = relay.settings.accounts(SERVICE)[route.from_account].bot_id
    ways = ((part, part.way_to_file(file.file_id, own_bot)) for part in parts)
    part, way = next((pair for pair in ways if pair[1]), (None, None))
    bot_id, file_id = way or (None, file.file_id)
    with ExitStack() as stack:
        by_bot = None
        if not is_reader_file(file_id):
            bot = relay.client(SERVICE, relay.settings.account_of_bot(bot_id, route))
            try:
                by_bot = stack.enter_context(bot.open_file(file_id))
            except RemoteError as error:
                if not (error.service_code == TOO_BIG and relay.reader and part):
                    raise
        yield by_bot or _open_by_reader(stack, relay.reader, part, file)


def _open_by_reader(
    stack: ExitStack, reader: Reader | None, part: Part | None, file: FileRef
) -> IO[bytes]:
    if not (reader and part):
        raise unobtainable(_("it came through the reader, and [telegram.reader] is no longer set"))
    try:
        opening = reader.open_file(part.chat_id, part.message_id, file.key, file.size)
        return stack.enter_context(opening)
    except RemoteError as error:
        # History can wait for the reader. A new post soon goes without the file.
        can_wait = is_reader_file(file.file_id) and error.fault is Fault.PASSING
        if can_wait or error.fault is Fault.FILE:
            raise
        code = ReasonCode.UPLOAD_FAILED
        raise RemoteError(str(error), code, service=TELEGRAM, data=file) from None


def _open_exported(path: str | None) -> IO[bytes]:
    try:
        if path is not None:
            return Path(path).open("rb")
        reason = _("it was left out of the export")
    except OSError as error:
        reason = _("cannot read {path}: {cause}", path=path, cause=error.strerror)
    raise RemoteError(reason, ReasonCode.FILE_UNAVAILABLE, service=TELEGRAM)
