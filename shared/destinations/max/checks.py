"""Whether the MAX bot works, and may do its job in each chat."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from shared.core.checks import (
    LISTEN_SECONDS,
    CheckFailedError,
    CheckResult,
    FoundChat,
    UnreachableError,
    is_untrusted,
    ok,
)
from shared.core.errors import RemoteError
from shared.destinations.max.client import MaxClient, rights_of

_ROOT_URL = "https://gu-st.ru/content/lending/russian_trusted_root_ca_pem.crt"


class UntrustedError(UnreachableError):
    def __init__(self) -> None:
        super().__init__(
            "this machine does not trust MAX's certificate",
            f"It comes from the Russian Trusted Root CA, which few systems have. Save {_ROOT_URL} "
            "and name the file in max.ca_file (init: --max-ca-file). It is trusted for MAX alone.",
            "If a file is named already, it holds another certificate: download it again.",
        )


@dataclass(frozen=True)
class MaxBot:
    client: MaxClient
    name: str

    @property
    def check_result(self) -> CheckResult:
        return ok(f"the token is that of {self.name}")


def identify_bot(client: MaxClient) -> MaxBot:
    try:
        me = client.call("GET", "/me")
    except RemoteError as error:
        if is_untrusted(error):
            raise UntrustedError from None
        if error.status == 401:
            raise CheckFailedError(
                "MAX does not know this token",
                "It is mistyped or revoked: copy it again from the bot's settings.",
            ) from None
        raise UnreachableError(
            str(error),
            "MAX may be down, or this network may block it: try again in a minute.",
            "If max.api_url is set, see that it is right.",
        ) from None
    return MaxBot(client, f"@{me['username']}" if me.get("username") else "your bot")


def check_chat(bot: MaxBot, chat: int, *, edits: bool = False, deletes: bool = False) -> FoundChat:
    try:
        info = bot.client.call("GET", f"/chats/{chat}")
        member = bot.client.call("GET", f"/chats/{chat}/members/me")
    except RemoteError as error:
        if error.status not in (400, 403, 404):
            raise
        raise CheckFailedError(
            f"the bot cannot announce in {chat}: {error.service_code or error.status}",
            f"The bot may not be there: add {bot.name} to the channel, as an administrator.",
            "The id may be wrong. A channel's id is negative, and `pressrelay init` can find it.",
        ) from None
    found = FoundChat(chat, info.get("title") or "")
    if info.get("type") != "channel":
        return found
    if not member.get("is_admin"):
        raise CheckFailedError(
            f"{bot.name} is not an administrator of {found}",
            "Make it one in the channel's settings, with the right to write posts.",
        )
    # The right to read comes with each of these, and a channel's settings have no switch for it.
    granted, needed = rights_of(member), {"write": "post"}
    needed |= {"edit": "edit (for sync_edits)"} if edits else {}
    needed |= {"delete": "delete (for retract)"} if deletes else {}
    if lacking := [deed for right, deed in needed.items() if right not in granted]:
        raise CheckFailedError(
            f"{bot.name} may not {', or '.join(lacking)} in {found}",
            "Open the channel's administrators, choose the bot, and allow that.",
        )
    return found


def chat_result(found: FoundChat) -> CheckResult:
    return ok(f"the bot can announce in {found}")


def heard_chats(bot: MaxBot) -> Iterator[FoundChat]:
    # Without a marker MAX gives its latest update, and counts none as taken.
    try:
        updates = bot.client.call("GET", "/updates", {"timeout": LISTEN_SECONDS})["updates"]
    except RemoteError as error:
        hint = "A bot with a webhook cannot listen. The program behind the webhook sees the id."
        raise CheckFailedError(str(error), hint) from None
    for update in updates:
        chat = update.get("chat_id") or update.get("message", {}).get("recipient", {}).get(
            "chat_id"
        )
        # The bot may have left that chat since.
        with suppress(RemoteError):
            if chat and (info := bot.client.call("GET", f"/chats/{chat}")).get("type") != "dialog":
                yield FoundChat(chat, info.get("title") or "")
