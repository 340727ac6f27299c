"""Whether the MAX bot works, and may do its job in each chat."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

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
from shared.core.language import _, joined
from shared.core.wording import either
from shared.destinations.max.client import MaxClient, rights_of

_ROOT_URL = "https://gu-st.ru/content/lending/russian_trusted_root_ca_pem.crt"


class UntrustedError(UnreachableError):
    def __init__(self, table: str) -> None:
        super().__init__(
            _("this machine does not trust MAX's certificate"),
            _(
                "It comes from the Russian Trusted Root CA, which few systems have. Save "
                "{root_url} and name the file in {table}.ca_file (init: --max-ca-file). It is "
                "trusted for MAX alone.",
                root_url=_ROOT_URL,
                table=table,
            ),
            _("If a file is named already, it holds another certificate: download it again."),
        )


@dataclass(frozen=True)
class MaxBot:
    client: MaxClient
    name: str

    @property
    def check_result(self) -> CheckResult:
        return ok(_("the token is that of {name}", name=self.name))


@lru_cache
def identify_bot(client: MaxClient) -> MaxBot:
    """Asks once for each client, however many routes are checked."""
    try:
        me = client.call("GET", "/me")
    except RemoteError as error:
        if is_untrusted(error):
            raise UntrustedError(client.table) from None
        if error.status == 401:
            raise CheckFailedError(
                _("MAX does not know this token"),
                _("It is mistyped or revoked: copy it again from the bot's settings."),
            ) from None
        raise UnreachableError(
            str(error),
            _("MAX may be down, or this network may block it: try again in a minute."),
            _("If {table}.api_url is set, see that it is right.", table=client.table),
        ) from None
    return MaxBot(client, f"@{me['username']}" if me.get("username") else _("your bot"))


def check_chat(
    bot: MaxBot, chat: int, *, edits: bool = False, deletes: bool = False, whole: bool = False
) -> FoundChat:
    try:
        info = bot.client.call("GET", f"/chats/{chat}")
        member = bot.client.call("GET", f"/chats/{chat}/members/me")
    except RemoteError as error:
        if error.status not in (400, 403, 404):
            raise
        raise CheckFailedError(
            joined(
                ": ",
                (
                    _("the bot cannot crosspost to {chat}", chat=chat)
                    if whole
                    else _("the bot cannot announce in {chat}", chat=chat),
                    error.service_code or error.status,
                ),
            ),
            _(
                "The bot may not be there: add {name} to the channel, as an administrator.",
                name=bot.name,
            ),
            _(
                "The id may be wrong. A channel's id is negative, and `pressrelay init` can find "
                "it."
            ),
        ) from None
    found = FoundChat(chat, info.get("title") or "")
    if info.get("type") != "channel":
        return found
    if not member.get("is_admin"):
        raise CheckFailedError(
            _("{name} is not an administrator of {found}", name=bot.name, found=found),
            _("Make it one in the channel's settings, with the right to write posts."),
        )
    # The right to read comes with each of these, and a channel's settings have no switch for it.
    granted, needed = rights_of(member), {"write": _("post")}
    needed |= {"edit": _("edit (for sync_edits)")} if edits else {}
    needed |= {"delete": _("delete (for retract)")} if deletes else {}
    if lacking := [deed for right, deed in needed.items() if right not in granted]:
        raise CheckFailedError(
            _(
                "{name} may not {deeds} in {found}",
                name=bot.name,
                deeds=either(lacking),
                found=found,
            ),
            _("Open the channel's administrators, choose the bot, and allow that."),
        )
    return found


def chat_result(found: FoundChat, *, whole: bool = False) -> CheckResult:
    if whole:
        return ok(_("the bot can crosspost to {chat}", chat=found))
    return ok(_("the bot can announce in {chat}", chat=found))


def heard_chats(bot: MaxBot) -> Iterator[FoundChat]:
    # Without a marker MAX gives its latest update, and counts none as taken.
    try:
        updates = bot.client.call("GET", "/updates", {"timeout": LISTEN_SECONDS})["updates"]
    except RemoteError as error:
        hint = _("A bot with a webhook cannot listen. The program behind the webhook sees the id.")
        raise CheckFailedError(str(error), hint) from None
    for update in updates:
        chat = update.get("chat_id") or update.get("message", {}).get("recipient", {}).get(
            "chat_id"
        )
        # The bot may have left that chat since.
        with suppress(RemoteError):
            if chat and (info := bot.client.call("GET", f"/chats/{chat}")).get("type") != "dialog":
                yield FoundChat(chat, info.get("title") or "")
