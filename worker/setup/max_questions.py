"""What `init` asks about MAX."""

import re

from shared.core.checks import CHECK_SECONDS, FoundChat
from shared.core.errors import UsageError
from shared.core.language import _
from shared.destinations.max import checks
from shared.destinations.max.checks import MaxBot, UntrustedError
from shared.destinations.max.client import MaxClient
from shared.destinations.max.settings import MaxSettings
from worker.setup.find_chat import FIND, find_max_chat
from worker.setup.given import Given, typed_path
from worker.setup.questions import Question, until_it_works, validated
from worker.setup.terminal import has_terminal, show


def ask_bot(given: Given) -> tuple[MaxSettings, MaxBot]:
    token = Question(_("MAX bot token"), given.max_token, secret=True)
    root = Question(_("The root certificate's file"), given.max_ca_file)
    asks_for_root = bool(given.max_ca_file)

    def step() -> tuple[MaxSettings, MaxBot]:
        nonlocal asks_for_root
        settings = validated(
            MaxSettings,
            "max",
            token=token.answer(),
            api_url=given.max_api_url,
            ca_file=typed_path(root.answer()) if asks_for_root else None,
        )
        try:
            bot = checks.identify_bot(MaxClient(settings, timeout=CHECK_SECONDS))
        except UntrustedError:
            asks_for_root = True
            raise
        show(bot.check_result)
        return settings, bot

    return until_it_works(step)


def ask_chat(
    bot: MaxBot, given: str | None, *, whole: bool = False, usual: FoundChat | None = None
) -> FoundChat:
    channel = Question(
        _("The MAX channel to crosspost to") if whole else _("The MAX channel to announce in"),
        given,
        default=str(usual.id) if usual else FIND,
        intro=_('Give the channel\'s id, or "{find}" to have the bot look for it.', find=FIND),
    )

    def step() -> FoundChat:
        answer = channel.answer()
        if answer.lower() == FIND and has_terminal():
            answer = channel.default = str(find_max_chat(bot))
        if not re.fullmatch(r"-?[0-9]{1,18}", answer):
            channel.default = FIND
            raise UsageError(_("a bot finds a MAX channel only by its id, such as -70001234567890"))
        # A crosspost follows its post's edits unless the route says otherwise.
        found = checks.check_chat(bot, int(answer), edits=whole, deletes=whole, whole=whole)
        show(checks.chat_result(found, whole=whole))
        return found

    return until_it_works(step)
