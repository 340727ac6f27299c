import pytest

from shared.core.errors import UsageError
from shared.settings.load import check_settings

ROUTE = {"from_chat": "@Source", "messenger": "max", "chat": -7}


def settings(folder, *routes):
    values = {"telegram": {"token": "1:a"}, "max": {"token": "b"}, "crosspost": list(routes)}
    return check_settings(values, folder=folder, source="the test")


def test_a_route_needs_no_site_and_follows_edits(tmp_path):
    [route] = settings(tmp_path, ROUTE).crosspost
    assert (route.key, route.sync_edits, route.retract) == ("crosspost:@source:max:-7", True, True)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"messenger": "telegram", "chat": "@source"}, "the same chat"),
        ({"template": "{{ title }}"}, "template is not for a crosspost"),
        ({"from_account": "acme"}, r"no \[telegram.accounts.acme\]"),
        ({"quiet_hours": "night"}, "quiet_hours: must be two times of day"),
        ({"timezone": "Moscow"}, "timezone: 'Moscow' is no time zone"),
        ({"silent": True}, "silent is for Telegram only"),
    ],
)
def test_a_slip_is_named(tmp_path, change, complaint):
    with pytest.raises(UsageError, match=complaint):
        settings(tmp_path, ROUTE | change)


def test_two_chats_are_joined_once(tmp_path):
    with pytest.raises(UsageError, match="more than one route"):
        settings(tmp_path, ROUTE, ROUTE)
