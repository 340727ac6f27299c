"""A simulator of the MAX Bot API, for one bot."""

import re
import secrets
import threading
import time
from itertools import count

from tests.stand.certificates import throwaway_tls
from tests.stand.downloads import download
from tests.stand.max_files import MOST_BYTES, Attachment, check
from tests.stand.max_messages import MaxMessage, malformed, read_body, refusal
from tests.stand.uploads import Upload, read_form
from tests.stand.waiting import wait_until
from tests.stand.webserver import RateLimit, Reply, WebServer

_FORMER_NAMES = {
    "post_edit_delete_message": "write",
    "edit_message": "edit",
    "delete_message": "delete",
}


class MaxChat:
    def __init__(self, chat_id, name, title):
        self.id, self.name, self.title = chat_id, name, title
        self.is_member = True
        self.is_admin = True
        self.permissions = ["read_all_messages", "write", "edit", "delete"]
        self.received = []
        self.rate_limit = RateLimit(2, 1)
        self.rate_limited = 0

    @property
    def visible(self):
        return [message for message in self.received if not message.deleted]

    @property
    def info(self):
        info = {"chat_id": self.id, "type": "channel", "status": "active", "title": self.title}
        link = {"link": f"https://max.ru/{self.name}"} if self.name else {}
        return info | {"is_public": bool(self.name), "participants_count": 2} | link

    def wait_for_messages(self, count=1):
        wait_until(lambda: len(self.received) >= count, f"{count} message(s) in {self.title}")
        return list(self.received)

    def limit_rate(self, count=2, seconds=1):
        """Change the real limit on sends, edits and deletes. None lifts it."""
        self.rate_limit = RateLimit(count, seconds) if count else None

    def allows(self, permission):
        granted = {_FORMER_NAMES.get(name, name) for name in self.permissions}
        return self.is_member and self.is_admin and {"read_all_messages", permission} <= granted

    def keep_pace(self):
        if self.rate_limit and self.rate_limit.seconds_to_wait():
            self.rate_limited += 1
            raise refusal(429, "too.many.requests", "Too many requests")


