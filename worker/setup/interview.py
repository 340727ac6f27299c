"""The course of `init`'s questions."""

from shared.destinations.max.settings import MaxSettings
from shared.telegram.checks import Purpose
from shared.telegram.settings import TelegramSettings
from worker.setup import max_questions, telegram_questions
from worker.setup.given import Given
from worker.setup.questions import validated
from worker.setup.settings_file import Answers
from worker.setup.site_questions import ask_site
from worker.setup.terminal import confirm, heading, tell


def interview(given: Given) -> Answers:
    # No answer could put these right, so they are checked before the first question.
    validated(TelegramSettings, "telegram", api_url=given.telegram_api_url)
    validated(MaxSettings, "max", api_url=given.max_api_url)
    mirrors, in_telegram, in_max = _directions(given)
    heading("WordPress")
    answers = Answers(ask_site(given, mirrors=mirrors))
    if mirrors or in_telegram:
        heading("Telegram")
        answers.telegram, bot = telegram_questions.ask_bot(given)
        if mirrors:
            answers.mirror = telegram_questions.ask_chat(bot, Purpose.MIRROR, given.mirror)
            telegram_questions.clear_way_for_polling(bot)
        if in_telegram:
            answers.announce["telegram"] = telegram_questions.ask_chat(
                bot, Purpose.ANNOUNCE, given.announce_telegram, usual=answers.mirror
            )
    if in_max:
        heading("MAX")
        answers.max, max_bot = max_questions.ask_bot(given)
        answers.announce["max"] = max_questions.ask_chat(max_bot, given.announce_max)
    return answers


def _directions(given: Given) -> tuple[bool, bool, bool]:
    if given.names_a_route:
        return bool(given.mirror), bool(given.announce_telegram), bool(given.announce_max)
    heading("What should pressrelay do?")
    while True:
        chosen = (
            confirm("Publish a Telegram channel's posts on your site?", default=True),
            confirm("Announce the site's new articles in Telegram?", default=False),
            confirm("Announce them in MAX?", default=False),
        )
        if any(chosen):
            return chosen
        tell("Choose at least one.")
