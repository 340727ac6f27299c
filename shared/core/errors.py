"""The errors that pressrelay expects. Their text is written for the operator."""

from enum import StrEnum

from shared.core.redaction import redact


class PressrelayError(Exception):
    """A failure that is shown as a message, never as a traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class UsageError(PressrelayError):
    """Wrong usage or settings: exit code 2."""


class BadInputError(PressrelayError):
    """A message, file or template that cannot be understood. Trying again will not help."""


class DatabaseError(PressrelayError):
    """The database refused a statement. Unless it is unavailable, other work can go on."""


class DatabaseUnavailableError(DatabaseError):
    """An outage, which is no item's fault: the same work will succeed when it is over."""


class DatabaseDamagedError(DatabaseUnavailableError):
    """An outage that some statements pass: a full or failing disk, or a missing table."""


class LeaseLostError(PressrelayError):
    """Another worker may own the item now, so this one must stop."""


class Fault(StrEnum):
    """Whose problem a failed request is, which decides what happens next."""

    PASSING = "passing"
    SETUP = "setup"
    FILE = "file"
    ITEM = "item"


class RemoteError(PressrelayError):
    """A request to WordPress or a messenger failed.

    `status` is None when no answer came. `maybe_done` is false only when the request provably
    had no effect.
    """

    def __init__(
        self,
        message: str,
        *,
        service: str,
        fault: Fault,
        maybe_done: bool = False,
        status: int | None = None,
        code: str = "",
        retry_after: float | None = None,
        data: object = None,
    ) -> None:
        super().__init__(message)
        self.service = service
        self.fault = fault
        self.maybe_done = maybe_done
        self.status = status
        self.code = code
        self.retry_after = retry_after
        self.data = data
