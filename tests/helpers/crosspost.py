"""What the tests of crossposts share."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.helpers.announce import route_to

ZONE = "Asia/Kolkata"


def quiet_for(minutes):
    """From an hour ago, until a whole minute that is this far ahead. Gives that time too."""
    end = (time.time() // 60 + minutes) * 60
    start, stop = (datetime.fromtimestamp(at, ZoneInfo(ZONE)) for at in (end - 3600, end))
    return {"quiet_hours": f"{start:%H:%M}-{stop:%H:%M}", "timezone": ZONE}, end


def crosspost(source, target, /, **settings):
    route = route_to(target, from_chat=source.id, **settings)
    del route["site"]
    return route


def texts(chat):
    return [message.text or "" for message in chat.visible]


def files(chat):
    """The bytes of each file that readers see, in order."""
    if hasattr(chat, "username"):
        return [message.data for message in chat.visible if message.kind != "text"]
    return [file.data for message in chat.visible for file in message.attachments]


def words(*strings):
    return " ".join(strings).split()


def essay(paragraphs, length=700):
    """Each word is different, so that one which is lost, doubled or moved shows."""
    count = length // 8
    return "\n\n".join(" ".join(f"p{p:02}w{w:03}" for w in range(count)) for p in range(paragraphs))
