import pytest

from tests.helpers.crosspost import crosspost


@pytest.fixture
def copy_channel(telegram):
    return telegram.add_chat("the_copy")


@pytest.fixture(params=["max", "telegram"])
def target(request):
    """Runs the test for each destination."""
    return request.getfixturevalue("max_channel" if request.param == "max" else "copy_channel")


@pytest.fixture
def relay(request, make_relay, telegram, telegram_proxy, channel, max_api, max_proxy):
    """It has no site. `relay.route(target, **settings)` starts it with that crosspost."""
    has_database = "database_url" in request.fixturenames
    relay = make_relay(
        {
            "database_url": request.getfixturevalue("database_url") if has_database else None,
            "telegram": telegram.settings(url=telegram_proxy.url),
            "max": max_api.settings(url=max_proxy.url),
        },
        telegram=telegram,
    )

    def route(target, **settings):
        relay.configure(crosspost=[crosspost(channel, target, **settings)])
        if has_database:
            relay.command("migrate")
        return relay.start()

    relay.route = route
    return relay
