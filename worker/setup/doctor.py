"""Runs every check that the settings call for."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from shared.core.checks import CHECK_SECONDS, CheckResult, Report, note
from shared.destinations.max import checks
from shared.destinations.max.client import MaxClient
from shared.settings.root import Settings
from shared.telegram.client import TelegramClient
from shared.wordpress.client import WordPressClient
from worker.ingest.poller import WEBHOOK_PATH
from worker.setup import site_access, site_rights, telegram_checks
from worker.setup.relay_checks import check_relay
from worker.setup.telegram_checks import Bot, Purpose

_PARTS_AT_ONCE = 8


def examine(settings: Settings) -> Iterator[Report]:
    """A report for each part. The services are asked at once, so their timeouts do not add up."""
    relay = Report("The relay")
    if not (settings.mirror or settings.announce):
        relay.add(note("there is nothing to do", "Add a [[mirror]] or an [[announce]] route."))
    with ThreadPoolExecutor(_PARTS_AT_ONCE) as pool:
        is_running = pool.submit(check_relay, settings, relay)
        parts = [pool.submit(_examine_site, settings, name) for name in settings.sites]
        if settings.telegram.token or settings.mirror:
            parts.append(pool.submit(_examine_telegram, settings, is_running.result()))
        if settings.max.token:
            parts.append(pool.submit(_examine_max, settings))
        for part in parts:
            yield part.result()
    yield relay


def _timeout(settings: Settings) -> float:
    return min(settings.worker.request_timeout_seconds, CHECK_SECONDS)


def _examine_site(settings: Settings, name: str) -> Report:
    site = settings.sites[name]
    report = Report(f"Site {name} ({site.url})")
    with report.checking():
        client = WordPressClient(site, timeout=_timeout(settings))
        index = site_access.read_index(client)
        report.add(index.finding)
        account = None
        if site.username:
            account = site_access.log_in(client, site, index)
            report.add(site_access.login_finding(account))
        for route in (route for route in settings.mirror if route.site == name):
            for check in site_rights.MIRROR_CHECKS:
                with report.checking():
                    if finding := check(client, route, account):
                        report.add(finding)
        for announce in (route for route in settings.announce if route.site == name):
            for post_type in announce.post_types:
                with report.checking():
                    report.add(site_rights.check_articles(client, post_type))
            with report.checking():
                if finding := site_rights.check_category_filters(client, announce):
                    report.add(finding)
    return report


def _examine_telegram(settings: Settings, is_running: bool) -> Report:
    report = Report("Telegram")
    if settings.telegram.token is None:
        report.add(note("there is no token, so posts come without their files"))
        return report
    chats = [(route.chat, Purpose.MIRROR) for route in settings.mirror]
    chats += [(r.chat, Purpose.ANNOUNCE) for r in settings.announce if r.messenger == "telegram"]
    if settings.telegram.alert_chat is not None:
        chats.append((settings.telegram.alert_chat, Purpose.ALERT))
    with report.checking():
        client = TelegramClient(settings.telegram, timeout=_timeout(settings))
        bot = telegram_checks.identify_bot(client)
        report.add(bot.finding)
        for chat, purpose in dict.fromkeys(chats):
            with report.checking():
                report.add(telegram_checks.check_set_chat(bot, chat, purpose, settings))
        if settings.mirror:
            report.add(_check_delivery(bot, settings, is_running))
    return report


def _check_delivery(bot: Bot, settings: Settings, is_running: bool) -> CheckResult:
    # Never getUpdates, which would end the long poll of a running relay.
    webhook = bot.client.call("getWebhookInfo")
    if settings.telegram.webhook_secret is None:
        return telegram_checks.check_polling(webhook)
    wanted = settings.http.public_url and f"{settings.http.public_url}{WEBHOOK_PATH}"
    return telegram_checks.check_webhook(webhook, wanted, is_running=is_running)


def _examine_max(settings: Settings) -> Report:
    report = Report("MAX")
    with report.checking():
        bot = checks.identify_bot(MaxClient(settings.max, timeout=_timeout(settings)))
        report.add(bot.finding)
        for route in (route for route in settings.announce if route.messenger == "max"):
            with report.checking():
                found = checks.check_chat(
                    bot, int(route.chat), edits=route.sync_edits, deletes=route.retract
                )
                report.add(checks.chat_finding(found))
    return report
