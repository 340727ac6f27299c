"""The simulated chats' messages, which are kept in the Bot API's shape, as MTProto has them."""

from telethon.tl import types as tl

from tests.stand.file_names import media_id

_CHANNEL_BASE = 10**12
_PLAIN_ENTITIES = {
    "bold": tl.MessageEntityBold,
    "italic": tl.MessageEntityItalic,
    "underline": tl.MessageEntityUnderline,
    "strikethrough": tl.MessageEntityStrike,
    "spoiler": tl.MessageEntitySpoiler,
    "code": tl.MessageEntityCode,
    "blockquote": tl.MessageEntityBlockquote,
    "url": tl.MessageEntityUrl,
    "mention": tl.MessageEntityMention,
    "hashtag": tl.MessageEntityHashtag,
    "cashtag": tl.MessageEntityCashtag,
    "bot_command": tl.MessageEntityBotCommand,
    "email": tl.MessageEntityEmail,
    "phone_number": tl.MessageEntityPhone,
}
_DOCUMENTS = ("sticker", "animation", "video", "video_note", "audio", "voice", "document")


def channel_id(chat_id):
    return -chat_id - _CHANNEL_BASE


def channel(chat, **fields):
    return tl.Channel(
        channel_id(chat["id"]),
        chat.get("title", ""),
        tl.ChatPhotoEmpty(),
        0,
        broadcast=chat.get("type") != "supergroup",
        megagroup=chat.get("type") == "supergroup",
        forum=chat.get("is_forum"),
        username=chat.get("username"),
        **fields,
    )


