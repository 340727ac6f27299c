"""What the front page and the alerts make of trouble on announce routes."""

import pytest

from tests.helpers.announce import route_to, start_announcing
from tests.helpers.health import PASSWORD, get, wait_for_monitor, wait_for_title
from tests.stand.waiting import wait_until


@pytest.mark.long
def test_a_site_behind_two_routes_is_one_cause_and_a_paused_outage_is_not_told(
    relay, telegram, channel, max_api, max_channel, proxy, wordpress
):
    owner = telegram.add_chat(type="private", title="Owner")
    relay.configure(
        telegram={"alert_chat": owner.id},
        http={"console_password": PASSWORD},
        watch={"alert_after_seconds": 0},
        worker={"sweep_seconds": 0.05, "retry_base_seconds": 0.05, "poll_site_seconds": 0.1},
    )
    start_announcing(relay, route_to(channel), route_to(max_channel))

    relay.command("pause", "announce")
    proxy.down()
    wait_until(lambda: "Site blog is not answering properly" in get(relay, "").text)
    wait_for_monitor(relay, 2)
    assert owner.received == []
    relay.command("resume", "blog")
    owner.wait_for_messages(1)
    proxy.up()
    owner.wait_for_messages(2)

    wait_for_title(relay, f"max:{max_channel.id}")
    max_api.down()
    wordpress.create_post("News", "Text.")
    owner.wait_for_messages(3)
    max_api.up()

    assert [message.text.partition("\n")[0] for message in owner.wait_for_messages(4)] == [
        "⚠️ Site blog is not answering properly",
        "✅ Site blog answers again.",
        f"⚠️ Announcements to MAX “{max_channel.title}” have to wait",
        f"✅ Announcements to MAX “{max_channel.title}” no longer wait.",
    ]
