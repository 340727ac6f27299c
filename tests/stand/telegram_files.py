"""The files that a bot sends: uploaded, by address, or by a `file_id` of its own."""

from dataclasses import dataclass
from mimetypes import guess_type
from pathlib import Path, PurePath
from urllib.parse import unquote

from PIL import Image

from tests.stand.downloads import download
from tests.stand.telegram_updates import bad_request, refusal
from tests.stand.uploads import Upload

_FOLDERS = {
    "photo": "photos",
    "video": "videos",
    "animation": "animations",
    "audio": "music",
    "voice": "voice",
    "document": "documents",
    "video_note": "video_notes",
}
_TYPE_NAMES = {"voice": "VoiceNote", "video_note": "VideoNote"}
_MOST_PHOTO_BYTES = 10 * 2**20


class ServerError(Exception):
    """A file that the Bot API passed on, and Telegram itself refused."""

    _EXPLAINED = (
        ("WEBPAGE_CURL_FAILED", "failed to get HTTP URL content"),
        ("WEBPAGE_MEDIA_EMPTY", "wrong type of the web page content"),
    )

    def alone(self):
        return bad_request(dict(self._EXPLAINED).get(str(self), self))

    def in_album(self, place):
        return bad_request(f'failed to send message #{place} with the error message "{self}"')


@dataclass(frozen=True)
class File(Upload):
    kind: str
    file_id: str

    @property
    def fields(self):
        """The fields that carry it in a message."""
        names = {"file_id": self.file_id, "file_unique_id": unique_id(self.file_id)}
        file = names | {"file_size": self.size}
        if self.kind == "photo":
            with Image.open(self.path) as picture:
                return {"photo": [file | {"width": picture.width, "height": picture.height}]}
        if self.name and self.kind != "voice":
            file["file_name"] = self.name
        usual = {"voice": "audio/ogg", "audio": "audio/mpeg", "video": "video/mp4"}.get(self.kind)
        if mime_type := guess_type(self.name or "")[0] or usual:
            file["mime_type"] = mime_type
        file |= {} if self.kind == "document" else {"duration": 1}
        file |= {"width": 320, "height": 240} if self.kind in ("video", "animation") else {}
        return {self.kind: file} | ({"document": file} if self.kind == "animation" else {})


def unique_id(file_id):
    """The same for every bot."""
    return file_id.rpartition("file-")[2]


def check_request_size(telegram, params):
    """The limit is on the request, so the files of an album share it."""
    size = sum(value.size for value in params.values() if isinstance(value, Upload))
    if size > (2000 if telegram.local else 50) * 2**20:
        raise refusal(413, "Request Entity Too Large")


def take_file(telegram, kind, given, params):
    by_url = isinstance(given, str) and given.startswith(("http://", "https://"))
    if by_url:
        data = download(given)
        if not data or len(data) > (5 if kind == "photo" else 20) * 2**20:
            raise ServerError("WEBPAGE_CURL_FAILED")
        given = Upload(PurePath(given).name, Upload.of(data, telegram.spool).path)
    elif isinstance(given, str) and given.startswith("attach://"):
        given = params.get(given.removeprefix("attach://"))
    elif isinstance(given, str) and given.startswith("file://") and telegram.local:
        if not (path := Path(unquote(given.removeprefix("file://")))).is_file():
            raise bad_request("can't find real file path")
        given = Upload(path.name, path)
    elif given and isinstance(given, str):
        return _by_id(telegram, kind, given)
    if not isinstance(given, Upload):
        raise bad_request(f"there is no {kind} in the request")
    if not given.size:
        raise bad_request("file must be non-empty")
    if kind == "photo":
        _check_photo(given, by_url)
    suffix = ".jpg" if kind == "photo" else PurePath(given.name).suffix[:16]
    stored = telegram.add_file(given.path, _FOLDERS[kind], suffix, name=given.name)
    return _by_id(telegram, kind, stored["file_id"])


def _by_id(telegram, kind, file_id):
    if not (stored := telegram.stored(file_id)):
        raise bad_request("wrong file identifier/HTTP URL specified")
    real = next((k for k, folder in _FOLDERS.items() if folder == stored.path.parent.name), "file")
    if real != kind:
        real, kind = (_TYPE_NAMES.get(name, name.title()) for name in (real, kind))
        raise bad_request(f"can't use file of type {real} as {kind}")
    return File(stored.name, stored.path, kind, file_id)


def _check_photo(upload, by_url):
    if upload.size > _MOST_PHOTO_BYTES:
        raise bad_request(
            f"file of size {upload.size} bytes is too big for a photo; "
            f"the maximum size is {_MOST_PHOTO_BYTES} bytes"
        )
    try:
        # WebP and AVIF are not documented to work, so here they do not.
        with Image.open(upload.path, formats=["JPEG", "PNG", "GIF", "TIFF", "BMP"]) as picture:
            sides = picture.size
    except (OSError, Image.DecompressionBombError):
        raise ServerError("WEBPAGE_MEDIA_EMPTY" if by_url else "IMAGE_PROCESS_FAILED") from None
    if sum(sides) > 10000 or max(sides) > 20 * min(sides):
        raise ServerError("PHOTO_INVALID_DIMENSIONS")
