"""Fetches an article's cover."""

from shared.core.errors import BadInputError
from shared.document.files import File
from shared.wordpress.articles import SiteReader
from shared.wordpress.visits import visit

MOST_COVER_BYTES = 30 * 2**20


def fetch_cover(reader: SiteReader, media_id: int) -> File:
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
            name = f"cover.{image_format.replace('jpeg', 'jpg')}"
            public_url = url if is_public and data is original else None
            return File(name, data, f"image/{image_format}", public_url)
    raise problem


def _download(reader: SiteReader, url: str) -> tuple[bytes, bool]:
    """The file, and whether its address gives it to anyone, with no redirect to follow."""
    *earlier, last = visit(reader, url, most_bytes=MOST_COVER_BYTES, may_log_in=True)
    return last.body(), not earlier and not last.with_login
