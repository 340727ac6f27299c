"""A route sends through its account, and a delivery belongs to none."""

import pytest

from shared.core.errors import UsageError
from tests.helpers.announce import insert_news, route_to, titles

pytestmark = pytest.mark.quick


def test_each_route_uses_its_own_account(announcer, kinds, wordpress, channel, max_channel):
    with kinds.telegram() as other_telegram, kinds.max() as other_max:
        theirs = other_telegram.add_chat("acme_news", id=-1009), other_max.add_chat(id=-709)
        announcer.start(
            *map(route_to, (channel, max_channel)),
            route_to(theirs[0], account="acme", chat="@acme_news"),
            route_to(theirs[1], account="acme"),
            telegram={"accounts": {"acme": other_telegram.settings()}},
            max={"accounts": {"acme": other_max.settings()}},
        )
        insert_news(wordpress, 1)
        announcer.settle()
    assert [titles(chat) for chat in (channel, max_channel, *theirs)] == [["New 1"]] * 4


def test_another_account_repeats_nothing_and_follows_edits(announcer, wordpress, telegram, channel):
    announcer.start(route_to(channel))
    [post_id] = insert_news(wordpress, 1)
    announcer.settle()

    route = route_to(channel, account="acme", sync_edits=True)
    announcer.start(
        route, telegram={"token": "1:revoked", "accounts": {"acme": telegram.settings()}}
    )
    wordpress.update_post(post_id, title="Better")
    announcer.settle()

    assert titles(channel) == ["Better"]


@pytest.mark.parametrize(
    ("accounts", "complaint"),
    [
        ({}, r"there is no \[telegram.accounts.acme\]"),
        ({"acme": {}}, "telegram.accounts.acme.token: is required"),
        ({"acme": {"tokn": "1:a"}}, "the nearest valid one is token"),
        ({"acme": {"token": "1:a", "accounts": {"b": {}}}}, "cannot have accounts of its own"),
        ({"acme": {"token": "1:a", "alert_chat": 5}}, r"alert_chat belongs in \[telegram\]"),
    ],
)
def test_a_mistake_in_an_account_is_named(announcer, channel, accounts, complaint):
    with pytest.raises(UsageError, match=complaint):
        announcer.start(route_to(channel, account="acme"), telegram={"accounts": accounts})
