import pytest

from tests.helpers.health import wait_for_title
from tests.helpers.mirror import wait_for_problem


@pytest.mark.quick
@pytest.mark.slow
def test_a_channel_that_removed_the_bot_is_told(relay, telegram, channel):
    owner = telegram.add_chat(type="private")
    relay.configure(telegram={"alert_chat": owner.id}, worker={"sweep_seconds": 0.05})
    relay.start()

    wait_for_title(relay, f"telegram:{channel.id}")
    channel.set_bot("kicked")

    assert (
        f"The bot is no longer in Telegram “{channel.title}”" in owner.wait_for_messages(1)[0].text
    )
    assert "no longer in" in relay.status()["problems"][0]
    channel.set_bot("administrator")
    assert owner.wait_for_messages(2)[1].text.startswith("✅")


@pytest.mark.quick
@pytest.mark.slow
def test_a_channel_that_hides_its_members_has_removed_the_bot(relay, telegram_proxy, channel):
    refusal = {"ok": False, "description": "Bad Request: member list is inaccessible"}
    telegram_proxy.on(route="/getChatMember", times=None).answer(400, refusal)
    relay.configure(worker={"sweep_seconds": 0.05})
    relay.start()

    assert wait_for_problem(relay, f"The bot is no longer in Telegram “{channel.title}”")
