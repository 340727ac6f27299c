"""Reads a Telegram chat through the reader, which can ask for messages by their ids alone."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from shared.core.errors import RemoteError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.destinations.messages import FoundMessage, Receipt
from shared.telegram.client import TELEGRAM
from shared.telegram.links import message_url, post_url
from shared.telegram.messages import Message, parse_message
from shared.telegram.reader.answers import MOST_IDS, ChatReader, Unread
from shared.telegram.to_document.entities import read_entities


class History:
    def __init__(self, reader: ChatReader, chat_id: int) -> None:
        self._reader, self._chat_id = reader, chat_id
        self._has_understood = False
        self._undecodable: list[int] = []

    def since(self, moment: float, near: int | None) -> Iterator[FoundMessage]:
        """No call gives the last id, and its bound may lie thousands of empty ids past it."""
        state = self._reader.channel(self._chat_id)
        if not state.is_admin:
            detail = _("the reader is not an administrator of the chat")
            raise RemoteError(detail, ReasonCode.READER_SHUT_OUT, service=TELEGRAM)
        middle = near or state.last_id_bound + MOST_IDS // 2
        last_old = 0
        for album in self._albums(self._upwards(middle + 1, state.last_id_bound) if near else ()):
            if album[0].date >= moment:
                yield _found(album)
            else:
                last_old = album[0].message_id
        for album in self._albums(self._read(range(middle, 0, -1))):
            if album[0].date < moment:
                last_old = max(last_old, album[0].message_id)
                break
            yield _found(album)
        if self._undecodable and not self._has_understood:
            detail = _("the reader cannot understand Telegram's answer")
            raise RemoteError(detail, ReasonCode.SERVER_ERROR, service=TELEGRAM)
        # What is hidden from it is empty too.
        if near and not self._has_understood:
            detail = _("the reader finds no message at all in the chat")
            raise RemoteError(detail, ReasonCode.REFUSED, service=TELEGRAM)
        for number in self._undecodable:
            if number > last_old:
                url = message_url(self._chat_id, state.chat.get("username"), number)
                receipts = [Receipt(str(self._chat_id), str(number), url)]
                yield FoundMessage(
                    receipts=receipts,
                    sent_at=moment,
                    text="",
                    link=None,
                    button=None,
                    is_understood=False,
                )

    def _upwards(self, first: int, bound: int) -> Iterator[Message]:
        """Telegram does not promise the bound, so the end is an empty page that reaches past it."""
        page = True
        while page or first <= bound:
            found = list(self._read(range(first, first + MOST_IDS)))
            yield from found
            page, first = bool(found), first + MOST_IDS

    def _read(self, ids: range) -> Iterator[Message]:
        for start in range(0, len(ids), MOST_IDS):
            page = self._reader.messages(self._chat_id, ids[start:][:MOST_IDS])
            for number, answer in page.items():
                if answer is Unread.UNDECODABLE:
                    self._undecodable.append(number)
                elif isinstance(answer, dict):
                    self._has_understood = True
                    yield parse_message(answer)

    @staticmethod
    def _albums(messages: Iterable[Message]) -> Iterator[list[Message]]:
        own = (message for message in messages if not message.forward_origin)
        for _key, album in groupby(own, lambda m: m.media_group_id or m.message_id):
            yield sorted(album, key=lambda message: message.message_id)


def _found(album: Sequence[Message]) -> FoundMessage:
    first = album[0]
    text = read_entities(
        first.text or first.caption or "", first.entities or first.caption_entities
    )
    buttons = list(chain(*first.reply_markup.inline_keyboard)) if first.reply_markup else []
    only = buttons[0] if len(buttons) == 1 else None
    return FoundMessage(
        receipts=[
            Receipt(str(m.chat.id), str(m.message_id), post_url(m.chat, m.message_id))
            for m in album
        ],
        sent_at=first.date,
        text=text.string,
        link=only.url if only else None,
        button=only.text if only else None,
        other_links=[href for href, _run in text.runs(lambda form: form.href) if href],
        uploads=tuple(filter(None, map(_file_key, album))),
    )


def _file_key(message: Message) -> str | None:
    photo = max(message.photo, key=lambda size: size.width, default=None)
    files = photo, message.video, message.animation, message.audio, message.voice, message.document
    return next((file.file_unique_id for file in files if file), None)
