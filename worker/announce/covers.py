"""Fetches an article's cover."""

from dataclasses import dataclass, field

from shared.core.errors import BadInputError
from shared.wordpress.visits import visit
from worker.announce.articles import SiteReader

MOST_COVER_BYTES = 30 * 2**20


@dataclass(frozen=True)
class Cover:
    data: bytes = field(repr=False)
    format: str
    """`jpeg` or `png`."""
    public_url: str | None
    """Where anyone can get these very bytes."""

    @property
    def file(self) -> tuple[str, bytes, str]:
        return f"cover.{self.format.replace('jpeg', 'jpg')}", self.data, f"image/{self.format}"


def fetch_cover(reader: SiteReader, media_id: int) -> Cover:
    """`BadInputError` means that it cannot be had, and `RemoteError` that it may be later."""
    # Pillow is slow to load, and many relays never need it.
    from shared.wordpress.pictures import fit_for_messengers

    problem = BadInputError("the site does not show it to visitors")
    for url in reader.image_addresses(media_id):
        try:
            original, is_public = _download(reader, url)
            data, image_format = fit_for_messengers(original)
        except BadInputError as error:
            problem = error
        else:
            return Cover(data, image_format, url if is_public and data is original else None)
    raise problem


def _download(reader: SiteReader, url: str) -> tuple[bytes, bool]:
    """The file, and whether its address gives it to anyone, with no redirect to follow."""
    *earlier, last = visit(reader, url, most_bytes=MOST_COVER_BYTES, may_log_in=True)
    return last.body(), not earlier and not last.with_login
