"""What the outbox needs of a service. A destination has one account, one channel, and no SQL.

A request that fails raises `RemoteError`, whose code says what the service's wording means, and
whose `service` is the destination's `title`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from shared.core.checks import CheckResult, FoundChat
from shared.core.errors import RemoteError
from shared.core.reasons import ReasonCode
from shared.core.settings import Account
from shared.destinations.channel import ChannelSettings
from shared.destinations.compose import compose
from shared.destinations.messages import Limits, Outgoing, Prepared, Receipt
from shared.document.document import Document
from shared.document.files import File

Client = TypeVar("Client")


class Destination(ABC, Generic[Client]):
    title: ClassVar[str]
    account_type: ClassVar[type[Account]]
    """Its table in the settings."""
    limits: ClassVar[Limits]
    special_keys: ClassVar[tuple[str, ...]] = ()
    """Those of a route's `topic_id` and `silent` that it obeys."""
    default_button: ClassVar[str | None] = None

    def __init__(self, client: Client, channel: ChannelSettings) -> None:
        self.client, self.channel = client, channel
        self.button = channel.button_text or self.default_button
        self.interval_seconds = self.limits.interval_seconds
        """A send may learn that this chat wants more."""

    @staticmethod
    @abstractmethod
    def connect(account: Any, timeout: float) -> Client:
        """The account's client, which threads share. It makes no request."""

    @staticmethod
    @abstractmethod
    def parse_chat(value: object) -> int | str:
        """A route's `chat`. Raises `ValueError`, saying what it must look like."""

    @staticmethod
    def look_up(client: Client, name: str) -> FoundChat:
        """The chat that has an @name today. Needed only if `parse_chat` gives such names."""
        raise NotImplementedError

    @staticmethod
    @abstractmethod
    def check_account(client: Client) -> CheckResult:
        """Like `check`, it changes nothing, and raises `CheckFailedError` with its hints."""

    @abstractmethod
    def check(self) -> CheckResult:
        """Whether the account may do in the channel all that the route asks."""

    def render(self, document: Document) -> Sequence[Outgoing]:
        """Pure. Raises `TooLongError` if the document cannot be made to fit."""
        return [compose(document, self.channel, self.limits, has_button=bool(self.button))]

    @abstractmethod
    def prepare(self, message: Outgoing, cover: File | None, saved: Any) -> Prepared:
        """Uploads the cover, if the message has it. It can be repeated, and readers see nothing."""

    @abstractmethod
    def send(self, message: Prepared, *, key: str) -> Sequence[Receipt]:
        """Exactly one request that readers see. An album has several receipts."""

    @classmethod
    def obeys(cls, key: str) -> bool:
        """One of the route's keys that not every service has."""
        needed = {"sync_edits": Editable, "retract": Deletable}.get(key)
        return issubclass(cls, needed) if needed else key in cls.special_keys

    @classmethod
    def settles_by_itself(cls) -> bool:
        """A lost answer may need no person."""
        return cls.limits.dedupe_seconds > 0 or issubclass(cls, Findable)

    def _unreadable(self) -> RemoteError:
        detail = f"{self.title} answered with something other than a message"
        code = ReasonCode.SERVER_ERROR
        return RemoteError(detail, code, service=self.title, maybe_done=True, status=200)

    def _may_not(self, deed: str, code: ReasonCode) -> RemoteError:
        detail = f"the bot may not {deed} in this {self.title} chat"
        return RemoteError(detail, code, service=self.title)


class Editable(ABC):
    @abstractmethod
    def edit(self, sent: Sequence[Receipt], message: Outgoing) -> None:
        """Changes the text, and leaves the cover. It can be repeated."""


class Deletable(ABC):
    @abstractmethod
    def delete(self, sent: Receipt) -> None:
        """Returns only if the message is surely gone. It can be repeated."""


class Findable(ABC):
    @abstractmethod
    def find(self, link: str, *, since: float) -> Iterable[Receipt]:
        """The messages with this link that the account may have sent, and that no person did."""
