import pytest


@pytest.mark.quick
def test_a_channel_that_removed_the_bot_is_told(relay, telegram, channel):
    owner = telegram.add_chat(type="private")
    relay.configure(telegram={"alert_chat": owner.id}, worker={"sweep_seconds": 0.05})
    relay.start()

    channel.set_bot("kicked")

    assert f"The bot is no longer in Telegram {channel.id}" in owner.wait_for_messages(1)[0].text
    assert "no longer in" in relay.status()["problems"][0]
    channel.set_bot("administrator")
    assert owner.wait_for_messages(2)[1].text.startswith("✅")
