"""A `[[crosspost]]` route: one Telegram chat's posts, sent whole to another chat."""

from typing import Any, Self

from pydantic import model_validator

from shared.core.language import _
from shared.core.settings import Chat
from shared.destinations.channel import channel_key
from shared.destinations.registry import DESTINATIONS
from shared.document.rules import DocumentRules
from shared.settings.outgoing import OutgoingRoute
from shared.telegram.settings import SERVICE

_NOT_FOR_WHOLE_POSTS = ("template", "button_text", "utm", "title_template", "embed_videos")


class CrosspostRoute(OutgoingRoute, DocumentRules):
    sends_whole = True
    keeps_typed_layout = True

    from_chat: Chat
    from_account: str | None = None
    """The Telegram account whose updates it takes."""
    follow_deletions: bool = False
    embed_videos: bool = False

    @model_validator(mode="before")
    @classmethod
    def _follows_as_far_as_service_can(cls, values: Any) -> Any:
        if isinstance(values, dict) and (kind := DESTINATIONS.get(str(values.get("messenger")))):
            return {key: kind.obeys(key) for key in ("sync_edits", "retract")} | values
        return values

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        for key in _NOT_FOR_WHOLE_POSTS:
            if key in self.model_fields_set:
                raise ValueError(_("{key} is not for a crosspost, which goes whole", key=key))
        if self.channel == channel_key(SERVICE, self.from_chat):
            raise ValueError(_("from_chat and chat are the same chat"))
        return self

    @property
    def key(self) -> str:
        return f"crosspost:{self.from_chat}:{self.channel}"
