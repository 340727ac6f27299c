"""Updates come in by polling or by webhook, and are confirmed only once they are stored."""

import json

import pytest

from tests.helpers.mirror import by_title, items, wait_for_problem
from tests.stand.waiting import wait_until


def test_polling_serves_several_chats_and_sites_and_ignores_the_rest(
    relay, telegram, channel, wordpress, second_wordpress
):
    group, stranger = telegram.add_chat(type="supergroup"), telegram.add_chat("stranger")
    relay.configure(
        sites={"news": second_wordpress.settings("author")},
        mirror=[
            {"chat": channel.id, "site": "blog"},
            {"chat": "@The_Channel", "site": "news"},
            {"chat": group.id, "site": "news", "status": "draft"},
        ],
    )
    broken = {"message_id": 90, "chat": channel.info, "date": "yesterday", "text": "Broken"}
    telegram.push({"channel_post": broken})
    channel.photo("On both")
    said = group.post("From the group")
    stranger.album("Not ours")
    channel.set_bot("administrator")
    relay.start()
    relay.settle()
    group.edit(said, "From the group, edited")
    # After a quiet week Telegram may start its ids lower.
    telegram.wait_confirmed()
    telegram.updates.next_id = 3
    channel.post("After a week")

    assert relay.settle()["publications"] == {"mapped": 5, "failed": 1}
    assert by_title(wordpress).keys() == {"On both", "After a week"}
    assert {title: post.status for title, post in by_title(second_wordpress).items()} == {
        "On both": "publish",
        "After a week": "publish",
        "From the group, edited": "draft",
    }
    assert len(wordpress.media()) == len(second_wordpress.media()) == 1
    assert "date is wrong" in items(relay, "failed")[0]["reason"]
    assert relay.logs().count(f"chat={stranger.id}") == 1
    assert relay.webhook({"channel_post": broken}, secret="").status_code == 403


def test_polling_confirms_nothing_while_the_database_is_down(
    relay, postgres, postgres_url, telegram, telegram_proxy, channel, wordpress
):
    relay.command("migrate")
    update = channel.post("Not lost")
    telegram_proxy.on("POST", "/getUpdates").after(lambda _: postgres.stop())
    process = relay.start(wait=False)
    process.wait_for_log("telegram.not_receiving")

    assert not telegram.is_confirmed(update)
    assert relay.http.get(f"{relay.url}/healthz").status_code == 503
    postgres.start()
    relay.settle()
    assert by_title(wordpress, status="publish").keys() == {"Not lost"}


@pytest.mark.quick
def test_polling_says_why_it_gets_nothing_and_resumes(
    relay, telegram, telegram_proxy, channel, wordpress
):
    channel.post("Waited")
    token, telegram.token = telegram.token, "123456:a-newer-token"
    relay.start()
    wait_for_problem(relay, "check telegram.token")
    telegram_proxy.down()
    wait_for_problem(relay, "cannot connect to Telegram")

    telegram.token = token
    telegram_proxy.up()
    wordpress.wait_for_posts(1)
    assert relay.settle()["problems"] == []


def test_the_webhook_answers_with_the_status_that_fits(
    relay, postgres, postgres_url, telegram, channel, wordpress
):
    relay.use_webhook()
    relay.command("migrate")
    relay.start()
    good = channel.post("Good", queue=False)
    padded = json.dumps(channel.post("Padded", queue=False)).encode().ljust(2 * 2**20)
    odd = channel.post(text="Odd \0 text", entities=[], queue=False)
    unreadable = {"update_id": 5, "channel_post": {"chat": channel.info, "text": "\0"}}

    assert relay.webhook(good, secret="wrong").status_code == 403
    for body in (b"", b"{", b"[]", b'"text"', b"\xff\xfe\xfd", b"[" * 100_000):
        assert relay.webhook(body).status_code == 400
    assert relay.webhook(padded + b" ").status_code == 413
    assert items(relay) == []

    postgres.stop()
    assert relay.webhook(good).status_code == 503
    postgres.start()
    wait_until(lambda: relay.webhook(unreadable).status_code == 200)
    ignored = ({"update_id": 6, "poll": {}}, telegram.add_chat("other").post("No", queue=False))
    for update in (unreadable, good, good, padded, odd, *ignored):
        assert relay.webhook(update).status_code == 200

    assert relay.settle()["publications"] == {"mapped": 3, "failed": 1}
    assert [title.split()[0] for title in sorted(by_title(wordpress))] == ["Good", "Odd", "Padded"]
    assert "message_id is missing" in items(relay, "failed")[0]["reason"]
    assert telegram.called("getUpdates") == []


def test_a_registered_webhook_confirms_without_waiting_for_the_site(
    relay, telegram, channel, wordpress, proxy
):
    relay.use_webhook(register=True)
    site = proxy.on(times=None).hold()
    update = channel.post("By webhook")
    relay.start()

    telegram.wait_confirmed(update, channel.edit(update, "By webhook, edited"))
    assert len(items(relay)) == 1
    site.release()
    relay.settle()
    assert by_title(wordpress, status="publish").keys() == {"By webhook, edited"}


def test_an_ephemeral_message_is_stored_by_no_way_in(relay, telegram, wordpress):
    group = telegram.add_chat(type="supergroup")
    relay.configure_mirror(chat=group.id)
    whispers = [
        group.post("A whisper", message_id=0),
        group.post("A whisper", message_id="0", date=None, entities="unreadable"),
        group.post("A whisper", ephemeral_message_id=3, receiver_user=telegram.bot),
    ]
    whispers.append(group.edit(whispers[0], "A whisper, edited"))
    group.post("Aloud", reply_to_message=whispers[0]["message"], quote={"text": "A whisper"})
    relay.start()
    relay.settle()
    relay.stop()
    relay.use_webhook()
    relay.start()

    assert {relay.webhook(update).status_code for update in whispers} == {200}
    assert "5 updates ignored" in relay.submit([*whispers, whispers[0]["message"]]).stdout
    assert relay.settle()["publications"] == {"mapped": 1}
    assert by_title(wordpress).keys() == {"Aloud"}
    files = list(relay.folder.rglob("pressrelay.db*"))
    stored = b"".join(file.read_bytes() for file in files)
    assert b"Aloud" in stored
    assert b"whisper" not in stored
