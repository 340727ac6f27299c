"""Understands a site's and a chat's address as people copy them."""

import re
from urllib.parse import urlsplit

from shared.core.errors import UsageError
from shared.core.language import _

_INSIDE_WORDPRESS = re.compile(r"/(wp-admin|wp-json|wp-login\.php|index\.php)(/.*)?$")
_LINK = r"(?:https?://)?(?:www\.)?(?:t|telegram)\.me/"
_WEB_APP = r"https://web\.telegram\.org/\w+/#"
_REST_OF_LINK = r"(?:[/?].*)?"
_FIRST_CHANNEL_ID = -(10**12)


def site_address(typed: str) -> str:
    address = re.split(r"[?#]", typed.strip())[0]
    scheme, _, rest = address.rpartition("://")
    return f"{scheme or 'https'}://{_INSIDE_WORDPRESS.sub('', rest)}"


def is_same_site(url: str, target: str) -> bool:
    """Whether a redirect may be trusted with the password: the same name, and no less safe."""
    old, new = urlsplit(url), urlsplit(target)
    names = {(address.hostname or "").removeprefix("www.") for address in (old, new)}
    return len(names) == 1 and new.scheme in ("https", old.scheme)


def telegram_chat(typed: str) -> int | str:
    """An id or a @name, from either, or from a link to the chat or to one of its posts."""
    text = typed.strip().replace("\N{MINUS SIGN}", "-").lower()
    if re.fullmatch(r"-?[0-9]{1,18}", text):
        return int(text)
    if found := re.fullmatch(rf"{_WEB_APP}(-100[0-9]{{1,15}})", text):
        return int(found[1])
    if found := re.fullmatch(rf"{_LINK}c/([0-9]{{1,15}}){_REST_OF_LINK}", text):
        return _FIRST_CHANNEL_ID - int(found[1])
    if re.match(rf"{_LINK}(\+|joinchat/)", text):
        raise UsageError(
            _(
                "a bot cannot open an invitation link; give the link to any post of the channel "
                "(Copy Link in the post's menu)"
            )
        )
    before = rf"@?|{_LINK}(?:s/)?|{_WEB_APP}@"
    if found := re.fullmatch(rf"(?:{before})([a-z][a-z0-9_]{{2,63}}){_REST_OF_LINK}", text):
        return f"@{found[1]}"
    # Not quoted: it may be a token that was pasted at the wrong question.
    raise UsageError(
        _("that is no Telegram chat; give its @name, its id, or a link to it or a post")
    )
