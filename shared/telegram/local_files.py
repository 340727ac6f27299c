"""Opens the files of a local Bot API server, which names them by their paths on a shared disk."""

import os
import re
import stat
from pathlib import Path
from typing import IO

from shared.core.language import _

_ANY_TOKEN = re.compile(r"\d+[:~][^/]+")


def open_bot_file(path: str, token: str) -> IO[bytes]:
    """Raises `OSError` unless the path leads to a regular file among this bot's downloads."""
    if "\0" in path:
        raise OSError(_("it is no path"))
    real = Path(os.path.realpath(path))
    # Downloads lie in subfolders. The bot's folder itself holds the server's keys.
    if _folder_names(token).isdisjoint(real.parts[:-2]):
        raise OSError(_("it is not among this bot's files"))
    # Opening a pipe would wait for a writer.
    descriptor = os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(_("it is not a regular file"))
    return os.fdopen(descriptor, "rb")


def without_tokens(path: str) -> str:
    return _ANY_TOKEN.sub("<token>", path)


def _folder_names(token: str) -> set[str]:
    """The server adds :T for Telegram's test network, and writes ~ where a disk allows no colon."""
    names = {token, f"{token}:T"}
    return names | {name.replace(":", "~") for name in names}
