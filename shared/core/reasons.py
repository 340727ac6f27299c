"""Every failure has a code. This table says whose fault each is, and what a person can do.

Code decides by the code or the fault, never by a message. The codes are stored, so they stay.
"""

from enum import StrEnum


class Fault(StrEnum):
    """Whose problem a failure is, which decides what happens next."""

    PASSING = "passing"
    SETUP = "setup"
    FILE = "file"
    ITEM = "item"


_CHECK_ADDRESS = "Check the site's url, and that no firewall or security plugin blocks the REST API"
_CHECK_LOGIN = (
    "Check the username and application password, that the site uses HTTPS, "
    "and that its web server passes the Authorization header on"
)
_RAISE_ROLE = "The account needs the Author role; for pages, and for author_id, the Editor role"
_FREE_SPACE = "Free some space or raise the site's quota, and see that it can write its uploads"
_CHECK_RIGHTS = "Check the bot's rights as an administrator"
_USE_WEBHOOK = (
    "Set the bot's webhook_secret to use the webhook. Or, if nothing else needs it, "
    "open https://api.telegram.org/bot<token>/deleteWebhook"
)
_FIND_AUTHOR = "Open the author under Users, and set author_id to user_id from the page's address"
_USE_TARGET = "pressrelay follows no redirects. If that is your site, put that address in its url"
_NAME_ROOT = "Few systems trust the root of its certificate; name that root's file in ca_file"


class ReasonCode(StrEnum):
    fault: Fault
    advice: str

    def __new__(cls, code: str, fault: Fault = Fault.ITEM, advice: str = "") -> "ReasonCode":
        member = str.__new__(cls, code)
        member._value_, member.fault, member.advice = code, fault, advice
        return member

    NO_CONNECTION = "no_connection", Fault.PASSING
    BAD_CERTIFICATE = "bad_certificate", Fault.PASSING
    NO_ANSWER = "no_answer", Fault.PASSING
    SERVER_ERROR = "server_error", Fault.PASSING
    RATE_LIMITED = "rate_limited", Fault.PASSING
    LACKS_RIGHT = "lacks_right", Fault.PASSING, _CHECK_RIGHTS
    """To edit, delete or read. New messages still go out, so one item waits alone."""
    UPLOAD_FAILED = "upload_failed", Fault.PASSING
    """It may be the file's fault, so the message soon goes without it."""
    DATABASE = "database", Fault.PASSING

    LOGIN_REFUSED = "login_refused", Fault.SETUP, _CHECK_LOGIN
    ROLE_TOO_LOW = "role_too_low", Fault.SETUP, _RAISE_ROLE
    UNKNOWN_AUTHOR = "unknown_author", Fault.SETUP, _FIND_AUTHOR
    NO_REST_API = "no_rest_api", Fault.SETUP, _CHECK_ADDRESS
    REDIRECTED = "redirected", Fault.SETUP, _USE_TARGET
    NO_ROOM = "no_room", Fault.SETUP, _FREE_SPACE
    TOKEN_REFUSED = "token_refused", Fault.SETUP
    SHUT_OUT = "shut_out", Fault.SETUP, _CHECK_RIGHTS
    NO_SUCH_CHAT = "no_such_chat", Fault.SETUP, _CHECK_RIGHTS
    RIVAL = "rival", Fault.SETUP, "Another program polls with this token; give each its own bot"
    WEBHOOK_IS_SET = "webhook_is_set", Fault.SETUP, _USE_WEBHOOK
    UNTRUSTED_ROOT = "untrusted_root", Fault.SETUP, _NAME_ROOT
    BAD_SETTINGS = "bad_settings", Fault.SETUP

    FILE_REFUSED = "file_refused", Fault.FILE
    ADDRESS_REFUSED = "address_refused", Fault.FILE
    """The service would not fetch a file from its address, and may take it as an upload."""
    FILE_UNAVAILABLE = "file_unavailable", Fault.FILE

    REFUSED = "refused", Fault.ITEM
    PUT_OFF = "put_off", Fault.ITEM
    """A refusal that does not say whether it is final, and so gets a few more tries."""
    BAD_INPUT = "bad_input", Fault.ITEM
    BUG = "bug", Fault.ITEM

    @classmethod
    def of_status(cls, status: int) -> "ReasonCode":
        """For a failed request of which nothing more is known."""
        if status == 429:
            return cls.RATE_LIMITED
        return cls.REFUSED if 400 <= status < 500 and status != 408 else cls.SERVER_ERROR


def explain(code: str | None, detail: str) -> str:
    """What a person reads: what happened, and then what to do about it."""
    advice = ReasonCode(code).advice if code else ""
    return f"{detail.removesuffix('.')}. {advice}" if advice else detail
