"""A `[[mirror]]` route: one Telegram chat, mirrored to one site."""

from shared.core.settings import Chat
from shared.wordpress.settings import PostRules


class MirrorRoute(PostRules):
    chat: Chat
    site: str
    account: str | None = None
    """The Telegram account whose updates it takes."""
    follow_deletions: bool = False

    @property
    def from_chat(self) -> int | str:
        return self.chat

    @property
    def from_account(self) -> str | None:
        return self.account

    @property
    def sites(self) -> tuple[str, ...]:
        return (self.site,)

    @property
    def key(self) -> str:
        """The route's name in the database and on the command line."""
        return f"mirror:{self.site}:{self.chat}"
