"""Forwards, second channels and skipped messages."""

from tests.helpers.mirror import items
from tests.stand.telegram_updates import message_of

_NOT_FORWARDED = ("message_id", "chat", "sender_chat", "date", "edit_date", "forward_origin")


def second_channel(relay, telegram, name="second", **route):
    """It is mirrored to the same site as the first."""
    chat = telegram.add_chat(name, title=name.title())
    route |= {"chat": chat.id, "site": "blog"}
    relay.configure(mirror=[*relay.settings["mirror"], route])
    return chat


def forward(update, to, **options):
    message = message_of(update)
    origin = {"type": "channel"} | {name: message[name] for name in ("chat", "message_id", "date")}
    fields = {name: value for name, value in message.items() if name not in _NOT_FORWARDED}
    if "media_group_id" in fields:
        fields["media_group_id"] += f"-{to.id}"
    return to.post(forward_origin=message.get("forward_origin", origin), **fields | options)


def as_update(chat, sent):
    """One of the bot's own messages, as another would see it."""
    message = {"message_id": sent.message_id, "chat": chat.info, "date": int(sent.date)}
    return {"channel_post": message | {"text": sent.text, "entities": sent.entities}}


def skip_reasons(relay):
    return [item["reason"] for item in items(relay, "skipped")]
