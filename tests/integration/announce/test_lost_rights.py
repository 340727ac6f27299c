"""A bad token or a lost right makes the work wait, and it goes on after the fix."""

import time

import pytest

from shared.store.health.snapshot import take_snapshot
from tests.helpers.announce import insert_news, route_to, titles
from tests.stand.proxy import ALWAYS
from worker.health.diagnosis import diagnose

pytestmark = pytest.mark.quick

NO_SUCCESS = (200, {"success": False, "message": "Error on message delete"})


@pytest.fixture(
    params=[
        *("telegram token", "telegram kicked", "telegram unknown", "telegram mute"),
        *("max token", "max removed", "max unknown", "max demoted"),
    ]
)
def trouble(request, telegram, channel, max_api, max_channel):
    """The chat, and the attribute to set in order to shut the bot out of it."""
    return channel if "telegram" in request.param else max_channel, {
        "telegram token": (telegram, "token", "1:other"),
        "telegram kicked": (channel, "bot_status", "kicked"),
        "telegram unknown": (telegram, "chats", {}),
        "telegram mute": (channel, "bot_rights", {}),
        "max token": (max_api, "token", "other"),
        "max removed": (max_channel, "is_member", False),
        "max unknown": (max_api, "chats", {}),
        "max demoted": (max_channel, "is_admin", False),
    }[request.param]


def alerts(announcer):
    relay = announcer.relay
    problems = diagnose(relay.settings, take_snapshot(relay.database))
    return [problem.headline for problem in problems if problem.cause]


@pytest.mark.slow
def test_sends_edits_and_retractions_wait_over_a_day_and_then_go_on(
    announcer, wordpress, telegram_proxy, max_proxy, trouble
):
    chat, attribute = trouble

    def wait_for_the_fix():
        announcer.discover()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(*attribute)
            for _ in range(2):
                assert announcer.attempt() == ["will_retry"]
                time.sleep(13 * 3600)
            assert announcer.attempt() == ["will_retry"]
            time.sleep(1)
            [problem], [alert] = announcer.status()["problems"], alerts(announcer)
        assert problem.startswith(alert) and "`pressrelay doctor` names the fix" in problem
        assert alert.endswith("refuses pressrelay")
        # The day that has passed was no outage.
        for proxy in (telegram_proxy, max_proxy):
            proxy.down()
        assert announcer.attempt() == ["will_retry"]
        for proxy in (telegram_proxy, max_proxy):
            proxy.up()
        announcer.settle()
        assert announcer.status()["problems"] == alerts(announcer) == []

    announcer.start(route_to(chat, sync_edits=True, retract=True))
    edited, hidden = insert_news(wordpress, 2)
    wait_for_the_fix()
    assert titles(chat) == ["New 1", "New 2"]

    wordpress.update_post(edited, title="Better")
    wait_for_the_fix()
    assert titles(chat) == ["Better", "New 2"]

    chat.received[1].date = time.time()  # Telegram's 48 hours run meanwhile.
    wordpress.update_post(hidden, status="draft")
    wait_for_the_fix()
    assert (len(chat.visible), announcer.states()) == (1, ["sent", "retracted"])


@pytest.mark.parametrize("right", ["delete", "read_all_messages"])
def test_a_retraction_that_max_does_not_allow_waits_alone(announcer, wordpress, max_channel, right):
    announcer.start(route_to(max_channel, retract=True))
    post = wordpress.create_post("Hidden")
    announcer.settle()
    max_channel.permissions.remove(right)
    wordpress.update_post(post.id, status="draft")
    announcer.discover()
    for _ in range(30):
        assert announcer.attempt() == ["will_retry"]
        time.sleep(60)
    [problem] = announcer.status()["problems"]
    assert "being tried again" in problem and "): the bot may not" in problem

    max_channel.permissions.append(right)
    announcer.settle()

    assert (max_channel.visible, announcer.states()) == ([], ["retracted"])


@pytest.mark.parametrize(("times", "state"), [(2, "retracted"), (ALWAYS, "sent")])
def test_maxs_success_false_is_tried_again_but_not_for_ever(
    announcer, wordpress, max_channel, max_proxy, times, state
):
    announcer.start(route_to(max_channel, retract=True), worker={"announce_max_attempts": 3})
    post = wordpress.create_post()
    announcer.settle()
    max_proxy.on("DELETE", times=times).answer(*NO_SUCCESS)
    wordpress.update_post(post.id, status="draft")
    announcer.settle()

    assert announcer.states() == [state]
    assert len(announcer.items("outdated")) == len(max_channel.visible) == (state == "sent")
