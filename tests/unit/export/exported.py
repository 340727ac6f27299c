"""Reads a history as the importer does."""

from datetime import UTC

from shared.settings.mirror import MirrorRoute
from shared.telegram.export.messages import Converter
from shared.telegram.export.reader import open_export
from shared.telegram.to_document.compose import compose
from shared.wordpress.blocks.markup import Attachment
from shared.wordpress.blocks.post import Assets, render
from worker.history.candidates import Reader

CHAT = {"id": -1001234567890, "type": "channel", "username": "the_channel"}


def read_groups(folder, *, zone=UTC, albums=True, complaints=None):
    export = open_export(folder)
    complain = _unexpected if complaints is None else complaints.append
    reader = Reader(
        Converter(export.file.parent, CHAT, zone), lambda _: False, albums, str, complain
    )
    return list(reader.groups(message for _, message in export.messages()))


def read_items(folder, **options):
    return [item for group in read_groups(folder, **options) for item in group]


def page_of(item, **rules):
    """The post, on a site that took every file of the export."""
    route = MirrorRoute(chat=CHAT["id"], site="blog", **rules)
    article = compose([item.arrival.message], route)
    present = [file for file in article.files if file.export_path]
    attachments = {f.key: Attachment(n, f"https://site/{n}") for n, f in enumerate(present, 1)}
    return render(article, Assets(attachments), route)


def _unexpected(complaint):
    raise AssertionError(complaint)
