"""A simulator of Telegram's own protocol, for one bot that reads the Bot API simulator's chats."""

import inspect
import random
import secrets
import struct
import threading
import time
from dataclasses import dataclass, field

from telethon import TelegramClient
from telethon.tl import types as tl

from tests.stand.mtproto_messages import Translator, channel, channel_id
from tests.stand.mtproto_wire import DataCentre, public_key_pem
from tests.stand.processes import Part
from tests.stand.telegram_send import as_message
from tests.stand.telegram_updates import message_of
from tests.stand.waiting import wait_until

_VECTOR, _MEBIBYTE = 0x1CB5C415, 2**20
_CENTRES = (2, 4)
_OPEN_TO_ALL = ("GetConfig", "ImportBotAuthorization", "ImportAuthorization")
_RANDOM_FAULTS = ("drop", "drop", "hang", (500, "INTERNAL"), (420, "FLOOD_WAIT_1"))


class RpcError(Exception):
    pass


@dataclass
class Seat:
    """The reader's place in one chat."""

    status: str = "administrator"
    """Or "member", "left" or "kicked"."""
    auto_delete_seconds: int | None = None
    as_tl: dict = field(default_factory=dict)
    """By message id: changes to its MTProto fields, or None for one that no library can parse."""


@dataclass
class Fault:
    method: str
    action: object
    times: float
    skip: int
    hits: int = 0

    def wait(self, hits=1):
        wait_until(lambda: self.hits >= hits, f"{hits} call(s) of {self.method}")

    def remove(self):
        self.times = 0


