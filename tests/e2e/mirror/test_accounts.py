"""Each Telegram account receives by itself."""

import time
from copy import deepcopy

import pytest

from tests.helpers.health import wait_for_title
from tests.helpers.mirror import by_title, items, wait_for_problem
from tests.stand.telegram_updates import message_of
from tests.stand.waiting import wait_until

ACME_CHAT = -1009


@pytest.fixture
def acme_channel(relay, acme):
    """A second channel of the same site, which only the second bot is in."""
    chat = acme.add_chat("acme_news", id=ACME_CHAT)
    route = {"chat": "@acme_news", "site": "blog", "account": "acme"}
    routes = [*relay.settings["mirror"], route]
    relay.configure(telegram={"accounts": {"acme": acme.settings()}}, mirror=routes)
    return chat


@pytest.fixture
def shared_channel(relay, telegram, acme, channel, second_wordpress):
    """`channel` as the second bot sees it, which mirrors it to a second site."""
    acme.first_bot = telegram
    route = {"chat": channel.id, "site": "news", "account": "acme"}
    relay.configure(
        telegram={"accounts": {"acme": acme.settings()}},
        sites={"news": second_wordpress.settings()},
        mirror=[*relay.settings["mirror"], route],
    )
    return acme.add_chat(channel.username, id=channel.id)


def tell(acme, update):
    """The second bot gets the same message, with file ids of its own."""
    copy = deepcopy(update)
    for size in message_of(copy).get("photo", ()):
        size["file_id"] = acme.see_file(acme.first_bot, size["file_id"])
    acme.wait_confirmed(acme.push(copy))


@pytest.mark.quick
def test_each_bot_polls_and_fetches_its_own_files(
    relay, telegram, channel, acme, acme_channel, wordpress
):
    channel.photo("Ours")
    acme_channel.album("Theirs", 2)
    relay.start()
    relay.start()
    acme.wait_confirmed()
    status = relay.settle()

    assert (by_title(wordpress).keys(), status["problems"]) == ({"Ours", "Theirs"}, [])
    assert (len(telegram.downloads), len(acme.downloads)) == (1, 2)
    assert "telegram.not_receiving" not in relay.logs()


@pytest.mark.quick
def test_a_route_takes_only_its_accounts_updates(
    relay, telegram, channel, acme, acme_channel, wordpress
):
    acme.add_chat(id=channel.id).post("Seen by the wrong bot")
    telegram.add_chat("acme_news", id=ACME_CHAT).post("So is this")
    channel.post("Ours")
    relay.start()
    acme.wait_confirmed()
    relay.settle()

    assert [item["title"] for item in items(relay)] == ["Ours"]


@pytest.mark.quick
def test_two_bots_in_one_channel_give_each_site_one_post_with_the_newest_words(
    relay, telegram, channel, acme, shared_channel, wordpress, second_wordpress
):
    relay.start()
    photo = channel.photo("Title\nFirst")
    relay.settle()
    assert second_wordpress.posts() == []
    tell(acme, photo)
    relay.settle()
    # Within one second, so that only each bot's own numbers order them.
    at = int(time.time()) + 1
    edits = [channel.edit(photo, f"Title\n{words}", edit_date=at) for words in ("Second", "Third")]
    relay.settle()
    for _ in range(20):
        acme.push({"poll": {}})
    tell(acme, edits[0])
    relay.settle()

    for site in (wordpress, second_wordpress):
        (post,), (file,) = site.ever_public(), site.media()
        assert "Third" in site.post(post.id).content
        assert site.post(post.id).featured_media == file.id
    assert (len(telegram.downloads), len(acme.downloads)) == (1, 1)


@pytest.mark.quick
def test_a_bot_that_is_down_holds_up_only_its_own_albums(
    relay, kinds, channel, acme, acme_channel, wordpress
):
    with kinds.proxy(acme.url) as proxy:
        relay.configure(telegram={"accounts": {"acme": {"api_url": proxy.url}}})
        acme_channel.album("Theirs", 2)
        failing = proxy.on(route="/getUpdates", skip=1, times=None).answer(502, "Down")
        relay.start()
        wait_for_problem(relay, "No updates come from Telegram for account acme")
        channel.album("Ours", 2)
        wordpress.wait_for_posts(1)
        wait_for_problem(relay, "1 album waits")
        assert [item["title"] for item in items(relay, "staged")] == ["Theirs"]

        failing.remove()
        assert relay.settle()["problems"] == []
    assert by_title(wordpress).keys() == {"Ours", "Theirs"}


@pytest.mark.quick
@pytest.mark.slow
def test_a_new_token_for_the_same_bot_changes_nothing_else(
    relay, acme, acme_channel, proxy, wordpress
):
    proxy.down()
    photo = acme_channel.photo("Waiting")
    relay.start()
    acme.wait_confirmed()
    acme.token = "777:the-token-after-a-leak"
    wait_for_problem(relay, "check telegram.accounts.acme.token")
    relay.stop()

    relay.configure(telegram={"accounts": {"acme": acme.settings()}})
    proxy.up()
    acme_channel.repeat(photo)
    relay.start()
    acme.wait_confirmed()
    status = relay.settle()

    assert (len(wordpress.ever_public()), len(wordpress.media()), status["problems"]) == (1, 1, [])


