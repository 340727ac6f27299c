"""Combines two copies of one message, so that neither's files are lost or uploaded again."""

from collections.abc import Collection
from copy import deepcopy
from typing import Any

from shared.telegram.export.edits import with_words_of
from shared.telegram.export.files import FILE_KINDS, Json, files_in, main_file, slot_of

DATE_IS_ASSUMED = "date_is_assumed"
"""Marks a message whose export named no time zone."""
OPENS_TOPIC = "forum_topic_created"


def merge_exports(stored: Json, offered: Json, *, correct_dates: bool = False) -> Json:
    """The later of two exported copies, with every file that either has.

    A date that was assumed gives way to an exact one, or with `correct_dates` to any.
    """
    if stored == offered:
        return stored
    is_redated = DATE_IS_ASSUMED in stored and (correct_dates or DATE_IS_ASSUMED not in offered)
    age = _edited_after(offered) - _edited_after(stored)
    merged = deepcopy(offered if age > 0 or (age == 0 and is_redated) else stored)
    dated = offered if is_redated else stored
    if "edit_date" in merged:
        merged["edit_date"] = dated["date"] + _edited_after(merged)
    merged.pop(DATE_IS_ASSUMED, None)
    merged |= {name: dated[name] for name in ("date", DATE_IS_ASSUMED) if name in dated}
    if name := offered["chat"].get("username") or stored["chat"].get("username"):
        merged["chat"]["username"] = name
    for copy in (stored, offered):
        # Only an export that reaches back to a topic's opening knows it.
        if OPENS_TOPIC in copy.get("reply_to_message", {}):
            merged["reply_to_message"] = copy["reply_to_message"]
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
    """A live message, with an export's later words and a file that the bot could not fetch."""
    live = with_later_words(live, exported)
    for kind, ours, theirs in _same_files(live, exported):
        if ours.get("file_unique_id") in missing:
            file = ours | {"file_id": "", "export_path": theirs["export_path"]}
            return live | {kind: [file] if kind == "photo" else file}
    return live


def keep_from_export(stored: Json, live: Json) -> Json:
    """A live message, with what an export has supplied, unless that was replaced since.

    Else a mere reaction would upload the file again, or lose one that a bot cannot fetch, and an
    update that was delivered late would bring back older words.
    """
    live = with_later_words(live, stored)
    return live | {kind: stored[kind] for kind, _, _ in _same_files(live, stored)}


def with_later_words(live: Json, exported: Json) -> Json:
    """An export dates a reaction as an edit too, so only other words prove one."""
    if not exported.get("edit_date"):
        return live
    edited_at = _seconds(exported, "edit_date")
    if DATE_IS_ASSUMED in exported:
        edited_at = _seconds(live, "date") + _edited_after(exported)
    # Of two edits in one second, the live one wins.
    is_later = not live.get("edit_date") or edited_at > _seconds(live, "edit_date")
    edited = with_words_of(live, exported) if is_later else live
    return live if edited == live else edited | {"edit_date": edited_at}


def shown(payload: Json) -> Any:
    """A message without what cannot change its post."""
    unseen = ("edit_date", DATE_IS_ASSUMED)
    copy = {name: value for name, value in deepcopy(payload).items() if name not in unseen}
    # A post that was made as a reply to its topic changes on an edit or a rerender.
    (copy.get("reply_to_message") or {}).pop(OPENS_TOPIC, None)
    for file in files_in(copy):
        file |= {"export_path": bool(file.get("export_path")), "file_size": None}
    return copy


def _edited_after(payload: Json) -> int:
    """Counted from the message's own date, an edit's time does not depend on the time zone."""
    return int(payload.get("edit_date", payload["date"]) - payload["date"])


def _seconds(payload: Json, name: str) -> int:
    """A submitted message may give 7 as "7.0"."""
    return int(float(payload[name]))


def _same_files(live: Json, exported: Json) -> list[tuple[str, Json, Json]]:
    """A live file and an exported one share no id, so their sizes must tell."""
    pairs = [
        (kind, main_file(live.get(kind)), main_file(exported.get(kind))) for kind in FILE_KINDS
    ]
    return [
        (kind, ours, theirs)
        for kind, ours, theirs in pairs
        if theirs.get("export_path") and ours.get("file_size") == theirs.get("file_size")
    ]
