"""Writes an export's posts as pages, to be looked at before anything is published."""

import html
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader

from shared.core.errors import UsageError
from shared.core.hashtags import hashtag_key
from shared.document.document import Document
from shared.settings.mirror import MirrorRoute
from shared.telegram.to_document.compose import compose
from shared.wordpress.blocks.markup import Attachment
from shared.wordpress.blocks.post import Assets, render
from worker.history.candidates import Candidate

_STYLES = "pressrelay-preview.css"


@dataclass(frozen=True, slots=True)
class _Entry:
    name: str
    title: str
    date: str
    site: str
    status: str


class Preview:
    """The pages show the export's files where they are, so nothing is copied."""

    def __init__(
        self, folder: Path, trial_status: str | None, zone_of: Callable[[str], tzinfo]
    ) -> None:
        self.index = folder / "index.html"
        self._zone_of = zone_of
        self._folder = folder
        self._trial_status = trial_status
        self._templates = Environment(loader=PackageLoader(__package__), autoescape=True)
        self._entries: list[_Entry] = []
        self._pages: dict[tuple[str, int], str] = {}
        if folder.is_dir() and any(folder.iterdir()) and not (folder / _STYLES).exists():
            raise UsageError(f"{folder} holds other files; give --preview a new or empty folder")
        self._write(_STYLES, (files(__package__) / "templates" / "preview.css").read_text("utf-8"))

    def add(self, candidate: Candidate, route: MirrorRoute) -> None:
        first = candidate.messages[0]
        document = compose(candidate.messages, route, lambda: self._zone_of(route.site))
        attachments = _attachments(document)
        linked = {i: self._pages.get((route.key, i)) for i in document.linked_message_ids}
        page = render(
            document,
            Assets(
                attachments=attachments,
                tag_urls={hashtag_key(name): "#tags" for name in candidate.routing.tags},
                post_urls={message_id: name for message_id, name in linked.items() if name},
            ),
            route,
        )
        entry = _Entry(
            name=f"{route.site}_{abs(first.chat.id)}_{first.message_id}.html",
            title=html.unescape(page.title),
            date=f"{datetime.fromtimestamp(first.date, UTC):%Y-%m-%d %H:%M} UTC",
            site=route.site,
            status=self._trial_status or candidate.routing.status,
        )
        cover = next((a.url for a in attachments.values() if a.id == page.featured_media), None)
        text = self._templates.get_template("post.html").render(
            post=entry,
            content=page.content,
            cover=cover,
            routing=candidate.routing,
            styles=_STYLES,
            earlier=self._entries[-1] if self._entries else None,
        )
        self._write(entry.name, text)
        self._entries.append(entry)
        self._pages.update({(route.key, item.id): entry.name for item in candidate.items})

    def finish(self) -> None:
        index = self._templates.get_template("index.html")
        self._write(self.index.name, index.render(posts=self._entries, styles=_STYLES))

    def _write(self, name: str, text: str) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_text(text, encoding="utf-8", errors="replace")
        except OSError as error:
            raise UsageError(f"cannot write to {self._folder}: {error.strerror}") from None


def _attachments(document: Document) -> dict[str, Attachment]:
    shown = (file if file.export_path else file.stand_in for file in document.files)
    paths = {file.key: file.export_path for file in shown if file and file.export_path}
    return {
        key: Attachment(number, Path(path).as_uri())
        for number, (key, path) in enumerate(paths.items(), 1)
    }
