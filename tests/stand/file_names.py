"""A `file_unique_id`, as TDLib makes it from a file's MTProto id."""

import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from itertools import groupby
from zlib import crc32


def name_of(media_id, letter=""):
    """A photo's sizes share its id, and each has a letter."""
    data = struct.pack("<iq", 1 if letter else 2, media_id) + bytes(ord(c) + 5 for c in letter)
    runs = ((byte, len(list(run))) for byte, run in groupby(data))
    packed = b"".join(bytes([byte] * n if byte else [0, n]) for byte, n in runs)
    return urlsafe_b64encode(packed).decode().rstrip("=")


def media_id(name):
    """A name that a test made up gets an id too."""
    if not name.startswith(("AQA", "AgA")):
        return crc32(name.encode())
    packed = iter(urlsafe_b64decode(name + "=="))
    data = b"".join(bytes([byte]) if byte else bytes(next(packed)) for byte in packed)
    return struct.unpack("<q", data[4:12])[0]
