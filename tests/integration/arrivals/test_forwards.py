"""One source message is one post on a site."""

import time
from itertools import permutations

import pytest

from shared.wordpress.marks import marks_in
from tests.helpers.announce import route_to, start_announcing
from tests.helpers.arrivals import as_update, forward, second_channel, skip_reasons
from tests.helpers.mirror import by_title, items
from tests.stand.exports import History

pytestmark = pytest.mark.quick


@pytest.fixture
def second(relay, telegram):
    return second_channel(relay, telegram)


def exported_forward(history, source, text, **fields):
    origin = {"forwarded_from": source.title, "forwarded_from_id": f"channel{-source.id % 10**12}"}
    return history.post(text, **origin | fields)


@pytest.mark.parametrize("order", list(permutations(range(3), 2)))
def test_either_order_makes_one_post_and_retry_no_second(order, relay, channel, second, wordpress):
    original = channel.post("News", queue=False)
    copies = [original, *(forward(original, chat, queue=False) for chat in (second, channel))]

    for place in order:
        relay.submit(copies[place])
    relay.command("retry", "p2")

    assert len(wordpress.posts()) == 1
    assert "same message as p1" in skip_reasons(relay)[0]


def test_of_two_that_wait_the_original_makes_the_post(relay, channel, second, wordpress):
    original = channel.post("News", queue=False)
    relay.submit([forward(original, second, queue=False), original])
    relay.submit(channel.edit(original, "Corrected", queue=False))

    assert by_title(wordpress).keys() == {"Corrected"}


def test_a_forward_makes_the_post_that_its_original_did_not(relay, channel, second, wordpress):
    relay.configure_mirror(include_hashtags=["site"])
    original = channel.post("News", queue=False)
    relay.submit([original, forward(original, second, queue=False)])
    relay.submit(channel.edit(original, "News #site", queue=False))

    (post,) = wordpress.posts()
    assert "Forwarded from" in post.content


def test_a_forward_brings_back_no_retired_post(relay, channel, second, wordpress):
    relay.submit(original := channel.post("News", queue=False))
    relay.command("retire", "p1")
    relay.submit(forward(original, second, queue=False))

    assert [post.status for post in wordpress.posts()] == ["trash"]


def test_a_forward_whose_create_is_failing_keeps_its_place(
    relay, channel, second, wordpress, proxy
):
    original = channel.post("News", queue=False)
    proxy.on("POST", "/wp/v2/posts").drop_reply()
    relay.submit(forward(original, second, queue=False), code=1)
    relay.submit(original)
    relay.start()

    assert relay.settle()["publications"] == {"mapped": 1, "skipped": 1}
    assert len(wordpress.ever_public()) == 1


@pytest.mark.parametrize("recovers", [False, True])
def test_the_original_is_found_with_the_database_lost(recovers, relay, channel, second, wordpress):
    relay.submit(original := channel.post("News", queue=False))
    relay.lose_database()
    if recovers:
        relay.command("recover")
    relay.submit(forward(original, second, queue=False))

    assert len(wordpress.posts()) == len(skip_reasons(relay)) == 1


def test_of_two_forwards_that_wait_the_first_keeps_its_forgotten_post(
    relay, telegram, channel, second, wordpress
):
    original = telegram.add_chat("elsewhere").post("News", queue=False)
    first = forward(original, channel, date=time.time() - 600, queue=False)
    relay.submit(first)
    relay.lose_database()
    relay.command("pause", f"mirror:blog:{channel.id}")
    relay.submit([first, forward(original, second, queue=False)])

    assert len(wordpress.posts()) == len(skip_reasons(relay)) == 1


def test_each_site_gets_its_own_post(relay, telegram, channel, wordpress, second_wordpress):
    other = telegram.add_chat("other")
    routes = [*relay.settings["mirror"], {"chat": other.id, "site": "other"}]
    relay.configure(sites={"other": second_wordpress.settings()}, mirror=routes)
    original = channel.post("News", queue=False)
    relay.submit([original, forward(original, other, queue=False)])

    assert len(wordpress.posts()) == len(second_wordpress.posts()) == 1


def test_forwards_from_a_person_are_told_by_author_date_and_content(
    relay, channel, second, wordpress
):
    def from_person(chat, text, date):
        origin = {"type": "hidden_user", "sender_user_name": "Anna", "date": date}
        return chat.post(text, forward_origin=origin, queue=False)

    sent = [(channel, "Yes", 100), (second, "Yes", 100), (second, "Yes", 200), (second, "No", 100)]
    relay.submit([from_person(*each) for each in sent])

    assert sorted(post.title for post in wordpress.posts()) == ["No", "Yes", "Yes"]


def test_retry_publishes_an_album_of_which_only_a_part_was_forwarded(
    relay, channel, second, wordpress
):
    album = channel.album("An album", 3, queue=False)
    relay.submit(forward(album[0], second, media_group_id=None, queue=False))
    relay.submit(album)
    relay.start()
    assert relay.settle()["publications"] == {"mapped": 1, "skipped": 1}

    relay.command("retry", items(relay, "skipped")[0]["id"])

    assert relay.settle()["publications"] == {"mapped": 2}


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("export_first", [True, False])
def test_an_exported_forward_is_known_by_its_source_and_words(
    export_first, has_id, relay, telegram, channel, second, wordpress, tmp_path
):
    original = channel.post("News", queue=False)
    history, later = History(second.id), original["channel_post"]["date"] + 5
    exported_forward(
        history, channel, "News", date=later, **{} if has_id else {"forwarded_from_id": None}
    )
    exported_forward(history, telegram.add_chat(title="Another"), "News")
    steps = [
        lambda: relay.submit(original),
        lambda: relay.command("import", history.write(tmp_path)),
    ]

    for step in steps[:: -1 if export_first else 1]:
        step()

    assert len(wordpress.posts()) == 2
    assert "0 posts to create" in relay.command("import", tmp_path).stdout


def test_no_forward_of_an_announcement_is_mirrored_even_without_a_link(
    relay, channel, second, wordpress, tmp_path
):
    route = route_to(channel, template="{{ title }}")
    start_announcing(relay, route, mirror=relay.settings["mirror"])
    wordpress.create_post("An article", "Its text.")
    (sent,) = channel.wait_for_messages()
    forward(as_update(channel, sent), second)
    relay.settle()
    history = History(second.id)
    exported_forward(history, channel, sent.text, id=50)

    relay.command("import", history.write(tmp_path))
    relay.command("retry", "p1", "p2")

    assert skip_reasons(relay) == ["it is a forward of our announcement"] * 2
    assert len(wordpress.posts()) == 1


@pytest.mark.parametrize("comes_as", ["an import", "itself", "another forward"])
def test_a_recovered_forward_still_stands_for_its_original(
    relay, channel, second, wordpress, tmp_path, comes_as
):
    history = History(channel.id)
    original = channel.post("News", queue=False)
    history.post("News", id=original["channel_post"]["message_id"])
    relay.submit(forward(original, second, queue=False))
    relay.lose_database()
    relay.command("recover")

    if comes_as == "an import":
        relay.command("import", history.write(tmp_path))
    else:
        relay.submit(original if comes_as == "itself" else forward(original, second, queue=False))

    [post], [reason] = wordpress.posts(), skip_reasons(relay)
    assert "it is the same message as p1" in reason
    [mark] = marks_in(post.content)
    assert str(abs(channel.id)) not in str(mark)