class MTProto(Part):
    def __init__(self, telegram, *, bot_id=654321):
        self._telegram = telegram
        self.bot_id, self.api_id, self.api_hash = bot_id, 12345, secrets.token_hex(16)
        self.calls, self.logins, self.overlaps = [], 0, []
        self.home_centre = self.file_centre = self.named_file_centre = 2
        self.chunk_seconds = self.spoilt = self._fault_rate = 0
        self._dice = random.Random(0)
        self._seats, self._faults, self._files, self._exports = {}, [], {}, set()
        self._reference = b"first"
        self._links, self._destroyed = {}, set()
        self._lock = threading.Lock()
        self.revoke_token()

    def _open(self):
        self.centres = {n: self._cleanup.enter_context(DataCentre(n, self)) for n in _CENTRES}
        self._key_file = self._new_folder("mtproto") / "key.pem"
        self._key_file.write_text(public_key_pem())
        # The library keeps the first server's addresses for the whole process.
        TelegramClient._config = None

    def settings(self):
        """The `[telegram.reader]` table for this bot."""
        login = {"token": self.token, "api_id": self.api_id, "api_hash": self.api_hash}
        server = f"127.0.0.1:{self.centres[2].port}"
        return login | {"server": server, "public_key_file": self._key_file}

    def seat(self, chat):
        return self._seats.setdefault(chat.id, Seat())

    def make_undecodable(self, chat, update, *, unparsable=False):
        """Newer than the library's layer. An unparsable one spoils the whole reply."""
        unsupported = {"media": tl.MessageMediaUnsupported(), "message": "", "entities": None}
        self.seat(chat).as_tl[message_of(update)["message_id"]] = (
            None if unparsable else unsupported
        )

    def revoke_token(self):
        """`settings` gives the new one."""
        self.token = f"{self.bot_id}:{secrets.token_hex(18)}"
        self.end_sessions()

    def end_sessions(self):
        self._logged_in = set()

    def expire_references(self):
        self._reference += b"+"

    def down(self):
        for centre in self.centres.values():
            centre.down()

    def up(self):
        for centre in self.centres.values():
            centre.up()

    def called(self, method):
        """The requests of a method so far, such as "GetMessages"."""
        return [request for name, request in list(self.calls) if name == method]

    def on(self, method, action, *, times=1, skip=0):
        """`action` is "drop", "hang", an error such as (420, "FLOOD_WAIT_3"), or a callback."""
        self._faults.append(fault := Fault(method, action, times or float("inf"), skip))
        return fault

    def flood_wait(self, method, seconds, **options):
        return self.on(method, (420, f"FLOOD_WAIT_{seconds}"), **options)

    @property
    def duplicated(self):
        return len(self.overlaps)

    def random_faults(self, seed, rate=0.1):
        """Spoil a share of all requests, and count them in `spoilt`."""
        self._dice, self._fault_rate = random.Random(seed), rate

    def answer(self, link, centre, key, request):
        """The result's bytes, or None for no answer."""
        while hasattr(request, "query"):
            request = request.query
        method = type(request).__name__.removesuffix("Request")
        self.calls.append((method, request))
        try:
            self._admit(link, centre, key, method)
            action = self._fault_for(method)
            if action == "drop":
                link.hang_up()
            if action in ("drop", "hang"):
                return None
            if isinstance(action, tuple):
                raise RpcError(*action)
            if action:
                action()
            result = self._methods(centre, key)[method](request)
        except RpcError as error:
            result = tl.RpcError(*error.args)
        if isinstance(result, list):
            return struct.pack("<Ii", _VECTOR, len(result)) + b"".join(map(bytes, result))
        return bytes(result)

    def _admit(self, link, centre, key, method):
        with self._lock:
            other, heard_at = self._links.get(key, (link, 0))
            is_home = key in self._logged_in and centre == self.home_centre
            if is_home and other is not link and other.is_open:
                self.overlaps.append((heard_at, time.monotonic()))
                self._destroyed.add(key)
            if link.is_open:
                self._links[key] = link, time.monotonic()
        if key in self._destroyed:
            raise RpcError(406, "AUTH_KEY_DUPLICATED")
        if key not in self._logged_in and method not in _OPEN_TO_ALL:
            raise RpcError(401, "AUTH_KEY_UNREGISTERED")

    def _fault_for(self, method):
        with self._lock:
            for fault in self._faults:
                if fault.method == method and fault.hits < fault.times:
                    fault.skip -= 1
                    if fault.skip < 0:
                        fault.hits += 1
                        return fault.action
            if self._dice.random() < self._fault_rate:
                self.spoilt += 1
                return self._dice.choice(_RANDOM_FAULTS)
        return None

    def _methods(self, centre, key):
        return {
            "GetConfig": lambda _: self._config(centre),
            "ImportBotAuthorization": lambda request: self._log_in(centre, key, request),
            "ExportAuthorization": self._export,
            "ImportAuthorization": lambda request: self._import(key, request),
            "GetUsers": lambda _: [self._me],
            "GetState": lambda _: tl.updates.State(1, 0, int(time.time()), 0, 0),
            "GetDifference": lambda _: tl.updates.DifferenceEmpty(int(time.time()), 0),
            "GetFullChannel": self._full_channel,
            "GetMessages": self._messages,
            "GetFile": lambda request: self._file(centre, request),
        }

    @property
    def _me(self):
        names = {"first_name": "Reader", "username": "reader_bot"}
        return tl.User(self.bot_id, True, bot=True, bot_info_version=1, access_hash=1, **names)

    def _config(self, centre):
        fields = inspect.signature(tl.Config).parameters.values()
        limits = {each.name: 1 for each in fields if each.default is each.empty}
        options = [tl.DcOption(n, "127.0.0.1", each.port) for n, each in self.centres.items()]
        names = {"dc_txt_domain_name": "", "me_url_prefix": "", "test_mode": False}
        return tl.Config(**limits | names | {"this_dc": centre, "dc_options": options})

    def _log_in(self, centre, key, request):
        if (request.api_id, request.api_hash) != (self.api_id, self.api_hash):
            raise RpcError(400, "API_ID_INVALID")
        if request.bot_auth_token != self.token:
            is_old = request.bot_auth_token.startswith(f"{self.bot_id}:")
            raise RpcError(400, "ACCESS_TOKEN_EXPIRED" if is_old else "ACCESS_TOKEN_INVALID")
        if centre != self.home_centre:
            raise RpcError(303, f"USER_MIGRATE_{self.home_centre}")
        self.logins += 1
        self._logged_in.add(key)
        return tl.auth.Authorization(self._me)

    def _export(self, _request):
        self._exports.add(proof := secrets.token_hex(8).encode())
        return tl.auth.ExportedAuthorization(self.bot_id, proof)

    def _import(self, key, request):
        if request.bytes not in self._exports:
            raise RpcError(400, "AUTH_BYTES_INVALID")
        self._logged_in.add(key)
        return tl.auth.Authorization(self._me)

    def _chats(self, wanted):
        """Each bot's copy of the chat."""
        chats = list(self._telegram.chats.values())
        if not (same := next((c.views for c in chats if channel_id(c.id) == wanted.channel_id), 0)):
            raise RpcError(400, "CHANNEL_INVALID")
        status = self.seat(same[0]).status
        if status == "kicked" or (status == "left" and not same[0].username):
            raise RpcError(400, "CHANNEL_PRIVATE")
        return same

    def _channel(self, chat):
        status = self.seat(chat).status
        rights = tl.ChatAdminRights(other=True) if status == "administrator" else None
        return channel(chat.info, left=status == "left", admin_rights=rights, access_hash=9)

    def _full_channel(self, request):
        chat, *_ = chats = self._chats(request.channel)
        about = ("", 0, 0, 0, tl.PhotoEmpty(0), tl.PeerNotifySettings(), [], _pts(chats))
        timer = self.seat(chat).auto_delete_seconds
        full = tl.ChannelFull(channel_id(chat.id), *about, ttl_period=timer)
        return tl.messages.ChatFull(full, [self._channel(chat)], [])

    def _messages(self, request):
        if not 0 < len(request.id) <= 200:
            raise RpcError(400, "MESSAGE_IDS_EMPTY" if not request.id else "MESSAGE_IDS_TOO_MANY")
        chat, *_ = chats = self._chats(request.channel)
        translator, changes = (
            Translator(self._reference, self.named_file_centre),
            self.seat(chat).as_tl,
        )
        sent = {s.message_id: (each, s) for each in chats for s in each.visible}
        messages = []
        for number in (each.id for each in request.id):
            given = next((c.authored[number] for c in chats if number in c.authored), None)
            if number in sent:
                given = as_message(*sent[number])
            if given is None:
                messages.append(tl.MessageEmpty(number, tl.PeerChannel(channel_id(chat.id))))
            elif changes.get(number, {}) is None:
                messages.append(_FromTheFuture())
            else:
                messages.append(message := translator.message(given))
                for name, value in changes.get(number, {}).items():
                    setattr(message, name, value)
        for place, file in translator.files.items():
            copies = (each.telegram.stored(file["file_id"]) for each in chats)
            self._files[place] = next(filter(None, copies), None)
        named = translator.chats | {chat.id: self._channel(chat)}
        peers = list(named.values()), list(translator.users.values())
        return tl.messages.ChannelMessages(_pts(chats), len(messages), messages, [], *peers)

    def _file(self, centre, request):
        place, offset, limit = request.location, request.offset, request.limit
        if centre != self.file_centre:
            raise RpcError(303, f"FILE_MIGRATE_{self.file_centre}")
        if place.file_reference != self._reference:
            raise RpcError(400, "FILE_REFERENCE_EXPIRED")
        if offset % 4096:
            raise RpcError(400, "OFFSET_INVALID")
        if limit % 4096 or _MEBIBYTE % limit or offset % _MEBIBYTE + limit > _MEBIBYTE:
            raise RpcError(400, "LIMIT_INVALID")
        if not (stored := self._files.get((place.id, place.thumb_size))):
            raise RpcError(400, "FILE_ID_INVALID")
        time.sleep(self.chunk_seconds)
        with stored.path.open("rb") as file:
            file.seek(offset)
            return tl.upload.File(tl.storage.FilePartial(), 0, file.read(limit))


class _FromTheFuture:
    def _bytes(self):
        return struct.pack("<II", 0x0BADC0DE, 0)


def _pts(chats):
    """It counts posts, edits and deletions."""
    sent = [each for chat in chats for each in chat.received]
    ids = [number for chat in chats for number in (*chat.authored, *chat.deleted)]
    events = sum(len(chat.deleted) for chat in chats) + sum(each.edits for each in sent)
    return max([0, *ids, *(each.message_id for each in sent)]) + events + 1
