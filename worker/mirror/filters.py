"""Decides whether messages become a post, and with which status, categories and tags."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import get_args

from shared.core.language import _
from shared.document.hashtags import find_hashtags
from shared.document.rules import OptionalKind
from shared.settings.mirror import MirrorRoute
from shared.telegram.messages import Message
from shared.telegram.to_document.body import read_body
from shared.telegram.to_document.message import RoutedMessage
from shared.wordpress.settings import PostStatus

_MOST_PUBLIC_FIRST: tuple[PostStatus, ...] = get_args(PostStatus)
_KIND_NAMES: dict[OptionalKind, str] = {
    "paid_media": _("paid media"),
    "sticker": _("a lone sticker"),
    "dice": _("a throw of dice"),
    "service": _("a service message"),
}


@dataclass(frozen=True)
class Routing:
    skip_reason: str | None
    """Why there is to be no post, for the operator. None if there is to be one."""
    status: PostStatus
    category_ids: tuple[int, ...]
    tags: tuple[str, ...]


def route_post(messages: Sequence[Message], rules: MirrorRoute) -> Routing:
    """Hashtags count as the author wrote them, before `strip_lines` and `replace`."""
    verbatim = rules.model_copy(update={"strip_lines": (), "replace": ()})
    body = read_body([RoutedMessage(message, verbatim) for message in messages])
    hashtags = find_hashtags(body, hidden_too=True)

    statuses = [status for key, status in rules.status_by_hashtag.items() if key in hashtags]
    category_ids = list(rules.category_ids)
    for key in hashtags:
        category_ids += rules.category_ids_by_hashtag.get(key, ())
    # A hashtag in a spoiler routes the post, but as a tag it would give the spoiler away.
    tags = [name for key, name in find_hashtags(body).items() if key not in rules.status_by_hashtag]
    return Routing(
        skip_reason=(
            _unwanted_kind(messages, rules)
            or _filtered(hashtags, rules)
            or (None if body else _("It holds nothing that a page can show."))
            or _emptied(messages, rules)
        ),
        status=max(statuses, key=_MOST_PUBLIC_FIRST.index, default=rules.status),
        category_ids=tuple(dict.fromkeys(category_ids)),
        tags=tuple(tags) if rules.sync_tags_from_hashtags else (),
    )


def _unwanted_kind(messages: Sequence[Message], rules: MirrorRoute) -> str | None:
    for kind, name in _KIND_NAMES.items():
        if kind not in rules.include_kinds and any(getattr(message, kind) for message in messages):
            return _(
                'It is {what}, and include_kinds does not list "{kind}".', what=name, kind=kind
            )
    if rules.skip_forwards and any(message.forward_origin for message in messages):
        return _("It is a forward, and skip_forwards is on.")
    return None


def _emptied(messages: Sequence[Message], rules: MirrorRoute) -> str | None:
    if (rules.strip_lines or rules.replace) and not read_body(
        [RoutedMessage(m, rules) for m in messages]
    ):
        return _("Nothing is left of it after strip_lines and replace.")
    return None


def _filtered(hashtags: Collection[str], rules: MirrorRoute) -> str | None:
    for key in rules.exclude_hashtags:
        if key in hashtags:
            return _("It has #{key}, which exclude_hashtags lists.", key=key)
    if rules.include_hashtags and not any(key in hashtags for key in rules.include_hashtags):
        return _("It has none of the hashtags that include_hashtags lists.")
    return None
