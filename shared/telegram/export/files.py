"""Finds an export's files on disk, and gives each an identity that every export agrees on."""

import os
import stat
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Any

Json = dict[str, Any]

FILE_KINDS = ("photo", "video", "animation", "video_note", "audio", "voice", "document")

_KINDS = {
    "sticker": "sticker",
    "video_message": "video_note",
    "voice_message": "voice",
    "animation": "animation",
    "video_file": "video",
    "audio_file": "audio",
}
_DETAILS = {
    **{name: name for name in ("mime_type", "width", "height", "performer", "title", "file_name")},
    "duration_seconds": "duration",
    "sticker_emoji": "emoji",
}
# Old exports give no size or name, so only these can identify a file in all of them.
_IDENTIFYING = ("width", "height", "duration_seconds", "photo_id", "document_id")


class Absence(StrEnum):
    LEFT_OUT = "left out of the export"
    NOT_ON_DISK = "not on disk"
    OUTSIDE = "outside the export's folder"


@dataclass
class MessageFiles:
    """Reads the files of one message, and keeps count of them."""

    folder: Path
    """Absolute, with no link in it."""
    owner: str
    sizes: list[int] = field(default_factory=list)
    """Of each file that can be uploaded."""
    absences: list[Absence] = field(default_factory=list)
    _places: Counter[str] = field(default_factory=Counter)

    def photo(self, fields: Mapping[str, Any]) -> list[Json]:
        photo = self._file(fields, "photo")
        return [photo | {name: fields[name] for name in ("width", "height") if name in fields}]

    def document(self, fields: Mapping[str, Any], usual_kind: str = "document") -> tuple[str, Json]:
        """The Bot API's name for this kind of file, and the file."""
        kind = _KINDS.get(fields.get("media_type", ""), usual_kind)
        file = self._file(fields, "file")
        file |= {ours: fields[theirs] for theirs, ours in _DETAILS.items() if theirs in fields}
        path = file["export_path"]
        if path and kind == "document":
            file.setdefault("file_name", Path(path).name)
        if kind == "sticker":
            spelling = f"{file.get('mime_type')} {fields.get('file')}"
            file |= {"is_animated": "tgs" in spelling, "is_video": "webm" in spelling}
        if "thumbnail" in fields and kind in ("video", "video_note", "animation", "sticker"):
            file["thumbnail"] = thumbnail = self._file(fields, "thumbnail", counted=False)
            if thumbnail["export_path"] and not path:
                self.sizes.append(thumbnail["file_size"])
        return kind, file

    def _file(self, fields: Mapping[str, Any], key: str, *, counted: bool = True) -> Json:
        found = locate(self.folder, fields.get(key))
        path, size = (None, None) if isinstance(found, Absence) else found
        if counted and isinstance(found, Absence):
            self.absences.append(found)
        elif counted and size:
            self.sizes.append(size)
        size = fields.get("file_size" if key == "file" else f"{key}_file_size") or size
        place = repr([self.owner, key, *(str(fields.get(name)) for name in _IDENTIFYING)])
        self._places[place] += 1
        # Only their order tells apart the files of a rich message that look alike and have no id.
        if self._places[place] > 1 and not (fields.get("photo_id") or fields.get("document_id")):
            place += str(self._places[place])
        identity = f"export-{sha256(place.encode()).hexdigest()[:20]}-{size or 0}"
        return {"file_unique_id": identity, "file_size": size, "export_path": path}


def locate(folder: Path, given: object) -> tuple[str, int] | Absence:
    """The real path and the size of a file that an export names."""
    if not isinstance(given, str) or not given or given.startswith("("):
        return Absence.LEFT_OUT
    try:
        # Unless it is strict, it gives up at a loop of links and leaves the rest unresolved.
        path = Path(os.path.realpath(folder / given.replace("\\", "/"), strict=True))
        if not path.is_relative_to(folder):
            return Absence.OUTSIDE
        status = path.stat()
    except (OSError, ValueError):
        return Absence.NOT_ON_DISK
    # An export that was cut short leaves empty files.
    if not (stat.S_ISREG(status.st_mode) and status.st_size):
        return Absence.NOT_ON_DISK
    return str(path), status.st_size


def slot_of(file: Mapping[str, Any]) -> str:
    """What an exported file shares with one that replaced it and differs only in size."""
    return str(file["file_unique_id"]).rpartition("-")[0]


def main_file(file: Any) -> Json:
    """Of a photo's sizes, the largest."""
    sizes: list[Json] = file if isinstance(file, list) else [file or {}]
    return max(sizes, key=lambda size: int(size.get("file_size") or 0), default={})


def files_in(message: Any) -> Iterator[Json]:
    """Every file in a message, thumbnails included."""
    return (found for found in objects_in(message) if "file_unique_id" in found)


def objects_in(value: Any) -> Iterator[Json]:
    """At any depth, each before those inside it."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for child in value:
            yield from objects_in(child)
