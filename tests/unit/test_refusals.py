"""A refusal is put down to its cause, and a cure that it names is passed on."""

import httpx
import pytest

from shared.core.errors import RemoteError
from shared.core.http import HttpService, Reply
from shared.core.reasons import ReasonCode
from shared.telegram.client import TelegramClient
from shared.telegram.settings import TelegramSettings
from shared.wordpress.replies import refusal_in


def refusal(code, status, message="Sorry.", **data):
    return refusal_in({"code": code, "message": message, "data": data}, status)


@pytest.mark.parametrize(
    ("code", "status", "cause"),
    [
        ("rest_cannot_create", 400, ReasonCode.ROLE_TOO_LOW),
        ("rest_cannot_create", 401, ReasonCode.LOGIN_REFUSED),
        ("application_passwords_disabled", 401, ReasonCode.PASSWORDS_OFF),
        ("application_passwords_disabled_for_user", 401, ReasonCode.PASSWORDS_OFF),
    ],
)
def test_wordpress_refusals_have_their_cause(code, status, cause):
    assert refusal(code, status).code is cause


def test_wordpress_says_what_a_parameter_should_be():
    params = {"status": "status is not one of draft and review."}
    error = refusal("rest_invalid_param", 400, "Invalid parameter(s): status", params=params)
    assert str(error).endswith("status. status is not one of draft and review")


def test_the_end_of_a_plugins_long_message_is_kept():
    assert "Allow it under Firewall" in str(
        refusal("no", 403, "Why. " * 60 + "Allow it under Firewall")
    )


def test_telegram_names_a_groups_new_id(monkeypatch):
    body = (
        b'{"ok": false, "parameters": {"migrate_to_chat_id": -1005},'
        b'"description": "Bad Request: group chat was upgraded to a supergroup chat"}'
    )
    monkeypatch.setattr(HttpService, "send", lambda *_, **__: Reply(400, httpx.Headers(), body))
    with pytest.raises(RemoteError, match="its id is now -1005, so put that in the settings"):
        TelegramClient(TelegramSettings(), timeout=1).call("sendMessage")
