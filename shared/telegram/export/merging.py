"""Combines two copies of one message, so that neither's files are lost or uploaded again."""

from collections.abc import Collection
from copy import deepcopy
from typing import Any

from shared.telegram.export.files import Json, files_in, slot_of

DATE_IS_ASSUMED = "date_is_assumed"
"""Marks a message whose export named no time zone."""

_FILE_KINDS = ("photo", "video", "animation", "video_note", "audio", "voice", "document")


def merge_exports(stored: Json, offered: Json) -> Json:
    """The later of two exported copies, with every file that either has."""
    if stored == offered:
        return stored
    is_redated = DATE_IS_ASSUMED in stored and stored["date"] != offered["date"]
    # Counted from the message's own date, an edit's time does not depend on the time zone.
    age = _edited_after(offered) - _edited_after(stored)
    merged = deepcopy(offered if age > 0 or (age == 0 and is_redated) else stored)
    if name := offered["chat"].get("username") or stored["chat"].get("username"):
        merged["chat"]["username"] = name
    stored_files = {slot_of(file): file for file in files_in(stored)}
    offered_files = {slot_of(file): file for file in files_in(offered)}
    for file in list(files_in(merged)):
        old, new = stored_files.get(slot_of(file)), offered_files.get(slot_of(file))
        if old and new and (age == 0 or len({old["file_size"], new["file_size"]} - {None}) < 2):
            file |= {name: value for name, value in (old | new).items() if not file.get(name)}
            file["file_unique_id"] = old["file_unique_id"]
            file["export_path"] = new["export_path"] or old["export_path"]
    return merged


def fill_from_export(live: Json, exported: Json, missing: Collection[str]) -> Json:
    """A live message, with the export's copy of a file that the bot could not fetch."""
    for kind, ours, theirs in _same_files(live, exported):
        if ours.get("file_unique_id") in missing:
            file = ours | {"file_id": "", "export_path": theirs["export_path"]}
            return live | {kind: [file] if kind == "photo" else file}
    return live


def keep_exported_file(stored: Json, live: Json) -> Json:
    """A live message, with the file that an export has supplied, unless that was replaced.

    Else a mere reaction would upload the file again, or lose one that a bot cannot fetch.
    """
    return live | {kind: stored[kind] for kind, _, _ in _same_files(live, stored)}


def shown(payload: Json) -> Any:
    """A message without what cannot change its post."""
    copy = {name: value for name, value in deepcopy(payload).items() if name != "edit_date"}
    for file in files_in(copy):
        file |= {"export_path": bool(file.get("export_path")), "file_size": None}
    return copy


def _edited_after(payload: Json) -> int:
    return int(payload.get("edit_date", payload["date"]) - payload["date"])


def _same_files(live: Json, exported: Json) -> list[tuple[str, Json, Json]]:
    """A live file and an exported one share no id, so their sizes must tell."""
    pairs = [(kind, _main(live.get(kind)), _main(exported.get(kind))) for kind in _FILE_KINDS]
    return [
        (kind, ours, theirs)
        for kind, ours, theirs in pairs
        if theirs.get("export_path") and ours.get("file_size") == theirs.get("file_size")
    ]


def _main(file: Any) -> Json:
    """Of a photo's sizes, the largest."""
    sizes: list[Json] = file if isinstance(file, list) else [file or {}]
    return max(sizes, key=lambda size: int(size.get("file_size") or 0), default={})
