"""How the messages of a history meet the parts that are stored, for a post or a crosspost."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from shared.store.inbox.parts import PHOTO_WEIGHT, fill_part, part_values, replace_part, weight_of
from shared.store.inbox.tables import Part
from shared.telegram.export.albums import MOST_ALBUM_ITEMS
from shared.telegram.export.copies import fill_from_export, merge_exports, shown
from shared.telegram.export.files import files_in
from shared.telegram.export.messages import Converted
from shared.telegram.messages import parse_message
from shared.telegram.updates import Arrival

_BOT_FILE_BYTES = 20 * 2**20


def by_owner(
    items: Sequence[Converted], owner_of: Mapping[int, int], parts_of: Mapping[int, Sequence[Part]]
) -> Iterator[tuple[int | None, list[Converted]]]:
    """A stored message stays with its post, whatever album it seems to be in now."""
    owners = [owner_of.get(item.id) for item in items]
    if (album := items[0].arrival.message.media_group_id) and not any(owners):
        # The parts that its post was made of may have been deleted.
        same = (n for n, parts in parts_of.items() if album in (p.media_group_id for p in parts))
        owners = [next(same, None)] * len(items)
    for step, places in ((-1, range(1, len(items))), (1, range(len(items) - 2, -1, -1))):
        for place in places:
            neighbour = owners[place + step]
            if (
                owners[place] is None
                and neighbour
                and _has_room(neighbour, parts_of[neighbour], items, owners)
            ):
                owners[place] = neighbour
    start = 0
    for end in range(1, len(items) + 1):
        if end == len(items) or owners[end] != owners[start]:
            yield owners[start], list(items[start:end])
            start = end


def _has_room(
    owner: int, parts: Sequence[Part], items: Sequence[Converted], owners: list[int | None]
) -> bool:
    # Only a live message can say that it is in no album.
    if any(part.is_live and not part.media_group_id for part in parts):
        return False
    joined = {item.id for item, given in zip(items, owners, strict=True) if given == owner}
    return len(joined | {part.message_id for part in parts}) < MOST_ALBUM_ITEMS


def part_for(item: Converted, stored: Part | None, *, correct_dates: bool) -> Part:
    """For a route to which the message is new, and which has yet to find what no bot can fetch."""
    if stored:
        merge_part(stored, item, _too_big_for_bots(stored), correct_dates=correct_dates)
        return stored
    _lighten(part := Part(**part_values(item.arrival)))
    return part


def merge_part(
    part: Part, item: Converted, missing: Collection[str], *, correct_dates: bool
) -> None:
    if item.arrival.is_live:
        # Between the reader's copy and a bot's of the same version, the stored one stays.
        if item.arrival.version[:-1] > part.version[:-1]:
            replace_part(part, item.arrival)
        return
    stored, offered = part.payload, item.arrival.payload
    if part.is_stub:
        merged = offered
    elif part.is_live:
        merged = fill_from_export(stored, offered, missing)
    else:
        merged = merge_exports(stored, offered, correct_dates=correct_dates)
    if merged == stored:
        return
    message = parse_message(merged)
    part.revision += shown(merged) != shown(stored)
    if part.is_live:
        part.payload, part.has_words, part.weight = (
            merged,
            message.has_words,
            weight_of(message),
        )
    else:
        fill_part(part, Arrival(message, merged, is_live=False))
        _lighten(part)


def _too_big_for_bots(part: Part) -> set[str]:
    files = files_in(part.payload)
    return {f["file_unique_id"] for f in files if float(f.get("file_size") or 0) > _BOT_FILE_BYTES}


def _lighten(part: Part) -> None:
    """A video that is not in the export takes no time, so its post need not go alone."""
    if part.weight > 1 and not part.is_live:
        files = list(files_in(part.payload))
        thumbnails = [file["thumbnail"] for file in files if "thumbnail" in file]
        present = [file for file in files if file["export_path"]]
        if all(file in thumbnails for file in present):
            part.weight = min(part.weight, PHOTO_WEIGHT if present else 1)
