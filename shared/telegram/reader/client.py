"""The reader's requests, and what their failures mean."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from python_socks import ProxyError
from telethon import errors
from telethon.tl import functions, types

from shared.core.errors import RemoteError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.telegram.client import TELEGRAM
from shared.telegram.links import channel_id_of
from shared.telegram.reader import transport
from shared.telegram.reader.answers import Answer, ChannelState, RemoteFile, Unread
from shared.telegram.reader.media import Files
from shared.telegram.reader.messages import answer_for
from shared.telegram.reader.peers import Peers
from shared.telegram.settings import ReaderSettings

_NO_ACCESS = (
    errors.ChannelPrivateError,
    errors.ChannelInvalidError,
    errors.ChannelPublicGroupNaError,
    errors.ChatAdminRequiredError,
    errors.UserBannedInChannelError,
)
_WRONG_TOKEN = (errors.AccessTokenInvalidError, errors.AccessTokenExpiredError)
_WRONG_APP = (errors.ApiIdInvalidError, errors.ApiIdPublishedFloodError)
_DEAD_SESSION = (errors.UnauthorizedError, errors.AuthKeyDuplicatedError, errors.AuthKeyNotFound)
_BROKEN_LINK = (OSError, EOFError, BufferError, ProxyError, errors.SecurityError)
_KEY_UNKNOWN = 404


class ReaderClient:
    """Each method makes one request, unless it says otherwise, and raises `RemoteError`."""

    def __init__(self, settings: ReaderSettings, proxy_url: str | None, timeout: float) -> None:
        self._transport = transport.Transport(settings, proxy_url, timeout)
        self._timeout = timeout

    def connect(self, session: str | None) -> None:
        with self._explained():
            self._transport.connect(session)

    def log_in(self) -> str:
        with self._explained():
            return self._transport.log_in()

    def close(self) -> None:
        self._transport.close()

    def identify(self) -> None:
        with self._explained():
            self._transport.invoke(functions.users.GetUsersRequest([types.InputUserSelf()]))

    def channel(self, chat_id: int) -> ChannelState:
        with self._explained():
            reply = self._transport.invoke(
                functions.channels.GetFullChannelRequest(_input(chat_id))
            )
        full, peers = reply.full_chat, Peers(reply.chats, reply.users)
        channel = peers.channels.get(full.id)
        if not isinstance(channel, types.Channel):
            raise _failure(_("the reader is banned from the chat"), ReasonCode.READER_SHUT_OUT)
        return ChannelState(
            chat=peers.named(types.PeerChannel(full.id)),
            is_admin=bool(channel.admin_rights and not channel.left),
            auto_delete_seconds=full.ttl_period or None,
            last_id_bound=full.pts,
        )

    def messages(self, chat_id: int, ids: Sequence[int]) -> dict[int, Answer]:
        """A message that the library cannot parse spoils the reply, and is found by halving."""
        if (reply := self._get_messages(chat_id, ids)) is None:
            if len(ids) == 1:
                return {ids[0]: Unread.UNDECODABLE}
            half = len(ids) // 2
            return self.messages(chat_id, ids[:half]) | self.messages(chat_id, ids[half:])
        peers = Peers(reply.chats, reply.users)
        found = {message.id: answer_for(message, peers, Files()) for message in reply.messages}
        # Only Telegram's own word makes a message empty.
        return {number: found.get(number, Unread.UNDECODABLE) for number in ids}

    def files(self, chat_id: int, message_id: int) -> list[RemoteFile]:
        files = Files()
        if reply := self._get_messages(chat_id, [message_id]):
            for message in reply.messages:
                answer_for(message, Peers(reply.chats, reply.users), files)
        return files.found

    def read(self, file: RemoteFile, offset: int) -> bytes | None:
        """The next chunk, or None if the file must be looked up again."""
        with self._explained():
            try:
                return self._transport.read(file.location, file.data_centre, offset)
            except (errors.FileReferenceExpiredError, errors.FilerefUpgradeNeededError):
                return None

    def _get_messages(self, chat_id: int, ids: Sequence[int]) -> Any:
        wanted = [types.InputMessageID(number) for number in ids]
        with self._explained():
            try:
                request = functions.channels.GetMessagesRequest(_input(chat_id), wanted)
                return self._transport.invoke(request)
            except errors.TypeNotFoundError:
                return None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            detail = _("Telegram did not answer the reader in {seconds:g} s", seconds=self._timeout)
            raise _failure(detail, ReasonCode.NO_ANSWER) from None
        except (errors.RPCError, errors.AuthKeyNotFound) as error:
            raise _refusal(error) from None
        except (errors.TypeNotFoundError, errors.BadMessageError):
            # The first one's text quotes the reply.
            detail = _("the reader cannot understand Telegram's answer")
            raise _failure(detail, ReasonCode.SERVER_ERROR) from None
        except _BROKEN_LINK as error:
            if isinstance(error, errors.InvalidBufferError) and error.code == _KEY_UNKNOWN:
                raise _refusal(errors.AuthKeyNotFound()) from None
            detail = _("the reader cannot reach Telegram: {cause}", cause=error)
            raise _failure(detail, ReasonCode.NO_CONNECTION) from None


def _input(chat_id: int) -> Any:
    if (channel_id := channel_id_of(chat_id)) is None:
        detail = _("the reader reads only channels and supergroups")
        raise _failure(detail, ReasonCode.REFUSED)
    # A bot may leave the hash out.
    return types.InputChannel(channel_id, access_hash=0)


def _refusal(error: Any) -> RemoteError:
    words = str(error).partition(" (caused by")[0]
    detail = _("Telegram refused the reader: {words}", words=words)
    if isinstance(error, errors.FloodError):
        seconds = max(getattr(error, "seconds", 0), 1)
        return _failure(detail, ReasonCode.RATE_LIMITED, retry_after=seconds)
    if isinstance(error, _WRONG_TOKEN + _WRONG_APP):
        keys = "token" if isinstance(error, _WRONG_TOKEN) else "api_id, api_hash"
        detail = _("{reason}; check {keys} in [telegram.reader]", reason=detail, keys=keys)
        return _failure(detail, ReasonCode.TOKEN_REFUSED)
    if isinstance(error, _DEAD_SESSION):
        return _failure(detail, ReasonCode.SESSION_LOST)
    if isinstance(error, _NO_ACCESS):
        return _failure(detail, ReasonCode.READER_SHUT_OUT)
    is_final = isinstance(error, errors.BadRequestError | errors.ForbiddenError)
    return _failure(detail, ReasonCode.REFUSED if is_final else ReasonCode.SERVER_ERROR)


def _failure(detail: str, code: ReasonCode, retry_after: float | None = None) -> RemoteError:
    return RemoteError(detail, code, service=TELEGRAM, retry_after=retry_after)
