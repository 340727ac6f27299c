"""A `[[mirror]]` route: one Telegram chat, mirrored to one site."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from shared.core.hashtags import hashtag_key
from shared.core.settings import Chat, Count
from shared.document.rules import DocumentRules

PostStatus = Literal["publish", "private", "pending", "draft"]
OptionalKind = Literal["paid_media", "sticker", "dice", "service"]


def _hashtag(value: str) -> str:
    key = hashtag_key(value)
    if len(key.split()) != 1:
        raise ValueError(f"{value!r} is not a hashtag: it must be one word")
    return key


Hashtag = Annotated[str, AfterValidator(_hashtag)]


class MirrorRoute(DocumentRules):
    chat: Chat
    site: str
    status: PostStatus = "publish"
    include_hashtags: tuple[Hashtag, ...] = ()
    exclude_hashtags: tuple[Hashtag, ...] = ()
    category_ids: tuple[Count, ...] = ()
    status_by_hashtag: dict[Hashtag, PostStatus] = {}
    category_ids_by_hashtag: dict[Hashtag, tuple[Count, ...]] = {}
    sync_tags_from_hashtags: bool = False
    cover: Literal["featured", "both", "body"] = "featured"
    skip_forwards: bool = False
    include_kinds: tuple[OptionalKind, ...] = ()
    post_type: str = "post"
    author_id: Count | None = None
    comments_open: bool | None = None
    keep_site_edits: bool = True

    @property
    def key(self) -> str:
        """The route's name in the database and on the command line."""
        return f"mirror:{self.site}:{self.chat}"

    @property
    def routing_hashtags(self) -> frozenset[str]:
        """The hashtags that the route acts on."""
        return frozenset(
            (*self.include_hashtags, *self.status_by_hashtag, *self.category_ids_by_hashtag)
        )
