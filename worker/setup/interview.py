"""The course of `init`'s questions."""

from dataclasses import replace

from shared.core.language import _
from shared.destinations.max.settings import MaxSettings
from shared.settings.root import Settings
from shared.telegram.checks import Purpose
from shared.telegram.settings import TelegramSettings
from worker.setup import max_questions, telegram_questions
from worker.setup.given import Given, text_of
from worker.setup.questions import validated
from worker.setup.settings_file import Answers
from worker.setup.site_language import site_language
from worker.setup.site_questions import ask_site
from worker.setup.terminal import confirm, heading, show, tell
from worker.setup.theme import choose_cover


def interview(given: Given, main: Settings | None = None) -> Answers:
    """For a client, `main` has the bots that it may share."""
    # No answer could put these right, so they are checked before the first question.
    validated(TelegramSettings, "telegram", api_url=given.telegram_api_url)
    validated(MaxSettings, "max", api_url=given.max_api_url)
    mirrors, in_telegram, in_max = _directions(given)
    heading("WordPress")
    answers = Answers(ask_site(given, mirrors=mirrors))
    if mirrors:
        answers.cover, seen = choose_cover(answers.site)
        show(seen)
        answers.language = site_language(answers.site)
    if mirrors or in_telegram:
        heading("Telegram")
        token = given.telegram_token or _shared_token(main, "telegram")
        answers.telegram, bot = telegram_questions.ask_bot(replace(given, telegram_token=token))
        if mirrors:
            answers.mirror = telegram_questions.ask_chat(bot, Purpose.MIRROR, given.mirror)
            # The webhook of a bot that the relay has may be the relay's own.
            known = main.accounts("telegram").values() if main else ()
            if all(account.login != answers.telegram.login for account in known):
                telegram_questions.clear_way_for_polling(bot)
        if in_telegram:
            answers.announce["telegram"] = telegram_questions.ask_chat(
                bot, Purpose.ANNOUNCE, given.announce_telegram, usual=answers.mirror
            )
    if in_max:
        heading("MAX")
        token = given.max_token or _shared_token(main, "max")
        answers.max, max_bot = max_questions.ask_bot(replace(given, max_token=token))
        answers.announce["max"] = max_questions.ask_chat(max_bot, given.announce_max)
    return answers


def _shared_token(main: Settings | None, service: str) -> str | None:
    token = text_of(main.accounts(service)[None].token) if main else None
    if token and not confirm(_("Does the client have a bot of its own?"), default=True):
        return token
    return None


def _directions(given: Given) -> tuple[bool, bool, bool]:
    if given.names_a_route:
        return bool(given.mirror), bool(given.announce_telegram), bool(given.announce_max)
    heading(_("What should pressrelay do?"))
    while True:
        chosen = (
            confirm(_("Publish a Telegram channel's posts on your site?"), default=True),
            confirm(_("Announce the site's new articles in Telegram?"), default=False),
            confirm(_("Announce them in MAX?"), default=False),
        )
        if any(chosen):
            return chosen
        tell(_("Choose at least one."))
