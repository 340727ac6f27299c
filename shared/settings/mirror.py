"""A `[[mirror]]` route: one Telegram chat, mirrored to one site."""

from shared.core.settings import Chat
from shared.wordpress.settings import PostRules


class MirrorRoute(PostRules):
    chat: Chat
    site: str
    account: str | None = None
    """The Telegram account whose updates it takes."""

    @property
    def key(self) -> str:
        """The route's name in the database and on the command line."""
        return f"mirror:{self.site}:{self.chat}"
