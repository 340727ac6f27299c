"""An `[[announce]]` route: one site's articles, announced in one chat."""

from typing import Literal

from shared.settings.base import Chat, Section


class AnnounceRoute(Section):
    site: str
    messenger: Literal["telegram", "max"]
    chat: Chat
    post_types: tuple[str, ...] = ("post",)
    button_text: str = "Читать на сайте"
    sync_edits: bool = False
    retract: bool = False

    @property
    def key(self) -> str:
        """The route's name in the database and on the command line."""
        return f"announce:{self.site}:{self.messenger}:{self.chat}"
