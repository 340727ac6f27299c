"""A message and its forwards are one message in a channel."""

import time

import pytest

from tests.helpers.arrivals import forward
from tests.helpers.sites import set_sites

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("is_album", [False, True])
@pytest.mark.parametrize("is_original_mirrored", [False, True])
@pytest.mark.slow
def test_a_forward_is_announced_once_and_never_to_its_original(
    relay,
    telegram,
    wordpress,
    second_wordpress,
    channel,
    max_channel,
    is_original_mirrored,
    is_album,
):
    second, third = telegram.add_chat("second"), telegram.add_chat("third")
    set_sites(
        relay,
        {"a": wordpress.settings(), "b": second_wordpress.settings()},
        mirror=[("a", channel if is_original_mirrored else third), ("b", second)],
        announce=[("a", max_channel), ("b", max_channel), ("b", channel)],
    )
    relay.start()
    time.sleep(10)
    original = channel.album("News", 2) if is_album else [channel.post("News")]
    for chat in (second, third):
        time.sleep(20)
        for update in original:
            forward(update, chat)
    time.sleep(20)

    assert len(wordpress.posts()) == len(second_wordpress.posts()) == 1
    assert (len(max_channel.received), channel.received) == (1, [])
