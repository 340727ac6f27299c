"""Opens a file of a Telegram message, for a post or a crosspost."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from shared.core.errors import RemoteError
from shared.core.http import transfer_seconds
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.document.files import FileRef
from shared.settings.tables import IncomingRoute
from shared.store.inbox.tables import Part
from shared.telegram.client import TELEGRAM
from shared.telegram.settings import SERVICE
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
    ways = (part.way_to_file(file.file_id, own_bot) for part in parts)
    bot_id, file_id = next(filter(None, ways), (None, file.file_id))
    account = relay.settings.account_of_bot(bot_id, route)
    with relay.client(SERVICE, account).open_file(file_id) as content:
        yield content


def _open_exported(path: str | None) -> IO[bytes]:
    try:
        if path is not None:
            return Path(path).open("rb")
        reason = _("it was left out of the export")
    except OSError as error:
        reason = _("cannot read {path}: {cause}", path=path, cause=error.strerror)
    raise RemoteError(reason, ReasonCode.FILE_UNAVAILABLE, service=TELEGRAM)
