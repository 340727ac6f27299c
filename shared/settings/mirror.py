"""A `[[mirror]]` route: one Telegram chat, mirrored to one site."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator

from shared.hashtags import hashtag_key
from shared.settings.base import Chat, Count, Section
from shared.templates import check_template

PostStatus = Literal["publish", "private", "pending", "draft"]

_TEMPLATE_SAMPLE = {
    "title": "A title",
    "text": "A title\nAnd some text",
    "hashtags": ["news"],
    "date": datetime(2026, 1, 1, tzinfo=UTC),
    "channel": "A channel",
    "message_id": 1,
    "url": "https://t.me/channel/1",
}


def _hashtag(value: str) -> str:
    key = hashtag_key(value)
    if len(key.split()) != 1:
        raise ValueError(f"{value!r} is not a hashtag: it must be one word")
    return key


Hashtag = Annotated[str, AfterValidator(_hashtag)]
PostTemplate = Annotated[str, AfterValidator(lambda text: check_template(text, _TEMPLATE_SAMPLE))]


class MirrorRoute(Section):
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
    title_template: PostTemplate | None = None
    footer_template: PostTemplate | None = None
    post_type: str = "post"
    author_id: Count | None = None
    comments_open: bool | None = None
    keep_site_edits: bool = False

    @property
    def key(self) -> str:
        """The route's name in the database and on the command line."""
        return f"mirror:{self.site}:{self.chat}"