class Translator:
    """For one reply. It gathers the chats, users and files that the messages name."""

    def __init__(self, reference, data_centre):
        self.chats, self.users, self.files = {}, {}, {}
        self._reference, self._data_centre = reference, data_centre

    def message(self, given):
        sender = given.get("sender_chat") or given.get("from")
        is_post = given["chat"]["type"] == "channel"
        envelope = {
            "id": given["message_id"],
            "peer_id": self._peer(given["chat"]),
            "date": given["date"],
            "post": is_post,
            "from_id": None if is_post or not sender else self._peer(sender),
            "reply_to": self._reply(given),
        }
        if action := self._action(given):
            return tl.MessageService(**envelope, action=action)
        if "rich_message" in given:
            return tl.Message(**envelope, message="", media=tl.MessageMediaUnsupported())
        poll, preview = given.get("poll", {}), given.get("link_preview_options", {})
        marks = given.get("entities") or given.get("caption_entities")
        return tl.Message(
            **envelope,
            message=given.get("text") or given.get("caption") or poll.get("description", ""),
            entities=self._entities(marks or poll.get("description_entities")) or None,
            media=self._media(given) or _web_page(given, preview),
            invert_media=given.get("show_caption_above_media") or preview.get("show_above_text"),
            edit_date=given.get("edit_date"),
            grouped_id=_group_id(given.get("media_group_id")),
            post_author=given.get("author_signature"),
            noforwards=given.get("has_protected_content"),
            fwd_from=self._origin(given.get("forward_origin")),
            reply_markup=_keyboard(given.get("reply_markup")),
        )

    def _peer(self, peer):
        if peer["id"] > 0:
            names = {key: peer.get(key) for key in ("first_name", "last_name", "username")}
            bot = {"bot": True, "bot_info_version": 1} if peer.get("is_bot") else {}
            self.users[peer["id"]] = tl.User(peer["id"], **names, **bot)
            return tl.PeerUser(peer["id"])
        self.chats[peer["id"]] = channel(peer)
        return tl.PeerChannel(channel_id(peer["id"]))

    def _action(self, given):
        if "new_chat_title" in given:
            return tl.MessageActionChatEditTitle(given["new_chat_title"])
        if "new_chat_photo" in given:
            return tl.MessageActionChatEditPhoto(self._photo(given["new_chat_photo"]))
        if "channel_chat_created" in given:
            return tl.MessageActionChannelCreate(given["chat"]["title"])
        return tl.MessageActionPinMessage() if "pinned_message" in given else None

    def _reply(self, given):
        replied = given.get("reply_to_message") or given.get("pinned_message")
        if not (replied or "external_reply" in given):
            return None
        quote = given.get("quote", {})
        return tl.MessageReplyHeader(
            reply_to_msg_id=replied and replied["message_id"],
            forum_topic=bool(replied) and "forum_topic_created" in replied,
            reply_from=self._origin(given.get("external_reply", {}).get("origin")),
            quote_text=quote.get("text"),
            quote_entities=self._entities(quote.get("entities")) or None,
        )

    def _origin(self, origin):
        if origin is None:
            return None
        author = origin.get("chat") or origin.get("sender_chat") or origin.get("sender_user")
        return tl.MessageFwdHeader(
            origin.get("date", 1),
            from_id=author and self._peer(author),
            from_name=origin.get("sender_user_name"),
            channel_post=origin.get("message_id"),
        )

    def _entities(self, entities):
        return [self._entity(entity) for entity in entities or ()]

    def _entity(self, entity):
        place = entity["offset"], entity["length"]
        match entity["type"]:
            case "text_link":
                return tl.MessageEntityTextUrl(*place, entity["url"])
            case "pre":
                return tl.MessageEntityPre(*place, entity.get("language", ""))
            case "expandable_blockquote":
                return tl.MessageEntityBlockquote(*place, collapsed=True)
            case "text_mention":
                return tl.MessageEntityMentionName(*place, self._peer(entity["user"]).user_id)
            case "custom_emoji":
                return tl.MessageEntityCustomEmoji(*place, int(entity["custom_emoji_id"]))
            case "date_time":
                return tl.MessageEntityFormattedDate(*place, entity["unix_time"])
            case kind:
                return _PLAIN_ENTITIES.get(kind, tl.MessageEntityUnknown)(*place)

    def _words(self, holder, name):
        return tl.TextWithEntities(holder[name], self._entities(holder.get(f"{name}_entities")))

    def _media(self, given):
        spoiler = given.get("has_media_spoiler")
        if paid := given.get("paid_media"):
            return tl.MessageMediaPaidMedia(paid.get("star_count", 1), [])
        if live := given.get("live_photo"):
            still, clip = (
                self._photo(given.get("photo") or live["photo"]),
                self._document("video", live),
            )
            return tl.MessageMediaPhoto(spoiler, True, still, video=clip)
        if "photo" in given:
            return tl.MessageMediaPhoto(photo=self._photo(given["photo"]), spoiler=spoiler)
        if kind := next((kind for kind in _DOCUMENTS if kind in given), None):
            document = self._document(kind, given[kind])
            return tl.MessageMediaDocument(document=document, spoiler=spoiler)
        if "poll" in given:
            return self._poll(given["poll"])
        if checklist := given.get("checklist"):
            tasks = dict(enumerate(checklist["tasks"], 1))
            items = [tl.TodoItem(n, self._words(task, "text")) for n, task in tasks.items()]
            done = [
                tl.TodoCompletion(n, tl.PeerUser(42), task["completion_date"])
                for n, task in tasks.items()
                if "completion_date" in task
            ]
            todo = tl.TodoList(self._words(checklist, "title"), items)
            return tl.MessageMediaToDo(todo, done or None)
        return _card(given)

    def _poll(self, poll):
        correct = {poll.get("correct_option_id"), *poll.get("correct_option_ids", ())}
        options = list(enumerate(poll["options"]))
        answers = [
            tl.PollAnswer(self._words(o, "text"), bytes([n]), self._media(o.get("media", {})))
            for n, o in options
        ]
        votes = [
            tl.PollAnswerVoters(
                bytes([n]), correct=n in correct, voters=o.get("voter_count", 0), recent_voters=[]
            )
            for n, o in options
        ]
        solution = poll.get("explanation")
        results = tl.PollResults(
            results=votes,
            total_voters=poll.get("total_voter_count"),
            solution=solution,
            solution_entities=solution and self._entities(poll.get("explanation_entities")),
        )
        asked = tl.Poll(1, self._words(poll, "question"), answers, 0, closed=poll.get("is_closed"))
        return tl.MessageMediaPoll(asked, results, self._media(poll.get("media", {})))

    def _photo(self, sizes):
        number = media_id(sizes[-1]["file_unique_id"])
        *smaller, largest = sizes
        listed = [self._size(number, *pair) for pair in zip("smx", smaller, strict=False)]
        self.files[number, "y"] = largest
        whole = largest.get("file_size", 1)
        listed += [
            tl.PhotoStrippedSize("i", b"\x01\x02\x02"),
            tl.PhotoSizeProgressive("y", largest["width"], largest["height"], [whole // 2, whole]),
        ]
        return tl.Photo(number, 7, self._reference, 0, listed, self._data_centre)

    def _size(self, number, letter, size):
        self.files[number, letter] = size
        return tl.PhotoSize(letter, size["width"], size["height"], size.get("file_size", 1))

    def _document(self, kind, file):
        number = media_id(file["file_unique_id"])
        self.files[number, ""] = file
        thumbs = [self._size(number, "m", file["thumbnail"])] if "thumbnail" in file else None
        mime_type, marks = file.get("mime_type", ""), _attributes(kind, file)
        if kind == "video_note":
            mime_type = "video/mp4"
        elif kind == "sticker":
            mime_type = "application/x-tgsticker" if file.get("is_animated") else "image/webp"
            mime_type = "video/webm" if file.get("is_video") else mime_type
        size, centre = file.get("file_size", 1), self._data_centre
        return tl.Document(number, 7, self._reference, 0, mime_type, size, centre, marks, thumbs)


def _group_id(name):
    return name and (int(name) if name.isdecimal() else media_id(name))


def _attributes(kind, file):
    length, side = file.get("duration", 0), file.get("length", 0)
    sides = file.get("width", side), file.get("height", side)
    track = file.get("title"), file.get("performer")
    marks = {
        "video": [tl.DocumentAttributeVideo(length, *sides)],
        "animation": [tl.DocumentAttributeVideo(length, *sides), tl.DocumentAttributeAnimated()],
        "video_note": [tl.DocumentAttributeVideo(length, *sides, round_message=True)],
        "audio": [tl.DocumentAttributeAudio(length, False, *track)],
        "voice": [tl.DocumentAttributeAudio(length, voice=True)],
        "sticker": [
            tl.DocumentAttributeImageSize(*sides),
            tl.DocumentAttributeSticker(file.get("emoji", ""), tl.InputStickerSetEmpty()),
        ],
    }.get(kind, [])
    return marks + (
        [tl.DocumentAttributeFilename(file["file_name"])] if "file_name" in file else []
    )


def _card(given):
    venue = given.get("venue", {})
    if place := venue.get("location") or given.get("location"):
        point = tl.GeoPoint(place["longitude"], place["latitude"], 0)
        if venue:
            return tl.MessageMediaVenue(point, venue["title"], venue["address"], "", "", "")
        return tl.MessageMediaGeo(point)
    if contact := given.get("contact"):
        names = contact["first_name"], contact.get("last_name", "")
        return tl.MessageMediaContact(contact["phone_number"], *names, "", 0)
    if dice := given.get("dice"):
        return tl.MessageMediaDice(dice["value"], dice["emoji"])
    if game := given.get("game"):
        about = game["title"], game["description"]
        return tl.MessageMediaGame(tl.Game(1, 1, "game", *about, tl.PhotoEmpty(0)))
    if "story" in given:
        return tl.MessageMediaStory(tl.PeerUser(42), 1)
    if "giveaway" in given:
        return tl.MessageMediaGiveaway([], 1, given["date"])
    if invoice := given.get("invoice"):
        return tl.MessageMediaInvoice(invoice["title"], invoice["description"], "XTR", 1, "")
    return None


def _web_page(given, preview):
    has_link = any(entity["type"] in ("url", "text_link") for entity in given.get("entities", ()))
    if preview.get("is_disabled") or not (has_link or preview):
        return None
    if url := preview.get("url"):
        return tl.MessageMediaWebPage(tl.WebPage(1, url, url, 0), manual=True)
    return tl.MessageMediaWebPage(tl.WebPagePending(1, given["date"]))


def _keyboard(markup):
    def button(given):
        url = given.get("url")
        kind = tl.InlineButtonTypeUrl(url) if url else tl.InlineButtonTypeCallback(b"data")
        return tl.KeyboardInlineButton(given["text"], kind)

    rows = (markup or {}).get("inline_keyboard", ())
    rows = [tl.KeyboardInlineButtonRow(list(map(button, row))) for row in rows]
    return tl.ReplyInlineMarkup(rows) if rows else None
