"""A message's files, polls, places and the like, in the Bot API's shape."""

import math
from typing import Any

from telethon.tl import types

from shared.telegram.reader.answers import Payload, RemoteFile
from shared.telegram.reader.file_ids import reader_file_id, unique_id
from shared.telegram.reader.peers import Peers, UndecodableError, given, seconds


class Files:
    """Names the files of one message, and notes where each can be fetched."""

    def __init__(self) -> None:
        self.found: list[RemoteFile] = []

    def photo(self, photo: Any) -> list[Payload]:
        is_there = isinstance(photo, types.Photo)
        sizes = self._sizes(photo, photo.sizes, types.InputPhotoFileLocation) if is_there else []
        if not sizes:
            raise UndecodableError
        return sizes

    def document(self, document: Any) -> tuple[str, Payload]:
        """The Bot API's name for this kind of file, and the file."""
        if not isinstance(document, types.Document):
            raise UndecodableError
        kind, details = _described(document)
        thumbnails = self._sizes(document, document.thumbs or (), types.InputDocumentFileLocation)
        file = self._file(document, "", document.size, types.InputDocumentFileLocation)
        return kind, file | details | given(thumbnail=thumbnails and thumbnails[-1])

    def _sizes(self, owner: Any, sizes: Any, place: Any) -> list[Payload]:
        files = []
        for size in sizes:
            if isinstance(size, types.PhotoSize | types.PhotoSizeProgressive):
                length = size.size if isinstance(size, types.PhotoSize) else max(size.sizes)
                file = self._file(owner, size.type, length, place)
                files.append(file | {"width": size.w, "height": size.h})
        return sorted(files, key=lambda file: (file["width"] * file["height"], file["file_size"]))

    def _file(self, owner: Any, letter: str, size: int, place: Any) -> Payload:
        name = unique_id(owner.id, letter)
        location = place(owner.id, owner.access_hash, owner.file_reference, letter)
        self.found.append(RemoteFile(name, size, owner.dc_id, location))
        return {"file_id": reader_file_id(name), "file_unique_id": name, "file_size": size}


def _described(document: Any) -> tuple[str, Payload]:
    marks = {type(mark): mark for mark in document.attributes}
    video, audio = marks.get(types.DocumentAttributeVideo), marks.get(types.DocumentAttributeAudio)
    name, mime_type = marks.get(types.DocumentAttributeFilename), document.mime_type
    named = given(file_name=name and name.file_name, mime_type=mime_type)
    frame = video or marks.get(types.DocumentAttributeImageSize)
    sides = {"width": frame.w, "height": frame.h} if frame else {}
    length = {"duration": math.ceil(getattr(video or audio, "duration", 0))}
    if sticker := marks.get(types.DocumentAttributeSticker):
        is_animated, is_video = mime_type == "application/x-tgsticker", mime_type == "video/webm"
        return "sticker", sides | given(
            emoji=sticker.alt, is_animated=is_animated, is_video=is_video
        )
    if types.DocumentAttributeAnimated in marks:
        return "animation", named | sides | length
    if video and video.round_message:
        return "video_note", length | {"length": video.w}
    if video:
        return "video", named | sides | length
    if audio and audio.voice:
        return "voice", length | given(mime_type=mime_type)
    if audio:
        return "audio", named | length | given(title=audio.title, performer=audio.performer)
    return "document", named


def attached(media: Any, peers: Peers, files: Files) -> Payload:
    """The fields that stand for the media. Raises `UndecodableError`."""
    match media:
        case None | types.MessageMediaEmpty() | types.MessageMediaWebPage():
            return {}
        case types.MessageMediaPhoto() | types.MessageMediaDocument():
            return _file(media, files) | given(has_media_spoiler=media.spoiler)
        case types.MessageMediaGeo() | types.MessageMediaGeoLive():
            return {"location": location(media.geo)}
        case types.MessageMediaVenue():
            place = {"location": location(media.geo)}
            return place | {"venue": place | {"title": media.title, "address": media.address}}
        case types.MessageMediaPoll():
            return {"poll": _poll(media, peers, files)}
        case types.MessageMediaToDo():
            return {"checklist": _checklist(media, peers)}
        case _:
            return _card(media)


def location(point: Any) -> Payload:
    if not isinstance(point, types.GeoPoint):
        raise UndecodableError
    return {"latitude": point.lat, "longitude": point.long}


def _file(media: Any, files: Files) -> Payload:
    if isinstance(media, types.MessageMediaDocument):
        kind, file = files.document(media.document)
        return {kind: file} | ({"document": file} if kind == "animation" else {})
    sizes = files.photo(media.photo)
    moving = media.video and files.document(media.video)[1] | {"photo": sizes}
    return given(photo=sizes, live_photo=moving)


def _card(media: Any) -> Payload:
    match media:
        case types.MessageMediaContact():
            names = given(first_name=media.first_name, last_name=media.last_name)
            return {"contact": {"phone_number": media.phone_number, **names}}
        case types.MessageMediaDice():
            return {"dice": {"emoji": media.emoticon, "value": media.value}}
        case types.MessageMediaGame():
            return {"game": {"title": media.game.title, "description": media.game.description}}
        case types.MessageMediaInvoice():
            return {"invoice": {"title": media.title, "description": media.description}}
        case types.MessageMediaPaidMedia():
            return {"paid_media": {"star_count": media.stars_amount}}
        case types.MessageMediaStory():
            return {"story": {"id": media.id}}
        case types.MessageMediaGiveaway():
            return {"giveaway": {"winner_count": media.quantity}}
        case types.MessageMediaGiveawayResults():
            return {"giveaway_winners": {"winner_count": media.winners_count}}
        case _:
            raise UndecodableError


def _poll(media: Any, peers: Peers, files: Files) -> Payload:
    poll, results = media.poll, media.results
    votes = {each.option: each for each in results.results or ()}
    options, correct = [], []
    for number, answer in enumerate(poll.answers):
        vote = votes.get(answer.option)
        count = {"voter_count": (vote and vote.voters) or 0}
        shown = given(media=attached(answer.media, peers, files))
        options.append(peers.words("text", answer.text) | count | shown)
        if vote and vote.correct:
            correct.append(number)
    return peers.words("question", poll.question) | given(
        id=str(poll.id),
        options=options,
        total_voter_count=results.total_voters or 0,
        is_closed=poll.closed,
        correct_option_ids=correct,
        explanation=results.solution,
        explanation_entities=peers.entities(results.solution_entities),
        media=attached(media.attached_media, peers, files),
    )


def _checklist(media: Any, peers: Peers) -> Payload:
    done = {each.id: seconds(each.date) for each in media.completions or ()}
    tasks = [
        peers.words("text", item.title) | given(id=item.id, completion_date=done.get(item.id))
        for item in media.todo.list
    ]
    return peers.words("title", media.todo.title) | {"tasks": tasks}
