"""The small Bot API objects that messages and rich messages are made of."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

_YEAR_9000 = 221_845_392_000

Id = Annotated[int, Field(gt=-(2**63), lt=2**63)]
Amount = Annotated[int, Field(ge=0, lt=2**63)]
UnixTime = Annotated[int, Field(ge=0, lt=_YEAR_9000)]


class TelegramObject(BaseModel):
    """Telegram adds fields all the time, so unknown ones are ignored."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Chat(TelegramObject):
    id: Id
    type: str = ""
    title: str | None = None
    username: str | None = None


class Peer(TelegramObject):
    """A user or another chat that a message names."""

    id: Id | None = None
    title: str | None = None
    first_name: str | None = None
    last_name: str | None = None
    username: str | None = None

    @property
    def name(self) -> str:
        return self.title or " ".join(filter(None, (self.first_name, self.last_name)))


class Entity(TelegramObject):
    """A formatted stretch of text, measured in UTF-16 units."""

    type: str
    offset: Amount
    length: Amount
    url: str | None = None
    user: Peer | None = None
    language: str | None = None


class File(TelegramObject):
    """Any file: a photo's size, a video, a document, a sticker and so on."""

    file_id: str = ""
    file_unique_id: str = ""
    export_path: str | None = None
    """Where a Telegram Desktop export keeps the file. Such a file has no `file_id`."""
    file_size: Amount | None = None
    file_name: str | None = None
    mime_type: str | None = None
    width: Amount = 0
    height: Amount = 0
    duration: Amount | None = None
    performer: str | None = None
    title: str | None = None
    thumbnail: "File | None" = None


class Sticker(File):
    emoji: str | None = None
    is_animated: bool = False
    is_video: bool = False


class LivePhoto(File):
    """The moving part of a live photo, and the sizes of its still."""

    photo: tuple[File, ...] = ()


class Location(TelegramObject):
    latitude: float
    longitude: float


class Venue(TelegramObject):
    location: Location | None = None
    title: str = ""
    address: str = ""


class Button(TelegramObject):
    text: str = ""
    url: str | None = None


class Attached(TelegramObject):
    """What a message, a poll or a rich block can carry beside its text."""

    photo: tuple[File, ...] = ()
    live_photo: LivePhoto | None = None
    video: File | None = None
    animation: File | None = None
    video_note: File | None = None
    audio: File | None = None
    voice: File | None = None
    document: File | None = None
    sticker: Sticker | None = None
    location: Location | None = None
    venue: Venue | None = None

    @property
    def has_files(self) -> bool:
        return any(
            (
                self.photo,
                self.live_photo,
                self.video,
                self.animation,
                self.video_note,
                self.audio,
                self.voice,
                self.document,
                self.sticker,
            )
        )
