"""Which addresses may become links, and what they point to."""

import re
from urllib.parse import parse_qs, quote, urlsplit

from shared.document.text import Text

MAX_URL_LENGTH = 4096

WEB_ADDRESS = re.compile(r"(?i)https?://\S+")

_SAFE = re.compile(r"(?i)https?://[^/\\?#\s]|mailto:.|tel:.")
_WITHOUT_SCHEME = re.compile(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:[/?#]|$)")
_IN_APP = re.compile(r"tg://resolve\?domain=(\w+)(?:&post=(\d+))?$")
_IN_APP_PRIVATE = re.compile(r"tg://privatepost\?channel=(\d+)&post=(\d+)$")
# Only hosts that WordPress embeds without a plugin, and only the pages of single videos.
_VIDEO_PAGES = {
    "YouTube": r"youtu\.be/[\w-]+|youtube\.com/(?:watch\?(?:[\w=%-]+&)*v=|shorts/|live/)[\w-]+",
    "Vimeo": r"vimeo\.com/\d+",
    "Dailymotion": r"dai\.ly/\w+|dailymotion\.com/video/\w+",
    "TikTok": r"tiktok\.com/@[\w.]+/video/\d+",
    "TED": r"ted\.com/talks/\w+",
}


def safe_url(address: str | None) -> str | None:
    """The address made absolute, or None if a reader's browser must not follow it."""
    url = (address or "").strip()
    if len(url) > MAX_URL_LENGTH:
        return None
    # WordPress breaks tg: links for accounts that may not post unfiltered HTML.
    if public := _IN_APP.match(url):
        url = "https://t.me/" + "/".join(filter(None, public.groups()))
    elif private := _IN_APP_PRIVATE.match(url):
        url = f"https://t.me/c/{private[1]}/{private[2]}"
    elif _WITHOUT_SCHEME.match(url):
        url = f"https://{url}"
    if not _SAFE.match(url):
        return None
    return re.sub(r'[\s\x00-\x1f"<>\\]', lambda found: quote(found[0]), url)


def host_of(url: str) -> str | None:
    """As a reader would name it."""
    host = re.match(r"(?i)https?://(?:[^/@]*@)?(?:www\.)?([\w.-]{1,80})", safe_url(url) or "")
    return host[1] if host else None


def phone_url(number: str) -> str | None:
    return safe_url("tel:" + re.sub(r"[^+0-9]", "", number))


def video_provider(url: str) -> str | None:
    for provider, page in _VIDEO_PAGES.items():
        if re.fullmatch(rf"https?://(?:www\.|m\.)?(?:{page})(?:[/?&#][\w/?&#=%.+-]*)?", url):
            return provider
    return None


def embed_address(url: str) -> str:
    """A video's address without `&`, which WordPress garbles in the blocks of an Author."""
    if "&" not in url:
        return url
    query = {name: quote(values[0]) for name, values in parse_qs(urlsplit(url).query).items()}
    page = re.split("[?&#]", url)[0]
    if page.endswith("youtube.com/watch") and "v" in query:
        page = f"https://youtu.be/{query['v']}"
    return f"{page}?t={query['t']}" if "t" in query else page


def is_address(text: Text) -> bool:
    """Whether a link shows its own address instead of words."""
    return safe_url(text.string) == text.formats[0].href


def same_page(one: str, other: str) -> bool:
    return len({re.sub(r"^https?://|/$", "", url.lower()) for url in (one, other)}) == 1


def drop_invisible_links(text: Text) -> Text:
    """Channels link an invisible character to get a preview. On a page it is an empty anchor."""
    return Text.join(
        run.reformat(lambda form: form._replace(href=None)) if href and run.is_blank else run
        for href, run in text.runs(lambda form: form.href)
    )
