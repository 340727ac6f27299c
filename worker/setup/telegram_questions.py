"""What `init` asks about Telegram."""

from shared.core.checks import (
    CHECK_SECONDS,
    CheckFailedError,
    FoundChat,
    UnreachableError,
    note,
    ok,
)
from shared.core.errors import UsageError
from shared.core.language import _
from shared.telegram import checks as telegram_checks
from shared.telegram.checks import Bot, Purpose
from shared.telegram.client import TelegramClient
from shared.telegram.settings import TelegramSettings
from worker.setup.addresses import telegram_chat
from worker.setup.find_chat import FIND, find_telegram_chat
from worker.setup.given import Given
from worker.setup.questions import Question, until_it_works, validated
from worker.setup.terminal import confirm, has_terminal, show

_NO_PROXY = "none"
_CHANNELS = {
    Purpose.MIRROR: _("The channel to mirror"),
    Purpose.ANNOUNCE: _("The channel to announce in"),
    Purpose.READ: _("The channel to crosspost from"),
    Purpose.POST: _("The channel to crosspost to"),
}


def ask_bot(given: Given) -> tuple[TelegramSettings, Bot]:
    token = Question(
        _("Bot token"),
        given.telegram_token,
        secret=True,
        intro=_(
            "To make a bot, send /newbot to https://t.me/BotFather; it answers with the token."
        ),
    )
    proxy = Question(
        _('Proxy, such as socks5://host:1080, or "{no_proxy}"', no_proxy=_NO_PROXY),
        given.proxy_url,
        default="",
        secret=True,
    )
    asks_for_proxy = bool(given.proxy_url)

    def step() -> tuple[TelegramSettings, Bot]:
        nonlocal asks_for_proxy
        typed_token = token.answer()
        proxy_url = proxy.answer() if asks_for_proxy else _NO_PROXY
        settings = validated(
            TelegramSettings,
            "telegram",
            token=typed_token,
            api_url=given.telegram_api_url,
            proxy_url=None if proxy_url == _NO_PROXY else proxy_url,
        )
        try:
            bot = telegram_checks.identify_bot(TelegramClient(settings, timeout=CHECK_SECONDS))
        except UnreachableError:
            asks_for_proxy = True
            raise
        show(bot.check_result)
        return settings, bot

    return until_it_works(step)


def ask_chat(
    bot: Bot,
    purpose: Purpose,
    given: str | None,
    usual: FoundChat | None = None,
    source: FoundChat | None = None,
) -> FoundChat:
    """`source` is the chat whose posts are to go there."""
    intro = _(
        "{name} must be an administrator of the channel. Give the channel's @name or a link to "
        'any of its posts, or "{find}" to have the bot look for it.',
        name=bot.name,
        find=FIND,
    )
    if usual and purpose is Purpose.ANNOUNCE:
        intro = _("Announcements can go to the same channel, or to another.")
    default = str(usual.id) if usual else FIND
    channel = Question(_CHANNELS[purpose], given, default=default, intro=intro)

    def step() -> FoundChat:
        answer = channel.answer()
        if answer.lower() == FIND and has_terminal():
            answer = channel.default = str(find_telegram_chat(bot))
        found = telegram_checks.check_chat(bot, telegram_chat(answer), purpose)
        if source and found.id == source.id:
            raise UsageError(_("the posts come from that channel; name another"))
        show(telegram_checks.chat_result(found, purpose))
        return found

    return until_it_works(step)


def clear_way_for_polling(bot: Bot) -> None:
    try:
        telegram_checks.check_polling(bot.client.call("getWebhookInfo"))
    except CheckFailedError as error:
        show(note(str(error), *error.hints))
        question = _("Delete that webhook now? Whatever it serves will get no more updates.")
        if has_terminal() and confirm(question, default=False):
            bot.client.call("deleteWebhook")
            show(ok(_("the webhook is deleted")))
