"""Whether the bot is still in each mirrored chat. One that removed it looks like a quiet one."""

from collections.abc import Iterator

from shared.core.errors import RemoteError
from shared.settings.root import Settings
from shared.store.health.snapshot import HealthSnapshot
from shared.store.key_values import set_value
from worker.engine.chat_names import chat_id_of
from worker.engine.relay import Relay
from worker.health.problem import Level, Problem, look_seconds

_REMOVED_FROM = "telegram.removed_from"
_LOOKS_PER_CHECK = 20


def check_membership(relay: Relay, survey: HealthSnapshot) -> None:
    settings, age = relay.settings, survey.age(_REMOVED_FROM)
    if not (settings.mirror and settings.telegram.token):
        return
    if age is None:
        set_value(relay.database, _REMOVED_FROM, [])
    elif abs(age) >= _LOOKS_PER_CHECK * look_seconds(settings):
        bot_id = int(settings.telegram.token.get_secret_value().partition(":")[0])
        chats = dict.fromkeys(route.chat for route in settings.mirror)
        try:
            removed_from = [chat for chat in chats if _is_removed(relay, chat, bot_id)]
        except RemoteError:
            # Trouble with Telegram as a whole is told elsewhere.
            removed_from = survey.marks[_REMOVED_FROM].value
        set_value(relay.database, _REMOVED_FROM, removed_from)


def membership_concerns(settings: Settings, survey: HealthSnapshot) -> Iterator[Problem]:
    mark = survey.marks.get(_REMOVED_FROM)
    for chat in mark.value if mark else ():
        if routes := tuple(route.key for route in settings.mirror if route.chat == chat):
            yield Problem(
                cause=f"removed:{chat}",
                level=Level.URGENT,
                headline=f"The bot is no longer in Telegram {chat}",
                reason="none of its posts is mirrored",
                advice="Make the bot an administrator again, and import what it has missed.",
                all_clear=f"The bot is in Telegram {chat} again.",
                routes=routes,
                is_paused=all(map(survey.is_paused, routes)),
            )


def _is_removed(relay: Relay, chat: int | str, bot_id: int) -> bool:
    try:
        asked = {"chat_id": chat_id_of(relay, chat), "user_id": bot_id}
        return relay.telegram.call("getChatMember", asked).get("status") in ("left", "kicked")
    except RemoteError as error:
        # Only an administrator may ask about a channel's members, and only one gets its posts.
        if error.status == 403 or error.service_code == "member list is inaccessible":
            return True
        if error.status != 400:
            raise
    return False