@pytest.mark.quick
def test_a_channel_that_removed_one_bot_is_told_under_its_account(relay, acme_channel):
    relay.configure(worker={"sweep_seconds": 0.05})
    relay.start()

    title = wait_for_title(relay, "telegram:@acme_news")
    acme_channel.set_bot("kicked")

    wait_for_problem(relay, f"The bot for account acme is no longer in Telegram “{title}”")
    assert len(relay.status()["problems"]) == 1


def test_each_webhook_has_its_own_path_and_secret(
    relay, telegram, channel, acme, acme_channel, wordpress
):
    relay.use_webhook(register=True)
    relay.configure(telegram={"accounts": {"acme": {"webhook_secret": "acmes-own-secret"}}})
    relay.start()
    wait_until(lambda: acme.updates.webhook and telegram.updates.webhook)
    channel.post("Ours")
    acme_channel.album("Theirs", 2)

    def answer(account, secret):
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret}
        url = f"{relay.url}/webhooks/telegram{account}"
        update = channel.post("Through the wrong door", queue=False)
        return relay.http.post(url, json=update, headers=headers).status_code

    assert answer("/acme", "the-webhook-secret") == 403
    assert answer("/nobody", "the-webhook-secret") == 403
    assert answer("", "acmes-own-secret") == 403
    assert answer("/acme", "acmes-own-secret") == 200
    acme.wait_confirmed()
    relay.settle()
    assert by_title(wordpress).keys() == {"Ours", "Theirs"}
    assert [call["url"] for call in acme.called("setWebhook")] == [
        f"{relay.url}/webhooks/telegram/acme"
    ]


def test_doctor_checks_each_account_in_its_own_chats(relay, channel, acme, acme_channel):
    acme_channel.set_bot("member")
    theirs = {"url": "https://other.example/hook"}
    relay.http.post(f"{acme.url}/bot{acme.token}/setWebhook", json=theirs)

    sections = relay.command("doctor", code=1).stdout.split("\n\n")

    default, named = (text for text in sections if text.startswith("Telegram"))
    assert "FAIL" not in default
    assert "account acme" in named
    assert "is not an administrator" in named
    assert "webhook at other.example" in named
    assert "set telegram.accounts.acme.webhook_secret" in named
    assert len(acme.called("getMe")) == 1


@pytest.mark.quick
@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        (None, "there is no [telegram.accounts.acme]"),
        ({"api_url": "http://127.0.0.1"}, "telegram.accounts.acme.token: is required to mirror"),
        ({"token": "123456:another-token"}, "is the bot of [telegram]"),
    ],
)
def test_an_account_that_cannot_receive_is_refused(relay, acme_channel, table, complaint):
    relay.configure(telegram={"accounts": None})
    relay.configure(telegram={"accounts": {"acme": table} if table else None})

    assert complaint in relay.command("status", code=2).output


@pytest.mark.quick
def test_the_default_account_may_be_left_out(relay, acme, acme_channel, wordpress):
    relay.configure(telegram={"token": None}, mirror=relay.settings["mirror"][1:])

    relay.submit(acme_channel.photo("By hand", queue=False))

    assert (by_title(wordpress).keys(), len(wordpress.media())) == ({"By hand"}, 1)


@pytest.mark.quick
def test_two_edits_in_one_second_reach_both_bots_sites(
    relay, telegram, channel, acme, shared_channel, wordpress, second_wordpress
):
    relay.start()
    tell(acme, post := channel.post("Title\nFirst"))
    relay.settle()
    at = int(time.time()) + 1
    second = channel.edit(post, "Title\nSecond", edit_date=at)
    telegram.wait_confirmed()
    third = channel.edit(post, "Title\nThird", edit_date=at, queue=False)
    tell(acme, second)
    tell(acme, third)
    relay.settle()
    telegram.wait_confirmed(telegram.push(third))
    relay.settle()

    for site in (wordpress, second_wordpress):
        assert "Third" in by_title(site)["Title"].content


@pytest.mark.quick
def test_a_route_fetches_through_its_own_bot_if_that_saw_the_file_too(
    relay, telegram, channel, acme, shared_channel, second_wordpress
):
    relay.start()
    photo = channel.photo("Title")
    relay.settle()
    telegram.token = "123456:revoked"
    tell(acme, photo)

    wait_until(lambda: second_wordpress.posts("publish"), "the second site's post")
    assert len(second_wordpress.media()) == len(acme.downloads) == 1


@pytest.mark.quick
def test_alerts_cannot_go_to_a_chat_that_another_bot_mirrors(relay, channel, shared_channel):
    relay.configure(telegram={"alert_chat": channel.id})
    assert "would publish the alerts" in relay.command("status", code=2).output
