"""A `[sites.NAME]` table, and the settings of a route that shape its posts."""

from typing import Literal, Self

from pydantic import model_validator

from shared.core.certificates import CaFile
from shared.core.language import _
from shared.core.settings import Count, Secret, Section, WebAddress
from shared.document.rules import DocumentRules, Hashtag

PostStatus = Literal["publish", "private", "pending", "draft"]
Cover = Literal["featured", "once", "both", "body"]


class SiteSettings(Section):
    url: WebAddress
    username: str | None = None
    application_password: Secret | None = None
    webhook_secret: Secret | None = None
    ca_file: CaFile | None = None
    max_requests: Count = 4

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        if (self.username is None) != (self.application_password is None):
            raise ValueError(_("a login needs both username and application_password"))
        return self


class PostRules(DocumentRules):
    status: PostStatus = "publish"
    status_by_hashtag: dict[Hashtag, PostStatus] = {}
    category_ids: tuple[Count, ...] = ()
    category_ids_by_hashtag: dict[Hashtag, tuple[Count, ...]] = {}
    sync_tags_from_hashtags: bool = False
    cover: Cover = "featured"
    post_type: str = "post"
    author_id: Count | None = None
    comments_open: bool | None = None
    keep_site_edits: bool = True

    @property
    def routing_hashtags(self) -> frozenset[str]:
        """The hashtags that the route acts on."""
        return frozenset(
            (*self.include_hashtags, *self.status_by_hashtag, *self.category_ids_by_hashtag)
        )
