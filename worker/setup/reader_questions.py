"""`init` offers the reader."""

from collections.abc import Iterator

import tomli_w

from shared.core.errors import UsageError
from shared.core.language import _
from shared.telegram.settings import ReaderSettings, TelegramSettings
from worker.setup.questions import Question, until_it_works, validated
from worker.setup.terminal import confirm, has_terminal, tell


def offer_reader(bot: TelegramSettings) -> ReaderSettings | None:
    """It does not log in, which Telegram allows seldom: `doctor` does, and keeps the session."""
    if not has_terminal():
        return None
    tell(
        _(
            "A second bot, the reader, brings deletions, videos over 20 MB, the channel's history "
            "and missed posts, and settles sends whose answers were lost."
        )
    )
    if not confirm(_("Set up a reader now?"), default=False):
        return None
    token = Question(
        _("The reader's token"),
        None,
        secret=True,
        intro=_("Make another bot at https://t.me/BotFather, and make it an administrator too."),
    )
    api_id = Question(
        "api_id",
        None,
        intro=_("Sign in at https://my.telegram.org, and open API development tools."),
    )
    api_hash = Question("api_hash", None, secret=True)

    def step() -> ReaderSettings:
        values = {"token": token.answer(), "api_id": api_id.answer(), "api_hash": api_hash.answer()}
        reader = validated(ReaderSettings, "telegram.reader", **values)
        if reader.bot_id == bot.bot_id:
            raise UsageError(_("that is the first bot's token; the reader needs a bot of its own"))
        return reader

    reader = until_it_works(step)
    tell(_("`pressrelay doctor` will log the reader in, and check it."))
    return reader


def reader_table(reader: ReaderSettings) -> Iterator[str]:
    token, api_hash = reader.token.get_secret_value(), reader.api_hash.get_secret_value()
    yield "[telegram.reader]"
    yield tomli_w.dumps({"token": token, "api_id": reader.api_id, "api_hash": api_hash}).strip()