class Max(WebServer):
    def __init__(self, *, tls=False):
        self.token = secrets.token_hex(24)
        self.bot = {"user_id": 777, "first_name": "Relay", "username": "relay_bot", "is_bot": True}
        self.chats = {}
        self.calls = []
        self.not_ready = 0
        self.fetches_urls = True
        self.takes_replies = True
        self.takes_opus = True
        self.rate_limit = RateLimit(30, 1)
        self.ca_file = None
        self._wants_tls = tls
        self._updates = []
        self._upload_slots = {}
        self._files = {}
        self._unprocessed = set()
        self._numbers = count(1)
        self._lock = threading.Condition()

    def _open(self):
        self._folder = self._new_folder("max")
        if self._wants_tls:
            self._tls, self.ca_file = throwaway_tls(self._folder)
        super()._open()

    def settings(self, *, url=None):
        """The `[max]` table for this bot."""
        table = {"token": self.token, "api_url": url or self.url}
        return table | ({"ca_file": str(self.ca_file)} if self.ca_file else {})

    def add_chat(self, name=None, *, id=None, title="The MAX Channel"):
        """A new channel where the bot is an administrator. It causes a `bot_added` update."""
        chat = MaxChat(id or -70001234567890 - len(self.chats), name, title)
        with self._lock:
            self.chats[chat.id] = chat
            added = {"update_type": "bot_added", "chat_id": chat.id, "is_channel": True}
            self._updates.append(added | {"timestamp": int(time.time() * 1000)})
            self._lock.notify_all()
        return chat

    def post_as_person(self, chat, text):
        """Add a message that the bot did not send."""
        with self._lock:
            return self._add(chat, MaxMessage(text=text, by_bot=False))

    def answer(self, request):
        if request.path.startswith("/upload/"):
            return Reply.of(200, self._take_upload(request))
        if request.headers.get("Authorization") != self.token:
            raise refusal(401, "verify.token", "Invalid access_token")
        routes = {
            "GET /me": lambda _: self.bot | {"last_activity_time": int(time.time() * 1000)},
            "GET /chats/([^/]+)": lambda _, chat_id: self._chat(chat_id).info,
            "GET /chats/([^/]+)/members/me": self._membership,
            "GET /updates": self._get_updates,
            "GET /messages": self._list,
            "GET /messages/(.+)": self._get,
            "POST /messages": self._send,
            "PUT /messages": self._edit,
            "DELETE /messages": self._delete,
            "POST /uploads": self._offer_upload,
        }
        with self._lock:
            self.calls.append((request.method, request.path, request.query, request.json))
            if self.rate_limit and self.rate_limit.seconds_to_wait():
                raise refusal(429, "too.many.requests", "Too many requests")
            for pattern, handler in routes.items():
                if found := re.fullmatch(pattern, f"{request.method} {request.path}"):
                    return Reply.of(200, handler(request, *found.groups()))
        raise refusal(404, "method.not.found", f"Path {request.path} is not recognized")

    def _chat(self, chat_id):
        if not re.fullmatch(r"-?\d+", chat_id):
            raise malformed("Unknown recipient")
        if not (chat := self.chats.get(int(chat_id))):
            raise refusal(404, "chat.not.found", f"Chat {chat_id} not found")
        if not chat.is_member:
            raise _denied()
        return chat

    def _membership(self, _, chat_id):
        chat = self._chat(chat_id)
        permissions = chat.permissions if chat.is_admin else None
        return self.bot | {"is_owner": False, "is_admin": chat.is_admin, "permissions": permissions}

    def _get_updates(self, request):
        query = request.query
        start = int(query.get("marker", max(len(self._updates) - 1, 0)))
        self._lock.wait_for(lambda: self._updates[start:], min(int(query.get("timeout", 30)), 90))
        found = self._updates[start:][: int(query.get("limit", 100))]
        return {"updates": found, "marker": start + len(found)}

    def _send(self, request):
        chat = self._chat(request.query.get("chat_id", ""))
        if not chat.allows("write"):
            raise _denied()
        message = MaxMessage(**read_body(request.json, self._file), query=request.query)
        if not (message.text.strip() or message.attachments):
            raise malformed("text: must not be empty")
        if link := request.json.get("link"):
            message.replied = self._replied(chat, link)
        chat.keep_pace()
        return {"message": self._add(chat, message).as_json()}

    def _replied(self, chat, link):
        if link.get("type") != "reply" or not self.takes_replies:
            raise malformed("errors.send-message.link")
        if not ((message := self._find(link.get("mid"))) and message.chat is chat):
            raise malformed(f"Invalid message_id: {link.get('mid')}")
        return message

    def _add(self, chat, message):
        message.chat, message.seq = chat, next(self._numbers)
        message.mid = f"mid.ffff{message.seq:028x}"
        chat.received.append(message)
        return message

    def _edit(self, request):
        message = self._find(request.query.get("message_id"))
        if not (message and message.by_bot and message.chat.allows("edit")):
            return {"success": False, "message": "Error on message edit"}
        content = read_body(request.json, self._file)
        edited = vars(message) | content
        if not (edited["text"].strip() or edited["attachments"]):
            raise malformed("text: must not be empty")
        message.chat.keep_pace()
        vars(message).update(content, edits=message.edits + 1)
        return {"success": True}

    def _delete(self, request):
        message = self._find(request.query.get("message_id"))
        if not (message and message.chat.allows("delete")):
            return {"success": False, "message": "Error on message delete"}
        message.chat.keep_pace()
        message.deleted = True
        return {"success": True}

    def _find(self, mid):
        messages = (message for chat in self.chats.values() for message in chat.visible)
        return next((message for message in messages if message.mid == mid), None)

    def _get(self, _, mid):
        # The schema gives one answer for a message that is gone and one that may not be read.
        if not ((message := self._find(mid)) and message.chat.allows("read_all_messages")):
            raise refusal(404, "not.found", f"Message {mid} not found")
        return message.as_json()

    def _list(self, request):
        query = request.query
        if not 1 <= (most := int(query.get("count", 50))) <= 100:
            raise malformed("count: must be between 1 and 100")
        if "message_ids" in query:
            found = filter(None, map(self._find, query["message_ids"].split(",")))
        elif (chat := self._chat(query.get("chat_id", ""))).allows("read_all_messages"):
            newest, oldest = float(query.get("before", "inf")), float(query.get("after", 0))
            found = (message for message in chat.visible if oldest < message.timestamp < newest)
        else:
            raise _denied()
        newest_first = sorted(found, key=lambda message: -message.seq)
        return {"messages": [message.as_json() for message in newest_first[:most]]}

    def _offer_upload(self, request):
        if (kind := request.query.get("type")) not in MOST_BYTES:
            raise malformed("type: unknown upload type")
        slot, token = f"/upload/{secrets.token_hex(8)}", secrets.token_hex(12)
        self._upload_slots[slot] = kind, token
        self._unprocessed.add(token)
        # By the address that the client used, so that a proxy sees the upload too.
        offer = {"url": f"{self.url.partition(':')[0]}://{request.headers['Host']}{slot}"}
        return offer | ({"token": token} if kind in ("video", "audio") else {})

    def _take_upload(self, request):
        if not (slot := self._upload_slots.pop(request.path, None)):
            raise refusal(404, "not.found", "The upload address has been used")
        file = self._keep(*slot, read_form(request, self._folder).get("data"))
        if file.kind == "image":
            return {"photos": {secrets.token_hex(6): {"token": file.token}}}
        if file.kind == "file":
            return {"fileId": file.number, "token": file.token}
        return "<retval>1</retval>"

    def _keep(self, kind, token, upload):
        check(kind, upload, takes_opus=self.takes_opus)
        self._files[token] = Attachment(upload.name, upload.path, kind, token, len(self._files) + 1)
        return self._files[token]

    def _file(self, kind, payload):
        ways = payload.keys() & {"url", "token", "photos"}
        if kind == "image" and len(ways) != 1:
            raise malformed("An image needs exactly one of url, token and photos")
        if kind != "image" and ways != {"token"}:
            raise malformed(f"Missing `token` in {kind} attachment")
        if "url" in payload:
            data = download(payload["url"]) if self.fetches_urls else None
            return self._keep(kind, secrets.token_hex(12), data and Upload.of(data, self._folder))
        token = next(iter(payload.get("photos", {}).values()), payload).get("token")
        file = self._files.get(token)
        if token in self._unprocessed and (self.not_ready or not file):
            self.not_ready -= bool(file)
            raise refusal(
                400, "attachment.not.ready", "Key: errors.process.attachment.file.not.processed"
            )
        if not file or file.kind != kind:
            raise malformed(f"Invalid {'photo' if kind == 'image' else kind} token")
        self._unprocessed.discard(token)
        return file


def _denied():
    return refusal(403, "chat.denied", "Not enough rights in the chat")
