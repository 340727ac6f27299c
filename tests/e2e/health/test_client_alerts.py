"""A client's chat hears of its own problems, and of nothing else."""

import time

import pytest

from tests.helpers.client_files import write_client
from tests.stand.waiting import wait_until

pytestmark = pytest.mark.quick

REFUSAL = {"code": "incorrect_password", "message": "Wrong.", "data": {"status": 401}}


@pytest.fixture
def owner(relay, telegram):
    chat = telegram.add_chat(type="private", id=1)
    relay.configure(telegram={"alert_chat": chat.id}, watch={"alert_after_seconds": 5})
    return chat


def headlines(chat):
    return sorted(message.text.partition("\n")[0] for message in chat.received)


@pytest.mark.slow
def test_each_chat_hears_its_own_and_the_operator_everything(
    relay, owner, telegram, acme, wordpress, proxy, second_wordpress, second_proxy
):
    anna, news = acme.add_chat(type="private", id=2), acme.add_chat(id=-1002)
    boris, shop = telegram.add_chat(type="private", id=3), telegram.add_chat(id=-1003)
    own_bot = {
        "telegram": {"accounts": {"acme": acme.settings() | {"alert_chat": anna.id}}},
        "sites": {"acme": second_wordpress.settings(url=second_proxy.url)},
        "mirror": [{"chat": news.id, "site": "acme", "account": "acme"}],
    }
    shared_bot = {
        "telegram": {"alert_chat": boris.id},
        "sites": {"bolt": wordpress.settings(url=proxy.url)},
        "mirror": [{"chat": shop.id, "site": "bolt"}],
    }
    relay.configure(sites={"blog": None}, mirror=[], http={"console_password": "the operator's"})
    relay.configure(http={"public_url": "https://relay.example"})
    write_client(relay, "acme", own_bot)
    write_client(relay, "bolt", shared_bot)
    relay.start()
    refusal = second_proxy.on(times=None).answer(401, REFUSAL)
    proxy.down()
    news.post("Hello")
    shop.post("Hello")
    owner.wait_for_messages(2)
    refusal.remove()
    owner.wait_for_messages(3)
    time.sleep(30)

    assert headlines(anna) == [
        "⚠️ Site acme refuses pressrelay",
        "✅ Site acme no longer refuses pressrelay.",
    ]
    assert headlines(boris) == ["⚠️ Site bolt is not answering properly"]
    assert headlines(owner) == sorted(headlines(anna) + headlines(boris))
    told = anna.received[0].text
    assert "application password" in told
    assert "pressrelay doctor" not in told
    assert "relay.example" not in told

    shared_trouble = "⚠️ No updates come from Telegram"
    telegram.updates.webhook = {"url": "https://elsewhere.example/hook"}
    wait_until(lambda: shared_trouble in headlines(owner), timeout=300)
    time.sleep(30)
    assert len(boris.received) == 1


def test_a_chat_that_is_out_of_reach_or_mirrored_is_the_operators_problem(
    relay, owner, telegram, channel, wordpress, second_wordpress, second_proxy
):
    shop = telegram.add_chat(id=-1003)
    tables = {
        "sites": {"bolt": second_wordpress.settings(url=second_proxy.url)},
        "mirror": [{"chat": shop.id, "site": "bolt"}],
    }
    write_client(relay, "bolt", tables | {"telegram": {"alert_chat": shop.id}})
    refused = relay.command("reload", code=2).stderr
    assert "bolt.toml: telegram.alert_chat: a route takes that chat's posts" in refused

    relay.configure_mirror(chat=f"@{channel.username}")
    write_client(relay, "bolt", tables | {"telegram": {"alert_chat": channel.id}})
    relay.start()
    second_proxy.down()
    shop.post("Hello")
    owner.wait_for_messages(2)

    assert "⚠️ Alerts cannot be sent to client bolt" in headlines(owner)
    assert not channel.received
