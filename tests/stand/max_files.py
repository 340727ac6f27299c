"""What MAX takes as an image, a video, an audio file and a plain file."""

import mmap
import struct
from dataclasses import dataclass
from pathlib import PurePath

from PIL import Image

from tests.stand.max_messages import malformed
from tests.stand.uploads import Upload

MOST_BYTES = {"image": 50 * 2**20, "video": 250 * 2**20, "audio": 256 * 2**20, "file": 4 * 2**30}
_MOST_PIXELS = 7680
_MOST_AUDIO_SECONDS = 3600
# MAX does not publish its list.
_FORBIDDEN = {".apk", ".bat", ".cmd", ".com", ".dll", ".exe", ".jar", ".js", ".msi", ".scr", ".sh"}
_MPEG1_KBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


@dataclass(frozen=True)
class Attachment(Upload):
    kind: str
    token: str
    number: int

    def as_json(self):
        payload = {"token": self.token, "url": f"https://files.invalid/{self.number}"}
        payload["photo_id" if self.kind == "image" else "id"] = self.number
        details = {"filename": self.name, "size": self.size} if self.kind == "file" else {}
        return {"type": self.kind, "payload": payload} | details


def check(kind, upload, *, takes_opus):
    if not (isinstance(upload, Upload) and 0 < upload.size <= MOST_BYTES[kind]):
        raise malformed(f"Failed to upload {kind}.")
    if kind == "file":
        if PurePath(upload.name).suffix.lower() in _FORBIDDEN:
            raise malformed("File extension is forbidden")
        return
    with (
        upload.path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        try:
            if kind == "image":
                fits = max(_sides(file, data)) <= _MOST_PIXELS
            elif kind == "video":
                fits = data[4:8] in (b"ftyp", b"moov") or data[:4] == b"\x1a\x45\xdf\xa3"
            else:
                is_refused = data[28:36] == b"OpusHead" and not takes_opus
                fits = not is_refused and _seconds(data) <= _MOST_AUDIO_SECONDS
        except (OSError, ValueError, struct.error, ZeroDivisionError, Image.DecompressionBombError):
            fits = False
    if not fits:
        raise malformed(f"Failed to upload {kind}.")


def _sides(file, data):
    if data[4:12] in (b"ftypheic", b"ftypheix"):
        return struct.unpack_from(">II", data, data.find(b"ispe") + 8)
    return Image.open(file, formats=["JPEG", "PNG", "GIF", "TIFF", "BMP"]).size


def _seconds(data):
    """The length of a recording, or 0 where this cannot tell it. `ValueError` if it is none."""
    if data[28:36] == b"OpusHead":
        return struct.unpack_from("<q", data, data.rfind(b"OggS") + 6)[0] / 48000
    if data[4:8] == b"ftyp" and (header := data.find(b"mvhd")) > 0:
        scale, length = struct.unpack_from(">24xIQ" if data[header + 4] else ">16xII", data, header)
        return length / scale
    if data[8:16] == b"WAVEfmt ":
        return (len(data) - 44) / struct.unpack_from("<I", data, 28)[0]
    if data[:4] in (b"OggS", b"fLaC") or data[4:8] == b"ftyp":
        return 0
    return _mp3_seconds(data)


def _mp3_seconds(data):
    place = seconds = 0
    if data[:3] == b"ID3":
        place = 10 + sum(byte << 7 * power for power, byte in enumerate(data[6:10][::-1]))
    while len(head := data[place : place + 3]) == 3 and head[0] == 255 and head[1] & 0xE6 == 0xE2:
        version = head[1] >> 3 & 3
        kbits = (_MPEG1_KBITS if version == 3 else _MPEG2_KBITS)[head[2] >> 4]
        rate = (44100, 48000, 32000, 0)[head[2] >> 2 & 3] // {3: 1, 2: 2}.get(version, 4)
        if not (kbits and rate):
            break
        samples = 1152 if version == 3 else 576
        place += samples * kbits * 125 // rate + (head[2] >> 1 & 1)
        seconds += samples / rate
    if not seconds:
        raise ValueError("not audio")
    return seconds
