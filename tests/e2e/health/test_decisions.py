"""Posts that wait for a person are told in the alert chat, and settled in the console."""

import pytest

from tests.helpers.health import LOGIN, PASSWORD, get, token_in


@pytest.mark.slow
def test_a_conflict_and_a_strangers_post_are_told_and_settled(relay, telegram, channel, wordpress):
    owner = telegram.add_chat("the_owner", type="supergroup")
    relay.configure(
        telegram={"alert_chat": "@the_owner"},
        http={"console_password": PASSWORD},
        worker={"sweep_seconds": 0.05},
    )
    relay.configure_mirror(chat="@the_channel")
    update = channel.post("Ferries\nAt nine")
    relay.start()
    relay.settle()
    (post,) = wordpress.posts()
    wordpress.update_post(post.id, content=post.content.replace("nine", "9:00"))
    channel.edit(update, "Ferries\nAt ten")
    relay.settle()
    channel.username = owner.username = None
    stranger, eavesdropper = telegram.add_chat("the_channel"), telegram.add_chat("the_owner")
    stranger.post("A stranger's")

    told = "\n".join(message.text for message in owner.wait_for_messages(2))
    assert "1 post changed on the site and in Telegram" in told and "1 post held back" in told
    assert "Ferries" in get(relay, "publications", state="conflict").text

    for number, action in ((1, "use_telegram"), (2, "accept")):
        page = get(relay, "item", id=f"p{number}")
        assert f'value="{action}"' in page.text
        form = {"kind": "publication", "action": action, "id": number, "token": token_in(page)}
        asked = relay.http.post(f"{relay.url}/act", auth=LOGIN, data=form)
        assert 'name="confirmed"' in asked.text
        relay.http.post(f"{relay.url}/act", auth=LOGIN, data=form | {"confirmed": 1})
    relay.settle()

    assert [post.title for post in wordpress.posts("publish")] == ["Ferries", "A stranger's"]
    assert "At ten" in wordpress.post(post.id).content
    assert [message.text[0] for message in owner.wait_for_messages(4)[2:]] == ["✅", "✅"]
    assert eavesdropper.received == []
