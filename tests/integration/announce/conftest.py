from contextlib import closing

import pytest

from tests.helpers.announce import Announcer


@pytest.fixture
def announcer(request, tmp_path, wordpress, proxy, telegram, telegram_proxy, max_api, max_proxy):
    """Reads `wordpress` without a login. Everything goes through the proxies."""
    settings = {
        "telegram": telegram.settings(url=telegram_proxy.url),
        "max": max_api.settings(url=max_proxy.url),
        "sites": {"blog": wordpress.settings(None, url=proxy.url)},
    }
    if "database_url" in request.fixturenames:
        settings["database_url"] = request.getfixturevalue("database_url")
    max_api.rate_limit = None
    with closing(Announcer(tmp_path, settings)) as announcer:
        yield announcer
