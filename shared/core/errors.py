"""The errors that pressrelay expects. Each has a reason code, and a detail for the operator."""

from shared.core.language import recalled
from shared.core.reasons import Fault, ReasonCode, explain
from shared.core.redaction import redact
from shared.core.wording import name_bug


class PressrelayError(Exception):
    """A failure that is shown as a message, never as a traceback."""

    code = ReasonCode.BAD_INPUT
    exit_code = 1

    def __init__(self, detail: str, code: ReasonCode | None = None) -> None:
        self.code, self.detail = code or self.code, recalled(redact(detail))
        super().__init__(explain(self.code, self.detail))

    @property
    def fault(self) -> Fault:
        return self.code.fault

    def saying(self, detail: str) -> "PressrelayError":
        """The same failure, in other words."""
        return PressrelayError(detail, self.code)


class UsageError(PressrelayError):
    """Wrong usage or settings."""

    code = ReasonCode.BAD_SETTINGS
    exit_code = 2


class BadInputError(PressrelayError):
    """A message, file or template that cannot be understood. Trying again will not help."""


class DatabaseError(PressrelayError):
    """The database refused a statement. Unless it is unavailable, other work can go on."""

    code = ReasonCode.DATABASE


class DatabaseUnavailableError(DatabaseError):
    """An outage, which is no item's fault: the same work will succeed when it is over."""


class DatabaseDamagedError(DatabaseUnavailableError):
    """An outage that some statements pass: a full or failing disk, or a missing table."""


class LeaseLostError(PressrelayError):
    """Another worker may own the item now, so this one must stop."""

    code = ReasonCode.DATABASE


class RemoteError(PressrelayError):
    """A request to a site or a destination failed.

    `status` is None when no answer came. `maybe_done` is false only when the request provably
    had no effect. `service_code` is the service's own name or wording for the failure.
    """

    def __init__(
        self,
        detail: str,
        code: ReasonCode,
        *,
        service: str,
        maybe_done: bool = False,
        status: int | None = None,
        service_code: str = "",
        retry_after: float | None = None,
        data: object = None,
    ) -> None:
        super().__init__(detail, code)
        self.service = service
        self.maybe_done = maybe_done
        self.status = status
        self.service_code = service_code
        self.retry_after = retry_after
        self.data = data

    def meaning(self, code: ReasonCode, detail: str | None = None) -> "RemoteError":
        """The same failure, as its caller understands it."""
        facts = {
            name: value for name, value in vars(self).items() if name not in ("code", "detail")
        }
        return RemoteError(detail or self.detail, code, **facts)


def as_failure(error: Exception) -> PressrelayError:
    """Any exception, with a code. The caller logs the traceback of one that is a bug."""
    if isinstance(error, PressrelayError):
        return error
    return PressrelayError(f"{name_bug(error)}: {error}", ReasonCode.BUG)
