"""A simulator of the Telegram Bot API, for one bot."""

import os
import re
import secrets
import shutil
import threading
from functools import partial
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from tests.stand import telegram_send
from tests.stand.file_names import media_id, name_of
from tests.stand.telegram_chat import Chat
from tests.stand.telegram_files import check_request_size, unique_id
from tests.stand.telegram_updates import UpdateQueue, bad_request, message_of, refusal
from tests.stand.uploads import Upload, read_form
from tests.stand.waiting import wait_until
from tests.stand.webserver import Reply, WebServer

MOST_DOWNLOAD_BYTES = 20 * 2**20
_CHAT_METHODS = {
    "sendmessage": telegram_send.send_message,
    **{
        f"send{kind}": partial(telegram_send.send_file, kind)
        for kind in ("photo", "video", "animation", "audio", "voice", "document")
    },
    "sendmediagroup": telegram_send.send_album,
    "editmessagetext": telegram_send.edit_text,
    "editmessagecaption": telegram_send.edit_caption,
    "editmessagemedia": telegram_send.edit_media,
    "deletemessage": telegram_send.delete_message,
}


class Telegram(WebServer):
    def __init__(self, *, local=False, bot_id=123456):
        self.local = local
        self.token = f"{bot_id}:{secrets.token_hex(18)}"
        self.bot = {"id": bot_id, "is_bot": True, "first_name": "Relay", "username": "relay_bot"}
        self.updates = UpdateQueue()
        self.chats = {}
        self.calls = []
        self.downloads = []
        self._files = {}
        self._names = {}
        self._links = {}
        self._numbers = count(1)
        self._lock = threading.Lock()

    def _open(self):
        self.spool = self._new_folder("telegram")
        self._folder = self.spool / self.token
        self._folder.mkdir()
        super()._open()
        self._cleanup.callback(self.updates.close)

    def settings(self, *, url=None):
        """The `[telegram]` table for this bot."""
        return {"token": self.token, "api_url": url or self.url}

    def add_chat(self, username=None, *, id=None, title="The Channel", type="channel"):
        """A new chat, by default a channel where the bot is an administrator."""
        usual_id = 5000 + len(self.chats) if type == "private" else -1001234567890 - len(self.chats)
        chat = Chat(self, id or usual_id, username, title, type)
        self.chats[chat.id] = chat
        return chat

    def push(self, update):
        """Queue any update. Ids only rise, so it gets the next one; the queued copy is returned."""
        return self.updates.push(update)

    def is_confirmed(self, update):
        return update["update_id"] in self.updates.confirmed

    def wait_confirmed(self, *updates):
        """Wait until the bot has confirmed these updates, or with none given, all."""
        wait_until(
            lambda: all(map(self.is_confirmed, updates)) if updates else not self.updates.pending,
            "the bot to confirm its updates",
        )

    def called(self, method):
        """The parameters of each call of a method so far."""
        return [params for name, params in list(self.calls) if name.lower() == method.lower()]

    def new_group_id(self):
        return str(13_000_000_000_000_000 + next(self._numbers))

    def add_file(
        self, data, folder="documents", suffix="", *, size=None, name=None, smaller_than=None
    ):
        """Store bytes or a copy of a file, and return the fields that name it in a message."""
        number = next(self._numbers)
        path = self._folder / folder / f"file_{number}{suffix}"
        path.parent.mkdir(exist_ok=True)
        if isinstance(data, Path):
            shutil.copyfile(data, path)
        else:
            path.write_bytes(data)
        if size:
            os.truncate(path, size)
        place = number << 32 | int(secrets.token_hex(4), 16), "y" if folder == "photos" else ""
        if smaller_than:
            place = media_id(smaller_than["file_unique_id"]), "s"
        file_id = f"file-{name_of(*place)}"
        self._files[file_id], self._names[file_id] = path, name
        names = {"file_id": file_id, "file_unique_id": unique_id(file_id)}
        return names | {"file_size": path.stat().st_size}

    def stored(self, file_id):
        """The file behind an id of this bot's, or None."""
        path = self._files.get(file_id)
        return Upload(self._names.get(file_id), path) if path and path.exists() else None

    def see_file(self, other, file_id):
        """This bot's own id for a file that another has."""
        own, file = f"seen-{self.bot['id']}-{file_id}", other.stored(file_id)
        if own not in self._files:
            path = self._folder / file.path.parent.name / f"{own}{file.path.suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.hardlink_to(file.path)
            self._files[own], self._names[own] = path, file.name
        return own

    def file_of(self, update):
        """The path of an update's file; of a photo, its largest size."""
        message = message_of(update)
        file = message.get("photo", [None])[-1] or next(
            value for value in message.values() if isinstance(value, dict) and "file_id" in value
        )
        return self._files[file["file_id"]]

    def expire_links(self):
        """Downloads give 404 until getFile is called again."""
        self._links.clear()

    def answer(self, request):
        address = re.fullmatch(r"(/file)?/bot([^/]*)/(.+)", unquote(request.path))
        if not address:
            raise refusal(404, "Not Found")
        is_file, token, name = address.groups()
        if not re.fullmatch(r"\d+:[\w-]+", token):
            raise refusal(401, "Unauthorized: invalid token specified")
        if token != self.token:
            raise refusal(401, "Unauthorized")
        if is_file:
            if self.local or name not in self._links:
                raise refusal(404, "Not Found")
            self.downloads.append(self._links[name])
            return Reply.of(200, self._links[name])
        params = request.query | (request.json or read_form(request, self.spool))
        self.calls.append((name, params))
        check_request_size(self, params)
        return Reply.of(200, {"ok": True, "result": self._call(name.lower(), params)})

    def _call(self, method, params):
        if method in _CHAT_METHODS:
            with self._lock:
                return _CHAT_METHODS[method](self._chat(params), params)
        methods = {
            "getme": lambda _: self.bot,
            "getupdates": self.updates.get_updates,
            "setwebhook": self.updates.set_webhook,
            "deletewebhook": lambda _: self.updates.set_webhook(params | {"url": ""}),
            "getwebhookinfo": lambda _: self.updates.webhook_info(),
            "getchat": lambda _: self._chat(params, as_outsider=True).info,
            "getchatmember": self._get_chat_member,
            "getfile": self._get_file,
        }
        if method not in methods:
            raise refusal(404, "Not Found")
        return methods[method](params)

    def _chat(self, params, *, as_outsider=False):
        if not (wanted := str(params.get("chat_id", "")).lower()):
            raise bad_request("chat_id is empty")
        for chat in list(self.chats.values()):
            if wanted == str(chat.id) or (chat.username and wanted == f"@{chat.username.lower()}"):
                break
        else:
            raise bad_request("chat not found")
        if chat.bot_status == "kicked" and chat.type == "private":
            raise refusal(403, "Forbidden: bot was blocked by the user")
        if chat.bot_status == "kicked":
            raise refusal(403, f"Forbidden: bot was kicked from the {chat.type} chat")
        if chat.bot_status == "left" and not (as_outsider and chat.username):
            raise refusal(403, f"Forbidden: bot is not a member of the {chat.type} chat")
        return chat

    def _get_chat_member(self, params):
        chat = self._chat(params)
        if str(params.get("user_id")) != str(self.bot["id"]):
            raise bad_request("member not found")
        return chat.bot_member

    def _get_file(self, params):
        if not (file_id := params.get("file_id")):
            raise bad_request("file_id not specified")
        if not (path := self._files.get(file_id)):
            raise bad_request("invalid file_id")
        if not path.exists():
            raise bad_request("wrong file_id or the file is temporarily unavailable")
        size = path.stat().st_size
        if size > MOST_DOWNLOAD_BYTES and not self.local:
            raise bad_request("file is too big")
        link = str(path if self.local else path.relative_to(self._folder))
        self._links[link] = path
        names = {"file_id": file_id, "file_unique_id": unique_id(file_id)}
        return names | {"file_size": size, "file_path": link}
