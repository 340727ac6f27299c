"""The MTProto simulator with no sockets, and a stand-in for the library's connection to it.

Requests and results still go as bytes. `tests/contract/test_reader.py` runs on both.
"""

import secrets

from telethon import errors
from telethon.extensions import BinaryReader
from telethon.tl import functions, types

from shared.telegram.reader.transport import CHUNK_BYTES
from tests.memory.network import InMemory
from tests.memory.scheduler import scheduler
from tests.stand.mtproto import MTProto

_LATENCY_SECONDS = 0.01


class _Centre(InMemory):
    def __init__(self, service):
        self.service = service


class MemoryMTProto(MTProto):
    def _open(self):
        self.centres = {n: self._cleanup.enter_context(_Centre(self)) for n in (2, 4)}
        self._key_file = None


class MemoryTransport:
    def __init__(self, settings, proxy_url, timeout):
        self._settings, self._timeout = settings, timeout
        self._owner, self._is_cut, self._centre = scheduler().owner, False, None

    @property
    def is_open(self):
        return not (self._is_cut or self._owner.is_dead)

    def hang_up(self):
        self._is_cut = True

    def close(self):
        self.hang_up()
        if self._centre:
            self._centre.requests_open.discard(self)

    def connect(self, session):
        self._centre = InMemory.network.servers.get(self._settings.address[1])
        if self._centre is None:
            raise ConnectionError("Connection to Telegram failed")
        self._centre.requests_open.add(self)
        self._key = session or secrets.token_hex(16)
        self.invoke(functions.help.GetConfigRequest())

    def log_in(self):
        settings = self._settings
        hidden = settings.api_hash.get_secret_value(), settings.token.get_secret_value()
        self.invoke(functions.auth.ImportBotAuthorizationRequest(0, settings.api_id, *hidden))
        return self._key

    def invoke(self, request, centre=None):
        clock, service, replies = scheduler(), self._centre.service, []
        asked, centre = BinaryReader(bytes(request)).tgread_object(), centre or service.home_centre
        clock.sleep(_LATENCY_SECONDS)
        if self.is_open:
            answer = service.answer
            clock.spawn(
                lambda: replies.append(answer(self, centre, self._key, asked)), clock.outside
            )
        if not clock.wait(lambda: any(replies) or self._is_cut, self._timeout):
            raise TimeoutError
        if self._is_cut:
            raise ConnectionError("the connection was closed")
        result = request.read_result(BinaryReader(replies[0]))
        if isinstance(result, types.RpcError):
            raise errors.rpc_message_to_error(result, request)
        return result

    def read(self, location, data_centre, offset):
        request = functions.upload.GetFileRequest(location, offset, CHUNK_BYTES)
        try:
            return self.invoke(request, data_centre).bytes
        except errors.FileMigrateError as error:
            return self.invoke(request, error.new_dc).bytes
