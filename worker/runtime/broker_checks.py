"""What `doctor` checks about the broker."""

from contextlib import suppress

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError, ResponseError

from shared.core.checks import CheckFailedError, CheckResult, Report, ok, version_numbers
from shared.core.language import _
from shared.settings.root import Settings
from worker.runtime.broker import broker_settings, redis_client


def check_broker(settings: Settings) -> Report:
    report = Report(_("The broker"))
    with report.checking():
        report.add(check_redis_version(_redis_version(settings)))
    return report


def check_redis_version(version: str) -> CheckResult:
    if version and version_numbers(version) < (6, 2):
        raise CheckFailedError(
            _("the broker is Redis {version}, and the workers need 6.2 or later", version=version),
            _("Upgrade Redis."),
        )
    return ok(_("the broker answers"))


def _redis_version(settings: Settings) -> str:
    app = Celery(set_as_current=False)
    app.conf.update(broker_settings(settings))
    try:
        # A hosted Redis may forbid INFO.
        with redis_client(app) as client, suppress(ResponseError):
            return str(client.info("server").get("redis_version", ""))
    except (OperationalError, RedisError, OSError) as error:
        raise CheckFailedError(
            _("cannot use the broker: {error}", error=error),
            _("Start Redis, and check the host, port and password in broker_url."),
        ) from None
    return ""
