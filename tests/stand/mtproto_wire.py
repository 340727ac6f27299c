"""MTProto 2.0 on a socket: the full transport, the key exchange and the encryption.

Only the schema's classes and the bare ciphers are the client library's.
"""

import gzip
import os
import select
import struct
import subprocess
import threading
import time
import traceback
from contextlib import suppress
from functools import cache
from hashlib import sha1, sha256
from itertools import count
from zlib import crc32

import cryptg
import rsa
from telethon.extensions import BinaryReader
from telethon.tl import TLObject, functions, types

from tests.stand.processes import find_program
from tests.stand.webserver import WebServer

_CONTAINER, _GZIPPED, _RESULT = 0x73F1F8DC, 0x3072CFA1, 0xF35C6D01
_SAFE_PRIME, _GENERATOR = 2**2048 - 1942289, 3
_PQ = 1_000_000_007 * 1_000_000_009
_messages = count()


@cache
def _private_key():
    command = [find_program("openssl"), "genrsa", "-traditional", "2048"]
    return rsa.PrivateKey.load_pkcs1(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def public_key_pem():
    return rsa.PublicKey(_private_key().n, _private_key().e).save_pkcs1().decode()


class DataCentre(WebServer):
    """A listener of the stand's that speaks MTProto in place of HTTP."""

    def __init__(self, number, service):
        self.number, self.service = number, service
        self.keys = {}
        """By key id."""

    def _serve(self, connection):
        self._connections.add(connection)
        try:
            with suppress(OSError), connection, connection.makefile("rb") as stream:
                if self._listener:
                    Link(self, connection).serve(stream)
        except Exception:
            self._bugs.append(traceback.format_exc())
        self._connections.discard(connection)


class Link:
    """One client's connection."""

    def __init__(self, centre, connection):
        self._centre, self._socket = centre, connection
        self._packets = count()
        self._sending = threading.RLock()

    @property
    def is_open(self):
        if self._socket.fileno() < 0:
            return False
        (poll := select.poll()).register(self._socket, select.POLLRDHUP)
        return not poll.poll(0)

    def hang_up(self):
        with suppress(OSError):
            self._socket.shutdown(2)

    def serve(self, stream):
        while len(head := stream.read(8)) == 8:
            length = struct.unpack("<i", head[:4])[0] - 8
            if len(rest := stream.read(length)) < length:
                return
            packet = rest[:-4]
            assert crc32(head + packet) == struct.unpack("<I", rest[-4:])[0]
            if packet[:8] == bytes(8):
                body = bytes(self._exchange_keys(BinaryReader(packet[20:]).tgread_object()))
                self._send(struct.pack("<qqi", 0, self._message_id(), len(body)) + body)
            elif key := self._centre.keys.get(packet[:8]):
                self._key = key
                plain = cryptg.decrypt_ige(packet[24:], *_cipher(key, packet[8:24], 0))
                assert sha256(key[88:120] + plain).digest()[8:24] == packet[8:24]
                self._salt_and_session = plain[:16]
                self._take(BinaryReader(plain[16:]))
            else:
                self._send(struct.pack("<i", -404))

    def _take(self, message):
        message_id, _, length = message.read_long(), message.read_int(), message.read_int()
        body = message.read(length)
        if (kind := struct.unpack("<I", body[:4])[0]) == _CONTAINER:
            inner = BinaryReader(body[4:])
            for _ in range(inner.read_int()):
                self._take(inner)
            return
        if kind == _GZIPPED:
            body = gzip.decompress(BinaryReader(body[4:]).tgread_bytes())
        request = BinaryReader(body).tgread_object()
        if isinstance(request, functions.PingRequest):
            self._send_encrypted(bytes(types.Pong(message_id, request.ping_id)))
        elif not isinstance(request, types.MsgsAck):
            threading.Thread(target=self._answer, args=[message_id, request], daemon=True).start()

    def _answer(self, message_id, request):
        centre = self._centre
        try:
            with suppress(OSError):
                if result := centre.service.answer(self, centre.number, self._key, request):
                    self._send_encrypted(struct.pack("<Iq", _RESULT, message_id) + result)
        except Exception:
            centre._bugs.append(traceback.format_exc())
            self.hang_up()

    def _exchange_keys(self, request):
        private = _private_key()
        if isinstance(request, functions.ReqPqMultiRequest):
            self._nonces = request.nonce, int.from_bytes(os.urandom(16), signed=True)
            parts = (TLObject.serialize_bytes(_big_endian(n)) for n in (private.n, private.e))
            fingerprint = struct.unpack("<q", sha1(b"".join(parts)).digest()[-8:])[0]
            return types.ResPQ(*self._nonces, _big_endian(_PQ), [fingerprint])
        if isinstance(request, functions.ReqDHParamsRequest):
            hashed = pow(int.from_bytes(request.encrypted_data), private.d, private.n).to_bytes(255)
            new_nonce = BinaryReader(hashed[20:]).tgread_object().new_nonce
            self._new_nonce = new_nonce.to_bytes(32, "little", signed=True)
            self._secret = int.from_bytes(os.urandom(32))
            ours = _big_endian(pow(_GENERATOR, self._secret, _SAFE_PRIME))
            prime, now = _big_endian(_SAFE_PRIME), int(time.time())
            answer = bytes(types.ServerDHInnerData(*self._nonces, _GENERATOR, prime, ours, now))
            answer = sha1(answer).digest() + answer
            answer += os.urandom(-len(answer) % 16)
            return types.ServerDHParamsOk(*self._nonces, cryptg.encrypt_ige(answer, *self._first()))
        hashed = cryptg.decrypt_ige(request.encrypted_data, *self._first())
        theirs = int.from_bytes(BinaryReader(hashed[20:]).tgread_object().g_b)
        key = pow(theirs, self._secret, _SAFE_PRIME).to_bytes(256)
        self._centre.keys[sha1(key).digest()[-8:]] = key
        proof = sha1(self._new_nonce + b"\x01" + sha1(key).digest()[:8]).digest()[4:]
        return types.DhGenOk(*self._nonces, int.from_bytes(proof, "little", signed=True))

    def _first(self):
        """The temporary key and vector, made of the nonces."""
        new, server = self._new_nonce, self._nonces[1].to_bytes(16, "little", signed=True)
        one, two, three = (sha1(x).digest() for x in (new + server, server + new, new + new))
        return one + two[:12], two[12:] + three + new[:4]

    def _send_encrypted(self, body):
        with self._sending:
            head = struct.pack("<qii", self._message_id(), 1, len(body))
            plain = self._salt_and_session + head + body
            plain += os.urandom(12 + -(len(plain) + 12) % 16)
            message_key = sha256(self._key[96:128] + plain).digest()[8:24]
            hidden = cryptg.encrypt_ige(plain, *_cipher(self._key, message_key, 8))
            self._send(sha1(self._key).digest()[-8:] + message_key + hidden)

    def _send(self, packet):
        with self._sending:
            framed = struct.pack("<ii", len(packet) + 12, next(self._packets)) + packet
            self._socket.sendall(framed + struct.pack("<I", crc32(framed)))

    def _message_id(self):
        return (int(time.time()) << 32) + 4 * next(_messages) + 1


def _cipher(key, message_key, x):
    """`x` is 0 for what the client sends, and 8 for what it gets."""
    a = sha256(message_key + key[x : x + 36]).digest()
    b = sha256(key[40 + x : 76 + x] + message_key).digest()
    return a[:8] + b[8:24] + a[24:], b[:8] + a[8:24] + b[24:]


def _big_endian(number):
    return number.to_bytes((number.bit_length() + 7) // 8)
