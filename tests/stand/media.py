"""Small files of each kind that WordPress accepts. No two calls give the same bytes."""

import colorsys
import struct
from io import BytesIO
from itertools import count

from PIL import Image, ImageDraw

_serials = count(1)


def image(width=96, height=64, format="JPEG", *, mode="RGB", label=None):
    """A picture with its own colour and number. The default is too small for thumbnails."""
    serial = next(_serials)
    colour = [round(255 * part) for part in colorsys.hsv_to_rgb(serial * 0.618 % 1, 0.6, 0.7)]
    picture = Image.new(mode, (width, height), (*colour, 128)[: len(mode)])
    size = min(max(min(width, height) // 3, 8), 200)
    ImageDraw.Draw(picture).text(
        (width / 2, height / 2), str(label or serial), "white", anchor="mm", font_size=size
    )
    file = BytesIO()
    picture.save(file, format, comment=str(serial).encode())
    return file.getvalue()


def photograph(width, height):
    """With grain, so that it weighs and resizes like a real one."""
    grain = Image.effect_noise((width, height), 40).convert("RGB")
    file = BytesIO()
    Image.blend(Image.open(BytesIO(image(width, height))), grain, 0.3).save(file, "JPEG")
    return file.getvalue()


def video(size=256):
    """An MP4 container without tracks. Zeros appended up to `size` bytes belong to its data."""
    head = struct.pack(">I4s4sI8s", 24, b"ftyp", b"isom", 512, b"isommp41")
    return head + struct.pack(">I4sQ", size - len(head), b"mdat", next(_serials)).ljust(232, b"\0")


def audio():
    """A quarter of a second of silence, as MP3."""
    frame = b"\xff\xfb\x90\x00".ljust(417, b"\0")
    return frame * 10 + f"TAG{next(_serials)}".encode().ljust(128, b"\0")


def voice():
    """A moment of silence, as Opus in Ogg."""
    serial = next(_serials)
    head = b"OpusHead" + struct.pack("<BBHIhB", 1, 1, 0, 48000, 0, 0)
    tags = b"OpusTags" + struct.pack("<I5sI", 5, b"stand", 0)
    pages = [(2, 0, head), (0, 0, tags), (4, 960, b"\xf8\xff\xfe")]
    return b"".join(_ogg_page(serial, number, *page) for number, page in enumerate(pages))


def document():
    """A PDF of one empty page."""
    file = BytesIO()
    Image.new("RGB", (60, 80), "white").save(file, "PDF", title=f"Document {next(_serials)}")
    return file.getvalue()


def _ogg_page(serial, number, flags, position, packet):
    head = struct.pack("<4sBBqII", b"OggS", 0, flags, position, serial, number)
    tail = bytes([1, len(packet)]) + packet
    checksum = 0
    for byte in head + bytes(4) + tail:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1) ^ (0x104C11DB7 if checksum >> 31 else 0)
    return head + struct.pack("<I", checksum) + tail
