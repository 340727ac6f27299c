"""The names of the files in the reader's messages."""

import re
import struct
from base64 import urlsafe_b64encode

_PREFIX = "reader:"
_PICTURE, _DOCUMENT = 1, 2


def reader_file_id(unique_id: str) -> str:
    """No bot can fetch by it: the file is found by reading its message again."""
    return _PREFIX + unique_id


def is_reader_file(file_id: str) -> bool:
    return file_id.startswith(_PREFIX)


def unique_id(media_id: int, size_letter: str = "") -> str:
    """The Bot API's `file_unique_id`, so that a file seen both ways is uploaded once."""
    if size_letter:
        code = {"a": 0, "c": 1}.get(size_letter, ord(size_letter[0]) + 5)
        packed = struct.pack("<iqB", _PICTURE, media_id, code % 256)
    else:
        packed = struct.pack("<iq", _DOCUMENT, media_id)
    short = re.sub(rb"\x00+", lambda zeros: bytes([0, len(zeros[0])]), packed)
    return urlsafe_b64encode(short).decode().rstrip("=")
